"""Lists, arrays and pandas objects, checked once and turned into samples that a model can take."""

from typing import Any

import numpy as np

from ...engine.node import Node
from ...engine.numpy_api.arrays import refuse_matrix_or_mask
from ...engine.numpy_api.dispatch import needs_grad, value_of
from ...engine.op import Array
from ...engine.support.mode import using
from ...engine.tensor import Tensor, as_tensor, wrap
from ...nn.module import Module
from ...nn.scaling import Standardize, Unstandardize
from ...nn.support.assignment import LostParameter
from ...nn.support.columns import by_name, columns_of, names_among
from ...nn.support.mode import evaluating
from ...nn.support.walk import walk


class InputSpec:
    """What one model takes."""

    def __init__(self, model: Module) -> None:
        check_model(model)
        self.model = model
        self.notes, held = model.fit_notes, [member.value for member in walk(model)]
        tensors = [each for each in held if isinstance(each, Tensor) and not each.op]
        # Standardize's buffers count too: it must see a large offset before any rounding.
        self.dtype = np.result_type(*{tensor.dtype for tensor in tensors} or [np.float64])
        first = (m for m in held if hasattr(m, "in_features") or hasattr(m, "weight"))
        self.in_features = getattr(next(first, None), "in_features", None)
        self.x_scaling, y_scaling = _first(held, Standardize), _first(held, Unstandardize)
        # The names that a data frame goes by, if it has them and `fit` has seen no frame.
        self.x_names = (self.x_scaling and self.x_scaling.columns) or self.notes.feature_names
        self.y_names = (y_scaling and y_scaling.columns) or self.notes.label_names

    def check_order(self, x: Any, names: list[str] | None) -> None:
        """`Standardize`'s names say how to reorder `x` only if that layer gets `x` as it is."""
        layer = self.x_scaling
        is_reordered = layer and layer.columns and names and names != layer.columns
        if self.notes.x_columns or not is_reordered:
            return
        nodes: list[Node] = []
        rows = np.atleast_2d(numbers(x, "x"))[:2].astype(self.dtype)
        with evaluating(), using(forward_hook=nodes.append), np.errstate(all="ignore"):
            output_of(self.model, rows)
        given = [node.args[0] for node in nodes if node.inputs[-1] is layer.mean]
        if not any(np.array_equal(each, rows) for each in given):
            raise ValueError(
                f"x has the columns {names}, and the model's Standardize has {layer.columns}. The "
                "model changes x before that layer, so which order it needs can't be told. Put the "
                "columns in that order yourself, and pass x.to_numpy()."
            )

    def features(self, x: Any, name: str = "x") -> Array:
        """`x` in the model's dtype. Whole numbers stay whole, since they may be indices."""
        _refuse_several_inputs(x, name)
        self.check_order(x, names_among(x, self.x_names))
        x = _in_order(x, name, self.notes.x_columns, self.x_names)
        if x.ndim == 1 and self.in_features == 1:
            x = x[:, None]
        # int64 for whole numbers, as arithmetic on uint8 would wrap round.
        dtype: Any = {"f": self.dtype, "b": bool}.get(x.dtype.kind, np.int64)
        return np.ascontiguousarray(x, dtype)

    def samples(self, x: Any, y: Any, role: str = "") -> tuple[Array, Array]:
        """`x` and `y`, with as many samples in each."""
        y = _in_order(y, f"{role}y", self.notes.y_columns, self.y_names)
        _refuse_several_inputs(x, f"{role}x", len(y))
        x = self.features(x, f"{role}x")
        if len(x) != len(y):
            raise ValueError(
                f"{role}x has {len(x)} rows but {role}y has {len(y)}. They must match."
            )
        return x, np.ascontiguousarray(y)

    def table(self, x: Array, names: list[str]) -> Array:
        """Rows of a Dataset, in the model's order if it knows the same feature `names`."""
        known = self.notes.x_columns or self.x_names
        if not known or sorted(names) != sorted({*known}):
            return x
        self.check_order(x, names)
        return by_name(x, names, known, "x")

    def is_single_sample(self, x: Array) -> bool:
        if self.notes.x_axes is not None:
            return bool(x.ndim == self.notes.x_axes)
        return bool(x.ndim == 1 and (x.dtype.kind == "f" or len(x) == self.in_features))


def check_model(model: object) -> None:
    if not isinstance(model, Module):
        cure = "Put a function in a tg.nn.Sequential, and make a class with parentheses."
        if isinstance(model, dict):
            cure = "tg.load returns only names. Build the model, and fill it: tg.load(path, model)."
        raise TypeError(f"the model must be a Module, not a {type(model).__name__}. {cure}")


def _refuse_several_inputs(x: Any, name: str, n_samples: int | None = None) -> None:
    """A tuple of arrays is rows, unless their shapes differ or each is as long as the labels."""
    if isinstance(x, tuple) and x and all(hasattr(part, "shape") for part in x):
        shapes = {part.shape for part in x}
        if len(shapes) > 1 or (len(x) != n_samples and x[0].shape[:1] == (n_samples,)):
            raise TypeError(
                f"{name} is a tuple of {len(x)} inputs, but fit, evaluate and predict take one. "
                "Join them with np.concatenate and split them in forward, or write your own loop."
            )


def refuse_tracked(values: Any, name: str) -> None:
    if needs_grad(values):
        raise TypeError(
            f"{name} is a tracked tensor, whose gradient would be lost here. To keep it, call the "
            "model itself, or put both parts in one Sequential. "
            f"To give it up, pass {name}.detach()."
        )


def numbers(values: Any, name: str) -> Array:
    """`values` as an array of finite numbers, or an error that names the row at fault."""
    refuse_tracked(values, name)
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
    return array


def _first(held: list[Any], kind: type) -> Any:
    return next((layer for layer in held if isinstance(layer, kind)), None)


def _in_order(given: Any, role: str, seen: list[str] | None, likely: list[str] | None) -> Array:
    """A data frame must have the columns that `fit` has `seen`. It needn't have `likely` ones."""
    names = (seen and columns_of(given)) or names_among(given, seen or likely)
    return by_name(numbers(given, role), names, seen or likely, role)


def as_batch(x: Array) -> Any:
    """Samples as a model takes them: floats as a Tensor, and indices as an array of its own."""
    return wrap(x[:]) if x.dtype.kind == "f" else x.copy()


def output_of(model: Module, x: Array) -> Tensor:
    try:
        return as_output(model(as_batch(x)))
    except LostParameter:  # with no graph, a weight that `forward` ties to another looks constant
        with using(recording=True):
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
