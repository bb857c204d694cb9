"""Indexing and splitting. The gradient goes back to the elements that were picked."""

import operator
from functools import partial
from types import EllipsisType, NoneType
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..gradients.sparse import Index, SparseGradient
from ..numpy_api.array_protocol import as_row
from ..numpy_api.arrays import refuse_matrix_or_mask
from ..numpy_api.dispatch import implements
from ..op import Array, Op
from ..support.tracing import BaseTracer, is_traced, primitive
from ..tensor import Tensor
from .elementwise import constant
from .shapes import along, as_part


def _pick(x: Array, index: Index) -> Array:
    for part in index:
        if isinstance(part, BaseTracer):  # NumPy wouldn't hand it this call
            return part.record(operator.getitem, (x, index), {})
    return x[index]


def _index_rule(g: Array, out: Array, x: Array, index: Index) -> SparseGradient:
    """g at the index, 0 elsewhere"""
    return SparseGradient(x, [index], [g], g.size)


def _take_rule(g: Array, out: Array, x: Array, indices: Array, axis: int) -> SparseGradient:
    """g at the indices, 0 elsewhere"""
    return _index_rule(g, out, x, along(axis, x.ndim, indices))


index = Op("index", _pick, _index_rule)
take = Op("take", primitive(np.take), _take_rule)


@implements("index")
def _index(x: Tensor, given: Any) -> Tensor:
    return as_part(index(x, index=kept_index(given)), x)


def kept_index(given: Any) -> Index:
    return tuple([_kept(part) for part in (given if isinstance(given, tuple) else (given,))])


def _kept(part: Any) -> Any:
    """One part of an index, in a form that the caller can't change afterwards."""
    if isinstance(part, (int, slice, np.integer, EllipsisType, NoneType)):
        return part
    if is_traced(part):
        return part.alias()
    if isinstance(part, Tensor):
        raise TypeError("a Tensor holds floats, so it can't be an index. Use tensor.astype(int).")
    refuse_matrix_or_mask(part)
    array = np.array(part)
    return array if array.size or array.dtype == bool else array.astype(int)


def _length(x: Tensor, axis: int) -> int:
    return x.shape[normalize_axis_index(axis, x.ndim)]


@implements(np.take)
def _take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    a, axis = (np.ravel(a), 0) if axis is None else (a, axis)
    kept, n = _kept(indices), _length(a, axis)
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"np.take's mode is 'raise', 'wrap' or 'clip', not {mode!r}")
    if mode != "raise":
        kept = kept % n if mode == "wrap" else np.clip(kept, 0, n - 1)
    # To `take`, True is the number 1. To an index it would be a mask.
    return take(a, indices=kept * 1 if np.result_type(kept) == np.bool else kept, axis=axis)


@implements(np.take_along_axis)
def _take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    arr, axis = (np.ravel(arr), 0) if axis is None else (arr, axis)
    indices = _kept(indices)
    if np.ndim(indices) != arr.ndim or indices.dtype.kind not in "iu":
        raise ValueError(
            f"take_along_axis needs integer indices with as many axes as the array's {arr.shape}, "
            f"not {np.result_type(indices)} of shape {np.shape(indices)}"
        )
    index_arrays = list(np.indices(arr.shape, sparse=True) if arr.ndim > 1 else [None])
    index_arrays[axis] = indices
    return index(arr, index=tuple(index_arrays))


@implements(np.array_split)
def _array_split(ary: Tensor, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    cuts = constant(indices_or_sections, "where to split")
    if np.ndim(cuts) == 0:  # equal sections, of which the first few are one longer
        lengths = map(len, np.array_split(np.empty(_length(ary, axis), []), cuts))
        cuts = np.cumsum([*lengths])[:-1]
    bounds = zip([0, *cuts], [*cuts, None])
    return [as_row(ary[along(axis, ary.ndim, slice(start, stop))]) for start, stop in bounds]


@implements(np.split)
def _split(ary: Tensor, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    if np.ndim(indices_or_sections) == 0 and _length(ary, axis) % indices_or_sections:
        raise ValueError(
            f"{_length(ary, axis)} can't be split into {indices_or_sections} equal sections. "
            "np.array_split allows unequal ones."
        )
    return _array_split(ary, indices_or_sections, axis)


implements(np.vsplit)(partial(_split, axis=0))
implements(np.dsplit)(partial(_split, axis=2))


@implements(np.hsplit)
def _hsplit(ary: Tensor, indices_or_sections: Any) -> list[Tensor]:
    return _split(ary, indices_or_sections, 1 if ary.ndim > 1 else 0)
