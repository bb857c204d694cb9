"""Cutting images into windows: the one op that convolution and pooling need.

Images of shape (channels, height, width, batch) give windows of shape
(size, size, channels, windows down, windows across, batch). So `windows[i, j]` holds the pixel at
row i and column j of every window, and that is just a slice of the images.
"""

import numpy as np

from ..op import Array, Op
from ..stand_in import one_call
from .indexing import scattered


@one_call
def cut_windows(x: Array, size: int, stride: int, padding: int) -> Array:
    if padding:
        x = np.pad(x, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    every = np.lib.stride_tricks.sliding_window_view(x, (size, size), axis=(1, 2))
    return every[:, ::stride, ::stride].transpose(4, 5, 0, 1, 2, 3).copy()


def _windows_rule(g: Array, out: Array, x: Array, size: int, stride: int, padding: int) -> Array:
    """for each pixel, the sum of g over the windows that hold it"""
    (channels, height, width, batch), (down, across) = x.shape, g.shape[3:5]
    corners = list(np.ndindex(size, size))
    slices = [
        np.s_[:, i : i + down * stride : stride, j : j + across * stride : stride]
        for i, j in corners
    ]
    shape = channels, height + 2 * padding, width + 2 * padding, batch
    padded = scattered(*(g[i, j] for i, j in corners), indices=tuple(slices), shape=shape)
    return padded[:, padding : padding + height, padding : padding + width]


windows = Op("windows", cut_windows, _windows_rule)
