"""The activations that NumPy lacks, in forms that can't overflow.

A probability can round to 0 or 1 where its logit is still exact. So softmax and sigmoid leave a
note of their logits on their output, and the losses go back to those.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..dispatch import implements
from ..op import Op, as_recorded, primitive
from ..shortcuts import max_along, only_where_positive, positive_part, sum_over
from ..tensor import Tensor, as_tensor, constant


def _sum(x: Array, axis: int) -> Array:
    return sum_over(x, axis, keepdims=True)


def _shifted(x: Array, axis: int) -> Array:
    """Softmax ignores a shift, and with the largest logit at 0, exp can't overflow."""
    return x - max_along(x, axis)


def _sigmoid(x: Array) -> Array:
    """1 / (1 + e) for a positive x and e / (1 + e) for a negative one, where e is at most 1."""
    e = np.exp(-np.abs(x))
    return np.maximum(e, x > 0) / (1 + e)


def _softmax(x: Array, axis: int) -> Array:
    exps = np.exp(_shifted(x, axis))
    return exps / _sum(exps, axis)


def _log_softmax(x: Array, axis: int) -> Array:
    shifted = _shifted(x, axis)
    return shifted - np.log(_sum(np.exp(shifted), axis))


def _relu_rule(g: Array, out: Array, x: Array) -> Array:
    """g where x > 0, else 0"""
    return only_where_positive(out, g)


relu_op = primitive("relu", _relu_rule, forward=positive_part)
sigmoid_op = primitive("sigmoid", lambda g, out, x: g * out * (1 - out), forward=_sigmoid)
softmax_op = primitive(
    "softmax", lambda g, out, x, axis: out * (g - _sum(g * out, axis)), forward=_softmax
)
log_softmax_op = primitive(
    "log_softmax", lambda g, out, x, axis: g - np.exp(out) * _sum(g, axis), forward=_log_softmax
)


class Logits(NamedTuple):
    """The note on a tensor of probabilities: `op` made `probabilities` out of `value`."""

    op: Op
    probabilities: Array
    value: Array
    source: Tensor | None  # the tensor that held the value, if the op was recorded


def with_note(op: Op, x: Tensor, probabilities: Tensor) -> Tensor:
    source = x if probabilities._tracked else None
    probabilities._logits = Logits(op, probabilities._value, x._snapshot(), source)
    return probabilities


def made_by(op: Op, tensor: Tensor) -> bool:
    """Whether `tensor` is the direct output of softmax or sigmoid, and still holds that value."""
    note = tensor._logits
    return note is not None and note.op is op and tensor._holds(note.probabilities)


def logits_of(op: Op, probabilities: Tensor) -> Tensor | None:
    """What `op` made these probabilities from, if a loss may use that in their place."""
    if not made_by(op, probabilities):
        return None
    note = probabilities._logits
    if not probabilities._tracked:
        return constant(note.value)
    if probabilities.op is None or probabilities._retains:
        return None  # someone wants the gradient by the probabilities themselves
    return as_recorded(note.source, note.value)


@implements("relu")
def relu(x: ArrayLike) -> Tensor:
    """`max(x, 0)`, with a slope of 0 at 0.

    >>> tg.relu([-1.0, 2.0])
    Tensor([0., 2.])
    """
    return relu_op(x)


@implements("sigmoid")
def sigmoid(x: ArrayLike) -> Tensor:
    """`1 / (1 + exp(-x))`.

    >>> tg.sigmoid([-900.0, 0.0, 900.0])
    Tensor([0. , 0.5, 1. ])
    """
    x = as_tensor(x)
    return with_note(sigmoid_op, x, sigmoid_op(x))


@implements("softmax")
def softmax(x: ArrayLike, axis: int = -1) -> Tensor:
    """Turn scores into probabilities that sum to 1 along `axis`.

    >>> tg.softmax([1000.0, 1000.0])
    Tensor([0.5, 0.5])
    """
    x = as_tensor(x)
    probabilities = softmax_op(x, axis=axis)
    return with_note(softmax_op, x, probabilities) if axis in (-1, x.ndim - 1) else probabilities


@implements("log_softmax")
def log_softmax(x: ArrayLike, axis: int = -1) -> Tensor:
    """`log(softmax(x))`, exact even where the probability rounds to 0.

    >>> tg.log_softmax([-800.0, 800.0])
    Tensor([-1600.,     0.])
    """
    return log_softmax_op(as_tensor(x), axis=axis)
