"""The layers that small networks are made of."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine.arrays import as_floats, refuse_lookalikes
from ..engine.ops.activations import dropout_op, relu, sigmoid, softmax
from ..engine.ops.elementwise import in_dtype_of
from ..engine.ops.products import linear
from ..engine.ops.shapes import reshape
from ..engine.random import uniform_like
from ..engine.tensor import Tensor, as_tensor
from .describe import RowShape
from .module import Module
from .parts import as_input, check_features, glorot, sizes, weight, with_features


class Sequential(Module):
    """Layers, or plain functions, that run one after another. Index it like a list.

    >>> model = tg.nn.Sequential(tg.nn.Linear(4, 16), tg.nn.ReLU(), tg.nn.Linear(16, 3))
    >>> model.summary()
    Layer     Output shape    Parameters
    0 Linear  (batch, 16)             80
    1 ReLU    (batch, 16)              0
    2 Linear  (batch, 3)              51
    Total                            131
    """

    def __init__(self, *layers: Callable[[Any], Any]) -> None:
        for position, layer in enumerate(layers):
            if isinstance(layer, type) or not callable(layer):
                raise TypeError(
                    f"layer {position} is {layer!r}, which is not a layer. Make each one with "
                    "parentheses, as in ReLU(), and unpack a list with Sequential(*layers)."
                )
        self.layers = list(layers)

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    def __getitem__(self, index: int | slice) -> Any:
        return Sequential(*self.layers[index]) if isinstance(index, slice) else self.layers[index]

    def __setitem__(self, index: int, layer: Callable[[Any], Any]) -> None:
        self.layers[index] = layer
        self.named_parameters()  # which names the new ones

    def __len__(self) -> int:
        return len(self.layers)

    def _attributes(self) -> Mapping[str, object]:
        """The layers go by their numbers, so that a path reads 0.weight."""
        others = dict(vars(self))
        return {str(i): layer for i, layer in enumerate(others.pop("layers", ()))} | others

    def _shape_after(self, shape: RowShape) -> RowShape:
        return [shape, *(after for _, _, after in self._layers(shape))][-1]

    def _layers(self, shape: RowShape) -> Iterator[tuple[str, Any, RowShape]]:
        for position, layer in enumerate(self.layers):
            shape = layer._shape_after(shape) if isinstance(layer, Module) else None
            yield str(position), layer, shape


class Linear(Module):
    """`x @ weight + bias`. The weights start Glorot-uniform, and the biases at zero.

    >>> tg.nn.Linear(4, 16)(np.ones((5, 4))).shape
    (5, 16)
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        dtype: DTypeLike = np.float64,
        *,
        bias: bool = True,
    ) -> None:
        shape = tuple(sizes(in_features=in_features, out_features=out_features))
        self.in_features, self.out_features = shape
        self.weight = weight(glorot(shape), dtype)
        self.bias = weight(np.zeros(out_features), dtype) if bias else None

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_input(x, self.weight)
        check_features(self, x, self.in_features, self.weight)
        if x.ndim == 2:
            return x @ self.weight if self.bias is None else linear(x, self.weight, self.bias)
        rows = reshape(x, shape=(-1, self.in_features))  # as one tall matrix
        out = Linear.forward(self, rows)
        return reshape(out, shape=(*x.shape[:-1], out.shape[-1]))

    def _shape_after(self, shape: RowShape) -> RowShape:
        return with_features(shape, self.out_features)


