"""Values from outside: checked, and copied so that their owner can't change them later."""

from typing import Any

import numpy as np

from ..op import Array, Op
from ..support.tracing import is_traced

Shape = tuple[int, ...]
FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
_OPERATORS = {"add", "subtract", "multiply", "divide", "power", "remainder"}


def real_numbers(value: Any) -> Array:
    """`value` as a plain array, which may share its memory. What would be misread is refused."""
    refuse_matrix_or_mask(value)
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"expected real numbers, but got {value!r:.60} (dtype {array.dtype}). "
            "Convert it first, for example with np.asarray(values, dtype=float)."
        )
    return array


def refuse_matrix_or_mask(value: Any) -> None:
    """Two kinds of array mean something that `np.asarray` drops without a word."""
    if type(value) is np.ndarray:
        return
    if isinstance(value, list | tuple):
        if not {float, int}.issuperset(map(type, value)):
            for item in value:
                refuse_matrix_or_mask(item)
    elif isinstance(value, np.ndarray):
        if isinstance(value, np.matrix):
            raise TypeError(
                "for an np.matrix, `*` is the matrix product, which it isn't here. "
                "Pass np.asarray(matrix), and write `@` for that product."
            )
        if np.ma.is_masked(value):
            raise TypeError(
                "this masked array has hidden cells, whose values would be used. "
                "Choose what stands there with .filled(value), or leave those rows out."
            )


def as_array(value: Any) -> Array:
    """A private copy of some numbers. Integers and booleans keep their type."""
    if is_traced(value):
        return value.alias()
    array = real_numbers(value)
    if array.dtype.kind == "f" and array.dtype not in FLOATS:  # float16 must not widen float32
        return array.astype(np.float32 if array.itemsize <= 4 else np.float64)
    return array.copy(order="K")


def as_floats(value: Any) -> Array:
    """A private copy as floats: float32 stays, and all other numbers become float64."""
    array = value.alias() if is_traced(value) else real_numbers(value)
    return array.astype(array.dtype if array.dtype in FLOATS else np.float64)


def float_dtype(dtype: Any) -> np.dtype[Any]:
    if isinstance(dtype, int) or np.dtype(dtype) not in FLOATS:
        raise ValueError(
            f"a layer's dtype is float32 or float64, not {dtype!r}. Give any other option by its "
            "name, as in bias=False."
        )
    return np.dtype(dtype)


def as_operand(value: Any, op: Op) -> Array:
    """An op's input that is no Tensor. A Python number stays one, so `x * 2.0` keeps x's dtype."""
    if isinstance(value, (np.floating, np.integer)) and op.name in _OPERATORS:
        return float(value)  # so that `x / np.sqrt(d)` does too
    return value if isinstance(value, (int, float)) else as_array(value)


def shaped_like(tensor: Any, given: object, role: str) -> Array:
    """A private copy of `given`, which must have the tensor's shape, in the tensor's dtype."""
    array = as_array(given)
    if array.shape != tensor.shape:
        raise ValueError(f"{role} must have the tensor's shape {tensor.shape}, not {array.shape}")
    return array.astype(tensor.dtype, copy=False)


def same(first: Array, second: Array) -> bool:
    """Whether two arrays hold the very same numbers, NaNs included."""
    return first is second or (first.shape == second.shape and first.tobytes() == second.tobytes())
