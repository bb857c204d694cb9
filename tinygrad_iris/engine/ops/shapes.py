"""Ops that reshape, reorder and join arrays. Their rules move the gradient back the same way."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..numpy_api.arrays import as_array
from ..numpy_api.dispatch import implements, value_of
from ..op import Array, Op
from ..tensor import Tensor
from .elementwise import astype
from .variadic import Variadic


def _transpose_rule(g: Array, out: Array, x: Array, axes: tuple[int, ...]) -> Array:
    """g, transposed back"""
    return g.transpose(tuple(map(axes.index, range(len(axes)))))


def _concatenate_rule(g: Array, out: Array, *parts: Array, axis: int) -> list[Array]:
    """its own slice of g"""
    edges = accumulate((part.shape[axis] for part in parts), initial=0)
    return [g[along(axis, g.ndim, slice(start, stop))] for start, stop in pairwise(edges)]


def _stack_rule(g: Array, out: Array, *parts: Array, axis: int) -> list[Array]:
    """its own slice of g"""
    return [g[along(axis, g.ndim, position)] for position in range(len(parts))]


reshape = Op(
    "reshape", lambda x, shape: x.reshape(shape), lambda g, _, x, shape: g.reshape(x.shape)
)
transpose = Op("transpose", lambda x, axes: x.transpose(axes), _transpose_rule)
broadcast_to = Op("broadcast_to", np.broadcast_to, lambda g, out, x, shape: g)
concatenate = Variadic("concatenate", lambda *xs, axis: np.concatenate(xs, axis), _concatenate_rule)
stack = Variadic("stack", lambda *xs, axis: np.stack(xs, axis), _stack_rule)


def along(axis: int, ndim: int, part: Any) -> tuple[Any, ...]:
    """The index that applies `part` to one axis: `along(2, 3, 0)` is `[:, :, 0]`."""
    return (*[slice(None)] * np.lib.array_utils.normalize_axis_index(axis, ndim), part)


def as_part(result: Tensor, of: Tensor) -> Tensor:
    """Mark a result that NumPy would have made a view. See writes/origin.py."""
    result._origin = of._origin.of_part()
    return result


@implements(np.reshape)
def _reshape(a: Tensor, shape: Any) -> Tensor:
    return as_part(reshape(a, shape=shape), a)


# Many functions only find a new shape, or a new order of the axes. NumPy can work that out for us.


def _reshaping(function: Callable[..., Array], a: Any, *args: Any, **options: Any) -> Any:
    if not isinstance(a, Tensor):
        return function(a, *args, **options)
    return _reshape(a, function(np.empty(a.shape, []), *args, **options).shape)  # it has no bytes


def _reordering(function: Callable[..., Array], a: Tensor, *args: Any, **options: Any) -> Tensor:
    numbered = np.empty(range(a.ndim))  # axis i has length i
    return as_part(transpose(a, axes=function(numbered, *args, **options).shape), a)


def _each(function: Callable[..., Array], *arrays: Any) -> Any:
    results = tuple(_reshaping(function, array) for array in arrays)
    return results if len(results) > 1 else results[0]


implements(np.ravel)(lambda a: _reshape(a, -1))
_function: Any
for _function in np.squeeze, np.expand_dims:
    implements(_function)(partial(_reshaping, _function))
for _function in np.atleast_1d, np.atleast_2d, np.atleast_3d:
    implements(_function)(partial(_each, _function))
for _function in np.transpose, np.swapaxes, np.moveaxis, np.rollaxis:
    implements(_function)(partial(_reordering, _function))


@implements(np.broadcast_to)
def _broadcast_to(array: Tensor, shape: Any) -> Tensor:
    return as_part(broadcast_to(array, shape=shape), array)


@implements(np.full_like)
def _full_like(a: Tensor, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    if not isinstance(fill_value, Tensor) or np.dtype(dtype).kind != "f":
        return np.full_like(a.value, as_array(value_of(fill_value)), dtype, shape=shape)
    filling = astype(fill_value, dtype=np.dtype(dtype or a.dtype))
    return broadcast_to(filling, shape=a.shape if shape is None else shape)


@implements(np.stack)
def _stack(arrays: Sequence[Any], axis: int = 0) -> Any:
    return stack(*arrays, axis=axis)


@implements(np.concatenate)
def _concatenate(arrays: Sequence[Any], axis: int | None = 0) -> Any:
    if axis is None:
        return concatenate(*map(np.ravel, arrays), axis=0)
    return concatenate(*arrays, axis=axis)


@implements(np.append)
def _append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return _concatenate([arr, values], axis)


@implements(np.vstack)
def _vstack(tup: Sequence[Any]) -> Any:
    return concatenate(*map(np.atleast_2d, tup), axis=0)


@implements(np.hstack)
def _hstack(tup: Sequence[Any]) -> Any:
    parts = [np.atleast_1d(part) for part in tup]
    return concatenate(*parts, axis=0 if parts[0].ndim == 1 else 1)


@implements(np.column_stack)
def _column_stack(tup: Sequence[Any]) -> Any:
    return concatenate(*(np.reshape(a, (-1, 1)) if np.ndim(a) < 2 else a for a in tup), axis=1)
