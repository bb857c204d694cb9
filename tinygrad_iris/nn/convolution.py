"""Layers for images of shape (batch, height, width, channels).

Both convolution and pooling cut an image into windows (im2col). One then multiplies each window by
its filters, and the other takes each window's largest value or its mean.
Each size, stride and padding is a number, or a pair (height, width).
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine.ops.im2col import Size, im2col, pair
from ..engine.ops.shapes import reshape, transpose
from ..engine.tensor import Tensor, as_tensor
from .init import glorot_uniform, new_parameter
from .module import Module
from .support.layer_checks import as_input, check_images, checked_sizes, checked_window


class Conv2d(Module):
    """Slide `out_channels` small filters over each image, with `padding` zeros all around it.

    With `padding="same"`, the output is as high and as wide as the input.

    >>> tg.nn.Conv2d(1, 16, 3)(np.ones((5, 8, 8, 1))).shape
    (5, 6, 6, 16)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        dtype: DTypeLike = np.float64,
        *,
        bias: bool = True,
    ) -> None:
        channels = checked_sizes(in_channels=in_channels, out_channels=out_channels)
        self.in_channels, self.out_channels = channels
        self.kernel_size, self.stride, self.padding = checked_window(kernel_size, stride, padding)
        self.weight = new_parameter(glorot_uniform(pair(self.kernel_size) + channels), dtype)
        self.bias = new_parameter(np.zeros(out_channels), dtype) if bias else None

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_input(x, self.weight)
        check_images(self, x, self.kernel_size, self.in_channels)
        columns = _windows(x, self.kernel_size, self.stride, self.padding)
        filters = self.weight.reshape(-1, self.out_channels)  # a column for each filter
        out = filters.T @ columns.reshape(len(filters), -1)
        if self.bias is not None:
            out = out + self.bias[:, None]
        return _swap_ends(out.reshape(self.out_channels, *columns.shape[3:]))


class _Pooling(Module):
    def __init__(self, size: Size, stride: Size | None = None, padding: Size = 0) -> None:
        stride = size if stride is None else stride
        self.size, self.stride, self.padding = checked_window(size, stride, padding, "size")
        if any(2 * p > side for p, side in zip(pair(self.padding), pair(self.size))):
            raise ValueError(f"the padding can be half of the size {size} at most, not {padding}")

    def _columns(self, x: Any) -> Any:
        check_images(self, x, self.size)
        return _windows(x, self.size, self.stride, self.padding)


class MaxPool2d(_Pooling):
    """Keep each window's largest pixel. The stride is by default the size; leftovers are dropped.

    >>> tg.nn.MaxPool2d(2)(np.ones((5, 7, 7, 16))).shape
    (5, 3, 3, 16)
    """

    def forward(self, x: ArrayLike) -> Tensor:
        columns = self._columns(x := as_tensor(x))
        if self.padding:  # its zeros would beat negative pixels
            is_pixel = self._columns(np.ones((1, *x.shape[1:3], 1)))
            columns = columns + np.where(is_pixel, 0, -np.inf).astype(x.dtype)
        return _swap_ends(columns.max(axis=(0, 1)))


class AvgPool2d(_Pooling):
    """Take each window's mean, in which the padding counts as zeros. Otherwise as `MaxPool2d`."""

    def forward(self, x: ArrayLike) -> Tensor:
        return _swap_ends(self._columns(as_tensor(x)).mean(axis=(0, 1)))


class Flatten(Module):
    """Lay each image, or any other sample, out as one vector.

    >>> tg.nn.Flatten()(np.ones((5, 3, 3, 16))).shape
    (5, 144)
    """

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_tensor(x)
        return reshape(x, shape=(len(x), math.prod(x.shape[1:])))


def _windows(images: Any, size: Size, stride: Size, padding: Size) -> Any:
    return im2col(_swap_ends(images), size=size, stride=stride, padding=padding)


def _swap_ends(images: Tensor) -> Tensor:
    """Swap the batch and the channels, so that inside these layers the batch is the last axis.

    NumPy is quickest along a long last axis, and an image's rows and channels are short.
    """
    return transpose(images, axes=(3, 1, 2, 0))
