"""im2col, "image to columns": the one op that convolution and pooling need.

It copies each window of an image into a column, so that a convolution is one matrix product.

Images of shape (channels, height, width, batch) give windows of shape
(size, size, channels, windows down, windows across, batch). So `windows[i, j]` holds the pixel at
row i and column j of every window, and that is just a slice of the images.
"""

from itertools import product
from typing import Any

import numpy as np

from ..gradients.sparse import scatter, scattered
from ..op import Array, Op


def _plan(x: Array, size: int, stride: int, padding: int) -> tuple[Any, Any, Any]:
    """The padded images' shape, where the images lie in that, and the slice for each `i, j`."""
    channels, height, width, batch = x.shape
    shape = channels, height + 2 * padding, width + 2 * padding, batch
    inside = np.s_[:, padding : padding + height, padding : padding + width]
    rows, columns = ([slice(i, n - size + i + 1, stride) for i in range(size)] for n in shape[1:3])
    return shape, inside, tuple(product([slice(None)], rows, columns))


def _im2col(x: Array, size: int, stride: int, padding: int) -> Array:
    shape, inside, slices = _plan(x, size, stride, padding)
    padded = scatter(x, indices=(inside,), shape=shape) if padding else x
    cut = np.concatenate([padded[each] for each in slices])
    return cut.reshape((size, size, len(x), *cut.shape[1:]))


def _col2im(g: Array, out: Array, x: Array, size: int, stride: int, padding: int) -> Array:
    """for each pixel, the sum of g over the windows that hold it"""
    shape, inside, slices = _plan(x, size, stride, padding)
    pieces = (g[i, j] for i in range(size) for j in range(size))
    return scattered(*pieces, indices=slices, shape=shape)[inside]


im2col = Op("im2col", _im2col, _col2im)
