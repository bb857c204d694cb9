"""The functions that NumPy lacks, in forms that can't overflow."""

import numpy as np
from numpy.typing import ArrayLike

from ..dispatch import implements
from ..op import Array, Op
from ..tensor import Tensor, as_tensor
from .probabilities import remembering_logits
from .reductions import Axis, aligned

relu_op = Op("relu", lambda x: np.maximum(x, 0), lambda g, out, x: np.where(x > 0, g, 0))
dropout_op = Op("dropout", np.multiply, lambda g, out, x, mask: g * mask)


def _sigmoid(x: Array) -> Array:
    """1 / (1 + e) for a positive x and e / (1 + e) for a negative one, where e is at most 1."""
    e = np.exp(-np.abs(x))
    return np.maximum(e, x > 0) / (1 + e)


sigmoid_op = Op("sigmoid", _sigmoid, lambda g, out, x: g * out * (1 - out))


def _sum(x: Array, axis: Axis) -> Array:
    return np.add.reduce(x, axis, keepdims=True)


def _shifted(x: Array, axis: Axis) -> Array:
    """Softmax ignores a shift, and with the largest logit at 0, exp can't overflow."""
    return x - np.maximum.reduce(x, axis, keepdims=True)


def _softmax(x: Array, axis: Axis) -> Array:
    exps = np.exp(_shifted(x, axis))
    return exps / _sum(exps, axis)


def _log_softmax(x: Array, axis: Axis) -> Array:
    shifted = _shifted(x, axis)
    return shifted - np.log(_sum(np.exp(shifted), axis))


softmax_op = Op("softmax", _softmax, lambda g, out, x, axis: out * (g - _sum(g * out, axis)))
log_softmax_op = Op(
    "log_softmax", _log_softmax, lambda g, out, x, axis: g - np.exp(out) * _sum(g, axis)
)


def _logsumexp(x: Array, axis: Axis, keepdims: bool) -> Array:
    largest = x.max(axis=axis, keepdims=keepdims, initial=-np.inf)
    shift = aligned(np.where(np.isfinite(largest), largest, 0), x, axis)
    total = np.exp(x - shift).sum(axis=axis, keepdims=keepdims)
    return largest + np.log(np.maximum(total, 1))  # under 1 only if every element is -inf


def _logsumexp_rule(g: Array, out: Array, x: Array, axis: Axis, keepdims: bool) -> Array:
    """g * softmax(x)"""
    ties = np.where(aligned(out, x, axis) == -np.inf, 0, x)  # if all are -inf, they share it
    return aligned(g, x, axis) * softmax_op(ties, axis=axis)


logsumexp_op = Op("logsumexp", _logsumexp, _logsumexp_rule)


@implements("relu")
def relu(x: ArrayLike) -> Tensor:
    """`max(x, 0)`, with a slope of 0 at 0.

    >>> tg.relu([-1.0, 2.0])
    Tensor([0., 2.])
    """
    return relu_op(as_tensor(x))


@implements("sigmoid")
def sigmoid(x: ArrayLike) -> Tensor:
    """`1 / (1 + exp(-x))`.

    >>> tg.sigmoid([-900.0, 0.0, 900.0])
    Tensor([0. , 0.5, 1. ])
    """
    return remembering_logits(sigmoid_op, as_tensor(x))


@implements("softmax")
def softmax(x: ArrayLike, axis: int = -1) -> Tensor:
    """Turn scores into probabilities that sum to 1 along `axis`.

    >>> tg.softmax([1000.0, 1000.0])
    Tensor([0.5, 0.5])
    """
    return remembering_logits(softmax_op, as_tensor(x), axis=axis)


@implements("log_softmax")
def log_softmax(x: ArrayLike, axis: int = -1) -> Tensor:
    """`log(softmax(x))`, exact even where the probability rounds to 0.

    >>> tg.log_softmax([-800.0, 800.0])
    Tensor([-1600.,     0.])
    """
    return log_softmax_op(as_tensor(x), axis=axis)


@implements("logsumexp")
def logsumexp(x: ArrayLike, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """`log(sum(exp(x)))`, for values of any size.

    >>> tg.logsumexp([1000.0, -np.inf])
    Tensor(1000.)
    """
    return logsumexp_op(as_tensor(x), axis=axis, keepdims=keepdims)


ACTIVATIONS = relu, sigmoid, softmax, log_softmax
