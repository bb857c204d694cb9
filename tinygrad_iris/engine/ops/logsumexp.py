"""`logsumexp`: a smooth maximum, whose gradient is the softmax."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..numpy_api.dispatch import activation
from ..op import Array, Op
from ..tensor import Tensor, as_tensor
from .activations import softmax_op
from .reductions import Axis, aligned


def _logsumexp(x: Array, axis: Axis, keepdims: bool) -> Array:
    largest = x.max(axis=axis, keepdims=keepdims, initial=-np.inf)
    shift = aligned(np.where(np.isfinite(largest), largest, 0), x, axis)
    total = np.exp(x - shift).sum(axis=axis, keepdims=keepdims)
    return largest + np.log(np.maximum(total, 1))  # under 1 only if every element is -inf


def _logsumexp_rule(g: Array, out: Array, x: Array, axis: Axis, keepdims: bool) -> Array:
    """g * softmax(x)"""
    ties = np.where(aligned(out, x, axis) == -np.inf, 0, x)  # if all are -inf, they split g
    return aligned(g, x, axis) * softmax_op(ties, axis=axis)


logsumexp_op = Op("logsumexp", _logsumexp, _logsumexp_rule)


@activation
def logsumexp(x: ArrayLike, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """`log(sum(exp(x)))`, for values of any size.

    >>> tg.logsumexp([1000.0, -np.inf])
    Tensor(1000.)
    """
    return logsumexp_op(as_tensor(x), axis=axis, keepdims=keepdims)