class _Scaling(Module):
    """The mean and the deviation of each feature of some rows, which are saved but not trained."""

    def __init__(self, rows: Any, n_features: int | None) -> None:
        name = type(self).__name__
        if (rows is None) == (n_features is None):
            raise TypeError(f"{name} takes either the training rows or n_features=")
        rows = np.zeros((1, *sizes(n_features=n_features))) if rows is None else _floats(rows)
        if rows.ndim < 2 or not rows.size:
            raise ValueError(f"{name} needs shape (rows, features), not {rows.shape}")
        if not np.isfinite(rows).all():
            where = tuple(np.argwhere(~np.isfinite(rows))[0])
            raise ValueError(f"row {where[0]} holds {rows[where]}. Drop or fill such rows first.")
        rounding = max(4 * float(np.finfo(rows.dtype).eps), 1e-14)
        rows = rows.reshape(-1, rows.shape[-1]).astype(np.float64)
        # In this unit no square overflows or vanishes, and a power of two rounds nothing.
        unit = 2.0 ** (np.frexp(np.abs(rows).max(axis=0))[1] - 1)
        # A constant feature's deviation is 0, or mere rounding. Neither is fit to divide by.
        varies = np.ptp(rows / unit, axis=0) > rounding
        self.in_features = rows.shape[1]
        self.mean = Tensor(rows.mean(axis=0))
        self.scale = Tensor(np.where(varies, (rows / unit).std(axis=0) * unit, 1))

    def _shape_after(self, shape: RowShape) -> RowShape:
        return with_features(shape, self.in_features)


def _floats(rows: Any) -> Any:
    refuse_lookalikes(rows)
    rows = np.asarray(rows)
    return as_floats(rows.astype(float) if rows.dtype == object else rows)  # as from a data frame


class Standardize(_Scaling):
    """A first layer that gives each feature of the training rows `x` mean 0 and deviation 1.

    Its statistics are saved with the model, but not trained. To load them, give `n_features` only.

    >>> tg.nn.Standardize([[1.0, 10.0], [3.0, 30.0]])([3.0, 0.0])
    Tensor([ 1., -2.])
    """

    def __init__(self, x: ArrayLike | None = None, *, n_features: int | None = None) -> None:
        super().__init__(x, n_features)

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_tensor(x)
        check_features(self, x, self.in_features, self.mean)
        return in_dtype_of(x, (x - self.mean) / self.scale)


class Unstandardize(_Scaling):
    """A last layer that turns outputs near 0 and 1 into the units of the training targets `y`.

    >>> tg.nn.Unstandardize([100_000, 300_000])([[0.0], [1.0]])
    Tensor([[200000.],
            [300000.]])
    """

    def __init__(self, y: Any = None, *, n_features: int | None = None) -> None:
        super().__init__(_floats(y)[:, None] if np.ndim(y) == 1 else y, n_features)

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_tensor(x)
        if x.ndim > 1 or self.in_features > 1:  # a vector may hold one value for each row
            check_features(self, x, self.in_features, self.mean)
        return in_dtype_of(x, x * self.scale + self.mean)


class _KeepsShape(Module):
    def _shape_after(self, shape: RowShape) -> RowShape:
        return shape


class ReLU(_KeepsShape):
    """`tg.relu` as a layer."""

    def forward(self, x: ArrayLike) -> Tensor:
        return relu(x)


class Tanh(_KeepsShape):
    """`np.tanh` as a layer."""

    def forward(self, x: ArrayLike) -> Any:
        return np.tanh(as_tensor(x))


class Sigmoid(_KeepsShape):
    """`tg.sigmoid` as a layer."""

    def forward(self, x: ArrayLike) -> Tensor:
        return sigmoid(x)


class Softmax(_KeepsShape):
    """`tg.softmax` as a layer."""

    def __init__(self, axis: int = -1) -> None:
        self.axis = axis

    def forward(self, x: ArrayLike) -> Tensor:
        return softmax(x, self.axis)


class Dropout(_KeepsShape):
    """In training, zero each value with probability `p`, and scale the rest up to keep the mean.

    >>> tg.nn.Dropout(0.5).eval()([1.0, 2.0])
    Tensor([1., 2.])
    """

    def __init__(self, p: float = 0.5) -> None:
        if not 0 <= p < 1:
            raise ValueError(f"p is the share of values to drop: at least 0 and under 1, not {p}")
        self.p = float(p)

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_tensor(x)
        if not self.training or self.p == 0:
            return x
        kept = uniform_like(x.value) >= self.p
        return dropout_op(x, kept * x.dtype.type(1 / (1 - self.p)))
