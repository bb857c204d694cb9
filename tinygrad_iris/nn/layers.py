"""The layers that small networks are made of."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine.arrays import FLOATS, as_array
from ..engine.ops.activations import dropout_op, relu, sigmoid, softmax
from ..engine.ops.elementwise import in_dtype_of
from ..engine.ops.products import linear
from ..engine.random import generator, uniform_like
from ..engine.tensor import Tensor, as_tensor, wrap
from .module import Module


class Sequential(Module):
    """Layers, or plain functions, that run one after another. Index it like a list.

    >>> model = tg.nn.Sequential(tg.nn.Linear(4, 16), tg.nn.ReLU(), tg.nn.Linear(16, 3))
    >>> print(model.summary())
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

    def __len__(self) -> int:
        return len(self.layers)

    def _attributes(self) -> Mapping[str, object]:
        """The layers go by their numbers, so that a path reads 0.weight."""
        numbered = {str(i): layer for i, layer in enumerate(vars(self).get("layers", ()))}
        return numbered | vars(self)

    def _width_after(self, width: int | None) -> int | None:
        return [width, *(after for _, _, after in self._layers(width))][-1]

    def _layers(self, width: int | None) -> Iterator[tuple[str, Any, int | None]]:
        for position, layer in enumerate(self.layers):
            width = layer._width_after(width) if isinstance(layer, Module) else None
            yield str(position), layer, width


class Linear(Module):
    """`x @ weight + bias`. The weights start Glorot-uniform, and the biases at zero.

    >>> tg.nn.Linear(4, 16)(np.ones((5, 4))).shape
    (5, 16)
    """

    def __init__(self, in_features: int, out_features: int, dtype: DTypeLike = np.float64) -> None:
        if min(in_features, out_features) < 1 or np.dtype(dtype) not in FLOATS:
            raise ValueError(
                "Linear needs sizes of 1 or more, and float32 or float64, "
                f"not {in_features}, {out_features} and {np.dtype(dtype)}"
            )
        self.in_features, self.out_features = in_features, out_features
        # At this scale, values and gradients both keep about their size from layer to layer.
        limit = np.sqrt(6 / (in_features + out_features))
        weight = generator().uniform(-limit, limit, (in_features, out_features))
        self.weight = Tensor(weight.astype(dtype), requires_grad=True)
        self.bias = Tensor(np.zeros(out_features, dtype), requires_grad=True)

    def forward(self, x: ArrayLike) -> Tensor:
        if not isinstance(x, Tensor):
            x = wrap(as_array(x).astype(self.weight.dtype, copy=False))
        shape = x.shape
        if not shape or shape[-1] != self.in_features:
            raise ValueError(
                f"a Linear layer with weight {self.weight.shape} can't take an input of shape "
                f"{shape}. The input's last axis must hold {self.in_features} features."
            )
        return linear(x, self.weight, self.bias) if len(shape) == 2 else x @ self.weight + self.bias

    def _width_after(self, width: int | None) -> int:
        return self.out_features


class Standardize(Module):
    """A first layer that gives each feature of the training rows `x` mean 0 and deviation 1.

    Its statistics are saved with the model, but not trained. To load them, give `n_features` only.

    >>> tg.nn.Standardize([[1.0, 10.0], [3.0, 30.0]])([3.0, 0.0])
    Tensor([ 1., -2.])
    """

    def __init__(self, x: ArrayLike | None = None, *, n_features: int | None = None) -> None:
        if (x is None) == (n_features is None):
            raise TypeError("Standardize takes either the training rows or n_features=")
        rows = np.zeros((1, n_features)) if n_features else as_array(x).astype(np.float64)
        if rows.ndim != 2 or not rows.size:
            raise ValueError(f"Standardize needs shape (rows, features), not {rows.shape}")
        if not np.isfinite(rows).all():
            row, column = np.argwhere(~np.isfinite(rows))[0]
            raise ValueError(f"row {row} holds {rows[row, column]}. Drop or fill such rows first.")
        self.in_features = rows.shape[1]
        self.mean = Tensor(rows.mean(axis=0))
        # A constant feature's deviation is 0, or mere rounding. Neither is fit to divide by.
        self.scale = Tensor(np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1))

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_tensor(x)
        if x.shape[-1:] != self.mean.shape:
            raise ValueError(
                f"Standardize has statistics of shape {self.mean.shape}, so it can't take an input "
                f"of shape {x.shape}. Pass the same features that it was made with."
            )
        return in_dtype_of(x, (x - self.mean) / self.scale)

    def _width_after(self, width: int | None) -> int:
        return int(self.in_features)


class _KeepsShape(Module):
    def _width_after(self, width: int | None) -> int | None:
        return width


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
