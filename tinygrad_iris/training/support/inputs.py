"""Lists, arrays and pandas objects, checked once and turned into samples that a model can take."""

import math
from typing import Any

import numpy as np

from ...engine.op import Array
from ...engine.support.arrays import refuse_matrix_or_mask
from ...engine.support.dispatch import needs_grad, value_of
from ...engine.tensor import Tensor, as_tensor, wrap
from ...nn.module import Module
from ...nn.support.walk import walk


class InputSpec:
    """What one model takes, and how much of it at a time."""

    def __init__(self, model: Module) -> None:
        self.notes, held = model.fit_notes, [member.value for member in walk(model)]
        tensors = [each for each in held if isinstance(each, Tensor) and not each.op]
        # Standardize's buffers count too: it must see a large offset before any rounding.
        self.dtype = np.result_type(*{tensor.dtype for tensor in tensors} or [np.float64])
        self.widest = max((tensor.shape[-1] for tensor in tensors if tensor.ndim), default=1)
        first = (m for m in held if hasattr(m, "in_features") or hasattr(m, "weight"))
        self.in_features = getattr(next(first, None), "in_features", None)

    def features(self, x: Any, name: str = "x") -> Array:
        """`x` in the model's dtype. Whole numbers stay whole, since they may be indices."""
        x = numbers(x, name, self.notes.x_columns)
        if x.ndim == 1 and self.in_features == 1:
            x = x[:, None]
        # int64 for whole numbers, as arithmetic on uint8 would wrap round.
        dtype: Any = {"f": self.dtype, "b": bool}.get(x.dtype.kind, np.int64)
        return np.ascontiguousarray(x, dtype)

    def samples(self, x: Any, y: Any, role: str = "") -> tuple[Array, Array]:
        """`x` and `y`, with as many samples in each."""
        x, y = self.features(x, f"{role}x"), numbers(y, f"{role}y", self.notes.y_columns)
        if len(x) != len(y):
            raise ValueError(
                f"{role}x has {len(x)} rows but {role}y has {len(y)}. They must match."
            )
        return x, np.ascontiguousarray(y)

    def is_single_sample(self, x: Array) -> bool:
        if self.notes.x_axes is not None:
            return bool(x.ndim == self.notes.x_axes)
        return bool(x.ndim == 1 and (x.dtype.kind == "f" or len(x) == self.in_features))

    def block_size(self, x: Array) -> int:
        """Enough samples to hide the cost of each call, and few enough for a wide layer."""
        return min(max(2**20 // max(self.widest, 8 * math.prod(x.shape[1:]), 1), 32), 1024)


def numbers(values: Any, name: str, columns: list[str] | None = None) -> Array:
    """`values` as an array of finite numbers, or an error that names the row at fault."""
    if needs_grad(values):
        raise TypeError(
            f"{name} is a tracked tensor, whose gradient would be lost here. To keep it, call the "
            "model itself, or put both parts in one Sequential. "
            f"To give it up, pass {name}.detach()."
        )
    refuse_matrix_or_mask(values)
    try:
        array = np.asarray(value_of(values))
        if array.dtype.kind == "O":  # as from a data frame whose columns differ in type
            array = array.astype(np.float64)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"it holds {array.flat[0].item()!r}")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be rows of numbers, all of one length ({error}). Drop or fill missing "
            "values, leave out text columns, and number the classes with "
            "`names, y = np.unique(labels, return_inverse=True)`."
        ) from None
    if array.ndim == 0 or len(array) == 0:
        raise ValueError(f"{name} has no rows: its shape is {array.shape}")
    if not np.isfinite(array).all():
        where = tuple(np.argwhere(~np.isfinite(array))[0])
        raise ValueError(f"row {where[0]} of {name} holds {array[where]}. Drop or fill such rows.")
    return array if columns is None else _by_name(values, array, name, columns)


def columns_of(frame: Any) -> list[str] | None:
    """A data frame's column names; None for anything else."""
    return [*map(str, frame.columns)] if hasattr(frame, "columns") else None


def _by_name(given: Any, array: Array, name: str, wanted: list[str]) -> Array:
    """The columns of a data frame, or of one of its rows, in the order that `fit` saw."""
    names = columns_of(given)
    if names is None and hasattr(given, "keys"):  # a Series, which is a row if it has these names
        labels = [*map(str, given.keys())]
        names = labels if len(labels) == len(wanted) and {*labels} & {*wanted} else None
    if names is None or names == wanted:
        return array
    if sorted(names) != sorted(set(wanted)):
        raise ValueError(
            f"{name} has the columns {names}, but the model was trained on {wanted}. Pass those, "
            f"or {name}.to_numpy() to go by their order."
        )
    places = {column: place for place, column in enumerate(names)}
    return array[..., [places[column] for column in wanted]]


def as_batch(x: Array) -> Any:
    """Samples as a model takes them: floats as a Tensor, and indices as an array of its own."""
    return wrap(x[:]) if x.dtype.kind == "f" else x.copy()


def output_of(model: Module, x: Array) -> Tensor:
    return as_output(model(as_batch(x)))


def as_output(output: Any) -> Tensor:
    if isinstance(output, tuple | list | dict):
        raise TypeError(
            f"the model returned a {type(output).__name__}, but fit, evaluate and predict need one "
            "array. Join the parts with np.concatenate, or write the training loop yourself."
        )
    return as_tensor(output)


def blocks(n_samples: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, n_samples, size)]
