"""Lists, arrays and pandas objects, checked once and turned into rows that a model can take."""

from typing import Any

import numpy as np

from ..engine.arrays import refuse_lookalikes
from ..engine.dispatch import value_of
from ..engine.op import Array
from ..engine.tensor import Tensor, wrap
from ..nn.module import Module


def numbers(values: Any, name: str) -> Array:
    """`values` as an array of finite numbers, or an error that names the row at fault."""
    try:
        refuse_lookalikes(values)
        array = np.asarray(value_of(values))
        if array.dtype.kind == "O":  # as from a data frame whose columns differ in type
            array = array.astype(np.float64)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"it holds {array.flat[0].item()!r}")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be rows of numbers, all of one length ({error}). Leave out text columns, "
            "and number the classes with `names, y = np.unique(labels, return_inverse=True)`."
        ) from None
    if array.ndim == 0 or len(array) == 0:
        raise ValueError(f"{name} has no rows: its shape is {array.shape}")
    if not np.isfinite(array).all():
        where = tuple(np.argwhere(~np.isfinite(array))[0])
        raise ValueError(f"row {where[0]} of {name} holds {array[where]}. Drop or fill such rows.")
    return array


def features(model: Module, x: Any, name: str = "x") -> Array:
    """`x` in the model's dtype. Whole numbers stay whole, since they may be indices."""
    x = numbers(x, name)
    if x.ndim == 1 and _input_width(model) == 1:
        x = x[:, None]
    if x.dtype.kind != "f":
        return x if x.dtype == bool else x.astype(np.int64, copy=False)  # uint8 would wrap round
    # Standardize's statistics count too: it must see a large offset before any rounding.
    dtypes = {member.dtype for member in model._state().values() if isinstance(member, Tensor)}
    return x.astype(np.result_type(*dtypes or [np.float64]), copy=False)


def examples(model: Module, x: Any, y: Any, role: str = "") -> tuple[Array, Array]:
    """`x` and `y`, with one row of each for every example."""
    x, y = features(model, x, f"{role}x"), numbers(y, f"{role}y")
    if len(x) != len(y):
        raise ValueError(f"{role}x has {len(x)} rows but {role}y has {len(y)}. They must match.")
    return x, y


def as_batch(x: Array) -> Any:
    """Rows as a model takes them: floats as a Tensor, and indices as they are."""
    return wrap(x) if x.dtype.kind == "f" else x


def is_single_row(model: Module, x: Array) -> bool:
    return bool(x.ndim == 1 and (x.dtype.kind == "f" or len(x) == _input_width(model)))


def _input_width(model: Module) -> int | None:
    layers = model.named_modules().values()
    return next((layer.in_features for layer in layers if hasattr(layer, "in_features")), None)
