"""The layers that small networks are made of."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine.ops.activations import dropout_op, leaky_relu, relu, sigmoid, softmax
from ..engine.ops.arithmetic import linear
from ..engine.ops.gelu import gelu
from ..engine.ops.shapes import reshape  # the op behind `x.reshape(...)`
from ..engine.support.random import uniform_like  # a random number from 0 to 1 for each element
from ..engine.tensor import Tensor, as_tensor
from .init import glorot_uniform, new_parameter  # random weights; a Tensor that requires a gradient
from .module import Module
from .support.layer_checks import check_layers, checked_input, checked_sizes


class Linear(Module):
    """`x @ weight + bias`. `weight` is (in_features, out_features), the transpose of PyTorch's.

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
        shape = checked_sizes(in_features=in_features, out_features=out_features)
        self.in_features, self.out_features = shape
        self.weight = new_parameter(glorot_uniform(shape), dtype)
        self.bias = new_parameter(np.zeros(out_features), dtype) if bias else None

    def forward(self, x: ArrayLike) -> Tensor:
        x = checked_input(self, x, self.in_features)
        if x.ndim == 2:
            return self._affine(x)
        out = self._affine(reshape(x, shape=(-1, self.in_features)))  # as one tall matrix
        return reshape(out, shape=(*x.shape[:-1], out.shape[-1]))

    def _affine(self, x: Tensor) -> Tensor:
        return x @ self.weight if self.bias is None else linear(x, self.weight, self.bias)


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
        check_layers(layers)
        self.layers = list(layers)

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    def __getitem__(self, index: int | slice) -> Any:
        return Sequential(*self.layers[index]) if isinstance(index, slice) else self.layers[index]

    def __setitem__(self, index: int, layer: Callable[[Any], Any]) -> None:
        self.layers[index] = layer
        self.named_parameters()  # which gives the new ones their names

    def __len__(self) -> int:
        return len(self.layers)

    def _attributes(self) -> Mapping[str, object]:
        """Where to look for parameters. As in PyTorch, a path is 0.weight, not layers.0.weight."""
        others = dict(vars(self))
        return {str(i): layer for i, layer in enumerate(others.pop("layers", ()))} | others


class ReLU(Module):
    """`tg.relu` as a layer."""

    def forward(self, x: ArrayLike) -> Tensor:
        return relu(x)


class LeakyReLU(Module):
    """`tg.leaky_relu` as a layer."""

    def __init__(self, negative_slope: float = 0.01) -> None:
        self.negative_slope = float(negative_slope)

    def forward(self, x: ArrayLike) -> Tensor:
        return leaky_relu(x, self.negative_slope)


class GELU(Module):
    """`tg.gelu` as a layer."""

    def forward(self, x: ArrayLike) -> Tensor:
        return gelu(x)


class Tanh(Module):
    """`np.tanh` as a layer."""

    def forward(self, x: ArrayLike) -> Any:
        return np.tanh(as_tensor(x))


class Sigmoid(Module):
    """`tg.sigmoid` as a layer."""

    def forward(self, x: ArrayLike) -> Tensor:
        return sigmoid(x)


class Softmax(Module):
    """`tg.softmax` as a layer."""

    def __init__(self, axis: int = -1) -> None:
        self.axis = axis

    def forward(self, x: ArrayLike) -> Tensor:
        return softmax(x, self.axis)


class Dropout(Module):
    """In training, zero each value with probability `p`, and scale the rest up to keep the mean.

    >>> tg.nn.Dropout(0.5).eval()([1.0, 2.0])
    Tensor([1., 2.])
    """

    def __init__(self, p: float = 0.5) -> None:
        if not 0 <= p < 1:
            raise ValueError(f"p is the probability of dropping: at least 0 and under 1, not {p}")
        self.p = float(p)

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_tensor(x)
        if not self.training or self.p == 0:
            return x
        kept = uniform_like(x.value) >= self.p
        return dropout_op(x, kept.astype(x.dtype) / (1 - self.p))
