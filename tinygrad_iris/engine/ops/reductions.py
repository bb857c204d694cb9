"""Ops that reduce axes. Their rules spread the gradient back over the elements that took part."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..numpy_api.dispatch import implements
from ..op import Array, Op
from ..tensor import Tensor
from .elementwise import nonzero
from .kernels import masked
from .shapes import along

Axis = int | tuple[int, ...] | None


def reduced_axes(x: Array, axis: Axis) -> tuple[int, ...]:
    """Which axes `axis` means. NumPy lets a single number be reduced along axis 0, too."""
    is_all = axis is None or x.ndim == 0
    return tuple(range(x.ndim)) if is_all else normalize_axis_tuple(axis, x.ndim)  # type: ignore[arg-type]


def _count(x: Array, axis: Axis) -> int:
    """How many elements of `x` go into each element of the result."""
    return x.size if axis is None else math.prod([x.shape[i] for i in reduced_axes(x, axis)])


def aligned(reduced: Array, x: Array, axis: Axis) -> Array:
    """Put the reduced axes back, with length 1, so that the result broadcasts against `x`."""
    if reduced.ndim in (0, x.ndim):
        return reduced
    axes = reduced_axes(x, axis)
    return reduced.reshape(tuple(1 if i in axes else n for i, n in enumerate(x.shape)))


def _sum_rule(g: Array, out: Array, x: Array, axis: Axis, keepdims: bool) -> Array:
    """g, for each element"""
    return np.broadcast_to(aligned(g, x, axis), x.shape)


def _mean(x: Array, axis: Axis, keepdims: Any) -> Array:
    return np.add.reduce(x, axis, keepdims=keepdims) / _count(x, axis)


def _mean_rule(g: Array, out: Array, x: Array, axis: Axis, keepdims: bool) -> Array:
    """g / n, for each of n elements"""
    return _sum_rule(g / max(_count(x, axis), 1), out, x, axis, keepdims)


def _extreme_rule(g: Array, out: Array, x: Array, axis: Axis, keepdims: bool) -> Array:
    """g where x == out; ties split it"""
    winners = x == aligned(out, x, axis)
    ties = np.sum(winners, axis=axis, keepdims=True, dtype=x.dtype)
    return masked(aligned(g, x, axis) / ties, winners)


def _prod_rule(g: Array, out: Array, x: Array, axis: Axis, keepdims: bool) -> Array:
    """g * the product of the others"""
    axes = reduced_axes(x, axis)
    front = tuple(range(len(axes)))
    moved = np.moveaxis(x, axes, front)
    others = _others(moved.reshape((_count(x, axis), *moved.shape[len(axes) :])))
    return aligned(g, x, axis) * np.moveaxis(others.reshape(moved.shape), front, axes)


def _others(x: Array) -> Array:
    """For each row, the product of all the other rows. `out / x` would fail at a zero."""
    n = len(x)
    if n <= 1:
        return np.ones_like(x)
    a, b = x[::2], np.concatenate([x[1::2], np.ones_like(x[: n % 2])])
    rest = _others(a * b)  # for each pair of rows, the product of all the other pairs
    return np.stack([rest * b, rest * a], axis=1).reshape((n + n % 2, *x.shape[1:]))[:n]


total = Op("sum", np.add.reduce, _sum_rule)
mean = Op("mean", _mean, _mean_rule)
largest = Op("max", np.maximum.reduce, _extreme_rule)
smallest = Op("min", np.minimum.reduce, _extreme_rule)
product = Op("prod", np.prod, _prod_rule)


def _reduction(op: Op, default_axis: Axis = None) -> Callable[..., Any]:
    return lambda a, axis=default_axis, *, keepdims=False: op(a, axis=axis, keepdims=keepdims)


implements(np.sum)(_reduction(total))
implements(np.mean)(_reduction(mean))
implements(np.prod)(_reduction(product))
implements(np.max, np.amax)(_reduction(largest))
implements(np.min, np.amin)(_reduction(smallest))
implements(np.add.reduce)(_reduction(total, 0))
implements(np.maximum.reduce)(_reduction(largest, 0))
implements(np.minimum.reduce)(_reduction(smallest, 0))

# The square root of a sum of squares. At 0 that has a kink, like abs: its derivative is finite.
root = Op("root", np.sqrt, lambda g, out, x: masked(g, x != 0) / (2 * nonzero(out)))


def _var_rule(g: Array, out: Array, x: Array, axis: Axis, keepdims: bool, ddof: float) -> Array:
    """g * 2 * (x - mean) / n"""
    n = max(_count(x, axis) - ddof, 0)
    return aligned(g, x, axis) * 2 / n * (x - np.mean(x, axis=axis, keepdims=True))


variance = Op("var", np.var, _var_rule)


@implements(np.var)
def _var(a: Tensor, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    return variance(a, axis=axis, keepdims=keepdims, ddof=ddof)


@implements(np.std)
def _std(a: Tensor, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    return root(_var(a, axis, ddof=ddof, keepdims=keepdims))


# Running sums, and their opposite.


def _cumsum_rule(g: Array, out: Array, x: Array, axis: int) -> Array:
    """the sum of g from here on"""
    backwards = along(axis, x.ndim, slice(None, None, -1))
    return np.cumsum(g[backwards], axis)[backwards]


cumsum = Op("cumsum", np.cumsum, _cumsum_rule)


@implements(np.cumsum)
def _cumsum(a: Tensor, axis: int | None = None) -> Any:
    return cumsum(np.ravel(a), axis=0) if axis is None or not a.ndim else cumsum(a, axis=axis)


@implements(np.diff)
def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if n < 0:
        raise ValueError(f"np.diff needs an order n of 0 or more, not {n}")
    if n and not (prepend is None and append is None):
        edge = np.shape(np.empty(np.shape(a), [])[along(axis, np.ndim(a), slice(1))])
        parts = [part for part in (prepend, a, append) if part is not None]
        a = np.concatenate([p if np.ndim(p) else np.broadcast_to(p, edge) for p in parts], axis)
    for _ in range(n):
        a = a[along(axis, a.ndim, slice(1, None))] - a[along(axis, a.ndim, slice(-1))]
    return a


def _progress(g: Array, num: int, endpoint: bool) -> Array:
    """How far each row of a linspace is on the way from its start to its stop."""
    return np.linspace(0, 1, num, endpoint, dtype=g.dtype).reshape(num, *[1] * (g.ndim - 1))


linspace = Op(
    "linspace",
    np.linspace,
    lambda g, out, start, stop, **steps: g * (1 - _progress(g, **steps)),
    lambda g, out, start, stop, **steps: g * _progress(g, **steps),
)


@implements(np.linspace)
def _linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, *, axis: int = 0) -> Any:
    points = linspace(start, stop, num=num, endpoint=endpoint)
    return np.moveaxis(points, 0, axis) if axis else points
