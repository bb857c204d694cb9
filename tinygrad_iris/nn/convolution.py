"""Layers for images of shape (batch, height, width, channels).

Both convolution and pooling cut an image into windows (im2col). One then multiplies each window by
its filters, and the other takes each window's largest value.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine.ops.im2col import im2col
from ..engine.ops.shapes import reshape, transpose
from ..engine.tensor import Tensor, as_tensor
from .init import glorot_uniform, new_parameter
from .module import Module
from .support.layer_checks import as_input, check_images, checked_sizes


class Conv2d(Module):
    """Slide `out_channels` small filters over each image, with `padding` zeros all around it.

    >>> tg.nn.Conv2d(1, 16, 3)(np.ones((5, 8, 8, 1))).shape
    (5, 6, 6, 16)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        padding: int = 0,
        dtype: DTypeLike = np.float64,
        *,
        bias: bool = True,
    ) -> None:
        self.in_channels, self.out_channels = checked_sizes(
            in_channels=in_channels, out_channels=out_channels
        )
        self.kernel_size, self.stride = checked_sizes(kernel_size=kernel_size, stride=stride)
        (self.padding,) = checked_sizes(padding=padding, least=0)
        self.weight = new_parameter(
            glorot_uniform((kernel_size, kernel_size, in_channels, out_channels)), dtype
        )
        self.bias = new_parameter(np.zeros(out_channels), dtype) if bias else None

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_input(x, self.weight)
        check_images(self, x, self.kernel_size - 2 * self.padding, self.in_channels)
        columns = im2col(
            _swap_ends(x), size=self.kernel_size, stride=self.stride, padding=self.padding
        )
        filters = self.weight.reshape(-1, self.out_channels)  # a column for each filter
        out = filters.T @ columns.reshape(len(filters), -1)
        if self.bias is not None:
            out = out + self.bias[:, None]
        return _swap_ends(out.reshape(self.out_channels, *columns.shape[3:]))


class MaxPool2d(Module):
    """Keep the largest value of each `size` × `size` square, and drop the pixels left over.

    >>> tg.nn.MaxPool2d(2)(np.ones((5, 7, 7, 16))).shape
    (5, 3, 3, 16)
    """

    def __init__(self, size: int) -> None:
        (self.size,) = checked_sizes(size=size)

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_tensor(x)
        check_images(self, x, self.size)
        columns = im2col(_swap_ends(x), size=self.size, stride=self.size, padding=0)
        return _swap_ends(columns.max(axis=(0, 1)))


class Flatten(Module):
    """Lay each image, or any other sample, out as one vector.

    >>> tg.nn.Flatten()(np.ones((5, 3, 3, 16))).shape
    (5, 144)
    """

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_tensor(x)
        return reshape(x, shape=(len(x), math.prod(x.shape[1:])))


def _swap_ends(images: Tensor) -> Tensor:
    """Swap the batch and the channels, so that inside these layers the batch is the last axis.

    NumPy is quickest along a long last axis, and an image's rows and channels are short.
    """
    return transpose(images, axes=(3, 1, 2, 0))
