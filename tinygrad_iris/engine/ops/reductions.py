"""Ops that reduce axes. Their rules spread the gradient back over the elements that took part."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..arrays import Array
from ..dispatch import implements
from ..op import Op, primitive
from ..shortcuts import only_where
from ..tensor import Tensor

Axis = int | tuple[int, ...] | None


def _count(x: Array, axis: Axis) -> int:
    """How many elements of `x` go into each element of the result."""
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    return math.prod(x.shape[each] for each in axes)


def _aligned(reduced: Array, axis: Axis, keepdims: bool) -> Array:
    """Put the reduced axes back, with length 1, so that the result broadcasts against the input."""
    return reduced if keepdims or axis is None else np.expand_dims(reduced, axis)


def _sum_rule(g: Array, out: Array, x: Array, axis: Axis, keepdims: bool) -> Array:
    """g, for each element"""
    return np.broadcast_to(_aligned(g, axis, keepdims), x.shape)


def _mean_rule(g: Array, out: Array, x: Array, axis: Axis, keepdims: bool) -> Array:
    """g / n, for each of n elements"""
    return _sum_rule(g / max(_count(x, axis), 1), out, x, axis, keepdims)


def _extreme_rule(g: Array, out: Array, x: Array, axis: Axis, keepdims: bool) -> Array:
    """g where x == out; ties share it"""
    winners = x == _aligned(out, axis, keepdims)
    ties = np.sum(winners, axis=axis, keepdims=True, dtype=x.dtype)
    return only_where(winners, _aligned(g, axis, keepdims) / ties)


# ufunc.reduce is what np.sum and np.max call, after microseconds of preparation.
total = primitive(np.sum, _sum_rule, forward=np.add.reduce)
mean = primitive(np.mean, _mean_rule)
largest = primitive(np.max, _extreme_rule, forward=np.maximum.reduce)
smallest = primitive(np.min, _extreme_rule, forward=np.minimum.reduce)

# The square root of a sum of squares. At 0 that has a kink, like abs, and not an infinite slope.
root = primitive(
    "root",
    lambda g, out, x: only_where(x != 0, g) / (2 * np.where(x == 0, 1, out)),
    forward=np.sqrt,
)


def _reduction(op: Op) -> Callable[..., Tensor]:
    def reduce(a: Tensor, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
        return op(a, axis=axis, keepdims=keepdims)

    return reduce


def _ufunc_reduction(op: Op, array: Tensor, axis: Axis = 0, *, keepdims: bool = False) -> Tensor:
    return op(array, axis=axis, keepdims=keepdims)


implements(np.sum)(_reduction(total))
implements(np.mean)(_reduction(mean))
implements(np.max, np.amax)(_reduction(largest))
implements(np.min, np.amin)(_reduction(smallest))
implements(np.add.reduce)(partial(_ufunc_reduction, total))
implements(np.maximum.reduce)(partial(_ufunc_reduction, largest))
implements(np.minimum.reduce)(partial(_ufunc_reduction, smallest))


@implements(np.var)
def _var(a: Tensor, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    squares = np.square(a - mean(a, axis=axis, keepdims=True))
    return total(squares, axis=axis, keepdims=keepdims) / max(_count(a, axis) - ddof, 0)


@implements(np.std)
def _std(a: Tensor, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Tensor:
    return root(_var(a, axis, ddof=ddof, keepdims=keepdims))


@implements(np.linalg.norm)
def _norm(x: Tensor, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Tensor:
    n_axes = x.ndim if axis is None else np.size(axis)
    if ord is not None and (ord, n_axes) not in ((2, 1), ("fro", 2)):
        raise TypeError(
            f"np.linalg.norm of a tensor is the root of the sum of squares, which ord={ord!r} is "
            "not. Write that norm with np.abs, np.sum and np.max, or pass tensor.numpy()."
        )
    return root(total(np.square(x), axis=axis, keepdims=keepdims))
