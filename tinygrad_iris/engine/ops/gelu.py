"""GELU (Hendrycks and Gimpel, 2016): the smooth relu of transformers, in its tanh form."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ..numpy_api.dispatch import activation
from ..op import Array, Op
from ..tensor import Tensor, as_tensor

# x * Φ(x), where the normal distribution's Φ(x) is nearly (1 + tanh(A x + B x³)) / 2.
_A = math.sqrt(2 / math.pi)
_B = 0.044715 * _A
_SATURATED = 10  # from here on the tanh is exactly 1, and the cube could overflow


def _cdf(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(x * (_A + _B * x * x))


def _gelu_rule(g: Array, out: Array, x: Array) -> Array:
    """g * (cdf(x) + x * cdf'(x))"""
    x = np.clip(x, -_SATURATED, _SATURATED)
    cdf = _cdf(x)
    return g * cdf * (1 + x * (1 - cdf) * (2 * _A + 6 * _B * x * x))


gelu_op = Op("gelu", lambda x: x * _cdf(np.clip(x, -_SATURATED, _SATURATED)), _gelu_rule)


@activation
def gelu(x: ArrayLike) -> Tensor:
    """`x` times the probability that a standard normal number is below `x`, in the tanh form.

    >>> tg.gelu([0.0, 1.0]).numpy().round(4)
    array([0.    , 0.8412])
    """
    return gelu_op(as_tensor(x))
