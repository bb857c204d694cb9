"""Initialisation: the values that a layer's parameters start from."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from ..engine.hints.errors import refuse_in_module
from ..engine.numpy_api.arrays import Shape, float_dtype
from ..engine.op import Array
from ..engine.support.random import generator
from ..engine.tensor import Tensor


def new_parameter(values: Array, dtype: DTypeLike) -> Tensor:
    return Tensor(values.astype(float_dtype(dtype)), requires_grad=True)


def glorot_uniform(shape: Shape) -> Array:
    """Weights of variance 2 / (fan_in + fan_out) (Glorot and Bengio, 2010), also called Xavier's.

    At that scale, values and gradients keep about their size from layer to layer.
    """
    *kernel, n_in, n_out = shape
    fan_in, fan_out = math.prod(kernel) * n_in, math.prod(kernel) * n_out
    limit = np.sqrt(6 / (fan_in + fan_out))
    return generator().uniform(-limit, limit, shape)


if not TYPE_CHECKING:  # a name that only PyTorch has gets an error that says what to write
    __getattr__ = partial(refuse_in_module, __name__, "init")
