"""The activation functions that NumPy lacks, in forms that can't overflow.

First come the ops, and then the public functions, which take a list or an array too.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..numpy_api.dispatch import activation  # lists a function, so that `x.relu()` can find it
from ..op import Array, Op
from ..tensor import Tensor, as_tensor
from .kernels import masked  # `masked(g, mask)` is g where the mask is true, and else 0
from .probabilities import remembering_logits  # see `sigmoid`

relu_op = Op("relu", lambda x: np.maximum(x, 0), lambda g, out, x: masked(g, x > 0))
leaky_relu_op = Op(
    "leaky_relu",
    lambda x, slope: np.maximum(x, 0) + slope * np.minimum(x, 0),
    lambda g, out, x, slope: masked(g, x > 0) + slope * masked(g, x <= 0),
)
# For nn.Dropout. Its mask is a constant, and so needs no rule.
dropout_op = Op("dropout", np.multiply, lambda g, out, x, mask: g * mask)


def _sigmoid(x: Array) -> Array:
    """1 / (1 + e) where x is positive, and e / (1 + e) elsewhere."""
    e = np.exp(-np.abs(x))  # at most 1
    return np.maximum(e, x > 0) / (1 + e)


sigmoid_op = Op("sigmoid", _sigmoid, lambda g, out, x: g * out * (1 - out))


def _sum(x: Array, axis: int) -> Array:
    return np.add.reduce(x, axis, keepdims=True)  # np.sum, with less overhead


def _shifted(x: Array, axis: int) -> Array:
    """Softmax ignores a shift, and with the largest logit at 0, exp can't overflow."""
    return x - np.maximum.reduce(x, axis, keepdims=True)


def _softmax(x: Array, axis: int) -> Array:
    exps = np.exp(_shifted(x, axis))
    return exps / _sum(exps, axis)


def _log_softmax(x: Array, axis: int) -> Array:
    shifted = _shifted(x, axis)
    return shifted - np.log(_sum(np.exp(shifted), axis))


softmax_op = Op("softmax", _softmax, lambda g, out, x, axis: out * (g - _sum(g * out, axis)))
log_softmax_op = Op(
    "log_softmax", _log_softmax, lambda g, out, x, axis: g - np.exp(out) * _sum(g, axis)
)


@activation
def relu(x: ArrayLike) -> Tensor:
    """`max(x, 0)`, with a derivative of 0 at 0.

    >>> tg.relu([-1.0, 2.0])
    Tensor([0., 2.])
    """
    return relu_op(as_tensor(x))


@activation
def leaky_relu(x: ArrayLike, negative_slope: float = 0.01) -> Tensor:
    """`x` where it is positive, and `negative_slope * x` elsewhere.

    >>> tg.leaky_relu([-1.0, 2.0], 0.25)
    Tensor([-0.25,  2.  ])
    """
    return leaky_relu_op(as_tensor(x), slope=float(negative_slope))


@activation
def sigmoid(x: ArrayLike) -> Tensor:
    """`1 / (1 + exp(-x))`.

    >>> tg.sigmoid([-900.0, 0.0, 900.0])
    Tensor([0. , 0.5, 1. ])
    """
    # This runs `sigmoid_op(x)`, and returns the result as `Probabilities`: a subclass of Tensor
    # that also keeps x, from which a loss can take an exact logarithm.
    return remembering_logits(sigmoid_op, as_tensor(x))


@activation
def softmax(x: ArrayLike, axis: int = -1) -> Tensor:
    """Turn *logits*, a model's raw scores, into probabilities that sum to 1 along `axis`.

    >>> tg.softmax([1000.0, 1000.0])
    Tensor([0.5, 0.5])
    """
    # This runs `softmax_op(x, axis=axis)`, and returns the subclass `Probabilities` too. A loss
    # that wants its logarithm gets `log_op` of x.
    return remembering_logits(softmax_op, as_tensor(x), log_op=log_softmax_op, axis=axis)


@activation
def log_softmax(x: ArrayLike, axis: int = -1) -> Tensor:
    """`log(softmax(x))`, exact even where the probability rounds to 0.

    >>> tg.log_softmax([-800.0, 800.0])
    Tensor([-1600.,     0.])
    """
    return log_softmax_op(as_tensor(x), axis=axis)
