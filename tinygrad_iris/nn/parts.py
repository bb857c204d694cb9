"""What the layers share: making their weights, and checking their sizes and inputs."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..engine.arrays import FLOATS, Shape, as_array
from ..engine.op import Array
from ..engine.random import generator
from ..engine.tensor import Tensor, wrap
from .describe import RowShape


def weight(values: Array, dtype: DTypeLike) -> Tensor:
    if np.dtype(dtype) not in FLOATS:
        raise ValueError(f"a layer's dtype is float32 or float64, not {np.dtype(dtype)}")
    return Tensor(values.astype(dtype), requires_grad=True)


def glorot(shape: Shape) -> Array:
    """First weights at the scale where values and gradients keep their size from layer to layer."""
    *window, n_in, n_out = shape
    limit = np.sqrt(6 / (math.prod(window) * (n_in + n_out)))
    return generator().uniform(-limit, limit, shape)


def sizes(least: int = 1, **given: Any) -> list[int]:
    for name, size in given.items():
        if not isinstance(size, int | np.integer) or size < least:
            raise ValueError(f"{name} must be a whole number of {least} or more, not {size!r}")
    return [int(size) for size in given.values()]


def as_input(x: Any, like: Tensor) -> Tensor:
    """`x` as a Tensor. An array takes the dtype of the layer's weights."""
    return x if isinstance(x, Tensor) else wrap(as_array(x).astype(like.dtype, copy=False))


def check_features(layer: object, x: Tensor, n_features: int, weights: Tensor) -> None:
    if x.shape[-1:] != (n_features,):
        raise ValueError(
            f"a {type(layer).__name__} layer of shape {weights.shape} can't take an input of shape "
            f"{x.shape}. The input's last axis must hold {n_features} features."
        )


def with_features(shape: RowShape, n_features: int) -> RowShape:
    return (*(shape or ())[:-1], n_features)
