"""Quicker ways to the NumPy calls that every training step makes.

Each function equals the call in its last line, which is all that a first reading needs. The lines
before that serve plain arrays only. They exist because NumPy is slow to start a call that has to
convert a Python number, mix dtypes, or walk along short rows.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from .arrays import Array, Shape

_FEW, _SMALL, _MEDIUM = 16, 1024, 16_384  # elements; past these, the plain call is as good
_zeros, _ones, _identity = (
    lru_cache(maxsize=32)(make) for make in (np.zeros, np.ones, np.identity)
)


def sum_over(x: Array, axis: int | Shape | None, keepdims: bool = False) -> Array:
    """A product with ones sums all the rows or columns of a matrix at once."""
    if type(x) is np.ndarray and x.ndim == 2 and axis in (0, 1, -1):
        lines = x if axis else x.T
        length = lines.shape[1]
        if length <= _SMALL:  # a longer sum is more exact NumPy's way
            total = lines.dot(_ones(length, x.dtype))
            return (total[:, None] if axis else total[None]) if keepdims else total
    return np.add.reduce(x, axis=axis, keepdims=keepdims)  # type: ignore[call-overload]


def max_along(x: Array, axis: int) -> Array:
    """Many short rows are best turned into a few long ones."""
    if type(x) is np.ndarray and x.ndim == 2 and axis == -1 and x.shape[1] <= _FEW:
        return np.maximum.reduce(x.T.copy())[:, None]
    return np.maximum.reduce(x, axis=axis, keepdims=True)


def positive_part(x: Array) -> Array:
    """An array of zeros is quicker to compare with than the number 0."""
    if type(x) is np.ndarray and x.size <= _MEDIUM:
        return np.maximum(x, _zeros(x.shape, x.dtype))
    return np.maximum(x, 0)


def only_where(mask: Array, g: Array) -> Array:
    """Multiplying is many times faster than choosing, but would turn an infinite g into NaN."""
    if type(g) is np.ndarray and math.isfinite(np.vdot(g, g)):
        return g * mask
    return np.where(mask, g, 0)


def only_where_positive(out: Array, g: Array) -> Array:
    """`out` is never negative, so its sign is the mask, and has the dtype of g already."""
    if type(g) is np.ndarray and g.size <= _SMALL:
        return only_where(np.sign(out), g)
    return only_where(out > 0, g)


def add_at(total: Array, index: tuple[Any, ...], piece: Array) -> None:
    """Adding to whole rows, as an embedding's gradient does, is slower than adding to elements."""
    if len(index) == 1 and total.ndim == 2 and piece.size > _SMALL:
        elements = index[0].astype(int)[..., None] * total.shape[1] + np.arange(total.shape[1])
        total, index, piece = total.reshape(-1), (elements.ravel(),), piece.ravel()
    np.add.at(total, index, piece)


def one_hot(labels: Array, n_classes: int, dtype: np.dtype[Any]) -> Array:
    """Valid class numbers can pick their rows out of an identity matrix."""
    if type(labels) is np.ndarray and labels.dtype.kind == "i" and n_classes <= _FEW:
        return _identity(n_classes, dtype).take(labels, 0)
    return (labels[..., None] == np.arange(n_classes)).astype(dtype)
