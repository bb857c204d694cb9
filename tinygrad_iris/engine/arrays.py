"""The one door through which values come in from outside."""

from typing import Any

import numpy as np

from .op import Array
from .stand_in import is_stand_in

Shape = tuple[int, ...]
FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


def real_numbers(value: Any) -> Array:
    """`value` as a plain array, which may share its memory. What would be misread is refused."""
    refuse_lookalikes(value)
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"expected real numbers, but got {value!r:.60} (dtype {array.dtype}). "
            "Convert it first, for example with np.asarray(values, dtype=float)."
        )
    return array


def refuse_lookalikes(value: Any) -> None:
    """Two kinds of array mean something that `np.asarray` drops without a word."""
    if type(value) is np.ndarray:
        return
    if isinstance(value, list | tuple):
        if not {float, int}.issuperset(map(type, value)):
            for item in value:
                refuse_lookalikes(item)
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
    if is_stand_in(value):
        return value.twin()
    array = real_numbers(value)
    if array.dtype.kind == "f" and array.dtype not in FLOATS:  # float16 must not widen float32
        return array.astype(np.float32 if array.itemsize <= 4 else np.float64)
    return array.copy(order="K")


def as_floats(value: Any) -> Array:
    """A private copy as floats: float32 stays, and all other numbers become float64."""
    array = value.twin() if is_stand_in(value) else real_numbers(value)
    return array.astype(array.dtype if array.dtype in FLOATS else np.float64)


def same(first: Array, second: Array) -> bool:
    """Whether two arrays hold the very same numbers, NaNs included."""
    return first is second or (first.shape == second.shape and first.tobytes() == second.tobytes())
