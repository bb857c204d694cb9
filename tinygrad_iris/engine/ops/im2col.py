"""im2col, "image to columns": the one op that convolution and pooling need.

It copies each window of an image into a column, so that a convolution is one matrix product.

Images of shape (channels, height, width, batch) give windows of shape
(rows, columns, channels, windows down, windows across, batch). So `windows[i, j]` holds the pixel
at row i and column j of every window, and that is just a slice of the images.
"""

from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from ..gradients.sparse import scatter, scattered
from ..op import Array, Op

Size = int | tuple[int, int]


def pair(size: Any) -> tuple[int, int]:
    """A size as (height, width). One number stands for both."""
    return tuple(size) if isinstance(size, tuple | list) else (size, size)


@lru_cache
def _plan(shape: tuple[int, ...], size: Size, stride: Size, padding: Size) -> tuple[Any, Any, Any]:
    """The padded images' shape, where the images lie in that, and the slice for each `i, j`."""
    (channels, height, width, batch), (top, left) = shape, pair(padding)
    padded = channels, height + 2 * top, width + 2 * left, batch
    inside = np.s_[:, top : top + height, left : left + width]
    sides = zip(padded[1:3], pair(size), pair(stride))
    rows, columns = ([slice(i, n - k + i + 1, step) for i in range(k)] for n, k, step in sides)
    return padded, inside, tuple(product([slice(None)], rows, columns))


def _im2col(x: Array, size: Size, stride: Size, padding: Size) -> Array:
    shape, inside, slices = _plan(x.shape, size, stride, padding)
    padded = scatter(x, indices=(inside,), shape=shape) if padding else x
    cut = np.concatenate([padded[each] for each in slices])
    return cut.reshape((*pair(size), len(x), *cut.shape[1:]))


def _col2im(g: Array, out: Array, x: Array, size: Size, stride: Size, padding: Size) -> Array:
    """for each pixel, the sum of g over the windows that hold it"""
    shape, inside, slices = _plan(x.shape, size, stride, padding)
    pieces = (g[i, j] for i, j in product(*map(range, pair(size))))
    return scattered(*pieces, indices=slices, shape=shape)[inside]


im2col = Op("im2col", _im2col, _col2im)
