"""Ops that move elements about. Their rules move the gradient back the same way."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from types import EllipsisType, NoneType
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..arrays import Array, StandIn
from ..dispatch import implements
from ..op import Op, primitive
from ..patches import Patches, scatter
from ..tensor import Tensor
from .activations import logits_of, sigmoid_op, with_note

_IMMUTABLE_INDICES = (int, np.integer, slice, EllipsisType, NoneType, StandIn)


def _concatenate_rule(g: Array, out: Array, *parts: Array, axis: int) -> list[Array]:
    """its own slice of g"""
    edges = accumulate((part.shape[axis] for part in parts), initial=0)
    before = (slice(None),) * (axis % g.ndim)
    return [g[(*before, slice(start, stop))] for start, stop in pairwise(edges)]


def _stack_rule(g: Array, out: Array, *parts: Array, axis: int) -> list[Array]:
    """its own slice of g"""
    before = (slice(None),) * (axis % g.ndim)
    return [g[(*before, position)] for position in range(len(parts))]


def _index_rule(g: Array, out: Array, x: Array, index: Any) -> Patches:
    """g at the index, 0 elsewhere"""
    return Patches(x, index, g)


def _transpose_rule(g: Array, out: Array, x: Array, axes: tuple[int, ...]) -> Array:
    """g, transposed back"""
    return g.transpose(tuple(map(axes.index, range(len(axes)))))


reshape = primitive(
    np.reshape,
    lambda g, out, x, shape: g.reshape(x.shape),
    forward=lambda x, shape: x.reshape(shape),
)
transpose = primitive(np.transpose, _transpose_rule, forward=lambda x, axes: x.transpose(axes))
broadcast_to = primitive(np.broadcast_to, lambda g, out, x, shape: g)
concatenate = primitive(
    np.concatenate,
    _concatenate_rule,
    forward=lambda *parts, axis: np.concatenate(parts, axis),
    variadic=True,
)
stack = primitive(
    np.stack, _stack_rule, forward=lambda *parts, axis: np.stack(parts, axis), variadic=True
)
# Indexing and scattering are each other's derivative.
index = primitive("index", _index_rule, forward=lambda x, index: x[index])
scattered = primitive(
    scatter, lambda g, out, *pieces, indices, shape: [g[at] for at in indices], variadic=True
)


def _moved(op: Op, x: Tensor, **options: Any) -> Tensor:
    """`op(x)`. Probabilities that are only rearranged go on remembering their logits."""
    moved, note = op(x, **options), x._logits
    moved._is_part = True
    if note and (note.op is sigmoid_op or _keeps_rows(x, moved, options)):
        logits = logits_of(note.op, x)
        if logits is not None:
            with_note(note.op, op(logits, **options), moved)
    return moved


def _keeps_rows(x: Tensor, moved: Tensor, options: dict[str, Any]) -> bool:
    """Whether each row of the result is a whole row of `x`, and so still one softmax."""
    if "axes" in options:
        return bool(options["axes"][-1] == x.ndim - 1)
    parts = [part for part in options.get("index", ()) if part is not None]
    if parts and isinstance(parts[-1], slice) and parts[-1] == slice(None):
        parts.pop()
    # At most this many axes are indexed. A mask takes as many as it has.
    indexed = sum(x.ndim if part is ... else max(np.ndim(part), 1) for part in parts)
    return bool(indexed < x.ndim and moved.shape[-1:] == x.shape[-1:])


@implements("index")
def _index(x: Tensor, given: Any) -> Tensor:
    parts = given if isinstance(given, tuple) else (given,)
    return _moved(index, x, index=tuple([_kept(part) for part in parts]))


def _kept(part: Any) -> Any:
    """One part of an index, in a form that the caller can't change afterwards."""
    if isinstance(part, _IMMUTABLE_INDICES):
        return part
    if isinstance(part, Tensor):
        raise TypeError("a Tensor holds floats, so it can't be an index. Use tensor.astype(int).")
    array = np.array(part)
    return array if array.size or array.dtype == bool else array.astype(int)


@implements(scatter)
def _scatter(*pieces: Any, indices: Any, shape: Any) -> Tensor:
    return scattered(*pieces, indices=indices, shape=shape)


@implements(np.reshape)
def _reshape(a: Tensor, shape: Any) -> Tensor:
    return _moved(reshape, a, shape=shape)


@implements(np.ravel)
def _ravel(a: Tensor) -> Tensor:
    return _moved(reshape, a, shape=-1)


@implements(np.squeeze)
def _squeeze(a: Tensor, axis: Any = None) -> Tensor:
    return _moved(reshape, a, shape=np.squeeze(a._value, axis).shape)


@implements(np.expand_dims)
def _expand_dims(a: Tensor, axis: Any) -> Tensor:
    return _moved(reshape, a, shape=np.expand_dims(a._value, axis).shape)


@implements(np.transpose)
def _transpose(a: Tensor, axes: Sequence[int] | None = None) -> Tensor:
    order = range(a.ndim)[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)
    return _moved(transpose, a, axes=tuple(order))


@implements(np.swapaxes)
def _swapaxes(a: Tensor, axis1: int, axis2: int) -> Tensor:
    first, second = normalize_axis_index(axis1, a.ndim), normalize_axis_index(axis2, a.ndim)
    axes = list(range(a.ndim))
    axes[first], axes[second] = second, first
    return _moved(transpose, a, axes=tuple(axes))


@implements(np.broadcast_to)
def _broadcast_to(array: Tensor, shape: Any) -> Tensor:
    return broadcast_to(array, shape=shape)


@implements(np.concatenate)
def _concatenate(arrays: Sequence[Any], axis: int | None = 0) -> Tensor:
    if axis is None:
        return concatenate(*map(np.ravel, arrays), axis=0)
    return concatenate(*arrays, axis=axis)


@implements(np.stack)
def _stack(arrays: Sequence[Any], axis: int = 0) -> Tensor:
    return stack(*arrays, axis=axis)
