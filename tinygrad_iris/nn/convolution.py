"""Layers for images of shape (batch, height, width, channels).

Both convolution and pooling cut an image into windows. One then multiplies each window by its
filters, and the other takes each window's largest value.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine.ops.shapes import reshape, transpose
from ..engine.ops.windows import windows
from ..engine.tensor import Tensor, as_tensor
from .describe import RowShape
from .module import Module
from .parts import as_input, glorot, sizes, weight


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
    ) -> None:
        self.in_channels, self.out_channels = sizes(
            in_channels=in_channels, out_channels=out_channels
        )
        self.kernel_size, self.stride = sizes(kernel_size=kernel_size, stride=stride)
        (self.padding,) = sizes(padding=padding, least=0)
        self.weight = weight(glorot((kernel_size, kernel_size, in_channels, out_channels)), dtype)
        self.bias = weight(np.zeros(out_channels), dtype)

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_input(x, self.weight)
        _check_images(self, x, self.kernel_size - 2 * self.padding, self.in_channels)
        cut = windows(_swap(x), size=self.kernel_size, stride=self.stride, padding=self.padding)
        filters = self.weight.reshape(-1, self.out_channels)  # a column for each filter
        out = filters.T @ cut.reshape(len(filters), -1) + self.bias[:, None]
        return _swap(out.reshape(self.out_channels, *cut.shape[3:]))

    def _shape_after(self, shape: RowShape) -> RowShape:
        return None, None, self.out_channels


class MaxPool2d(Module):
    """Keep the largest value of each `size` × `size` square, and drop the pixels left over.

    >>> tg.nn.MaxPool2d(2)(np.ones((5, 7, 7, 16))).shape
    (5, 3, 3, 16)
    """

    def __init__(self, size: int) -> None:
        (self.size,) = sizes(size=size)

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_tensor(x)
        _check_images(self, x, self.size)
        cut = windows(_swap(x), size=self.size, stride=self.size, padding=0)
        return _swap(cut.max(axis=(0, 1)))

    def _shape_after(self, shape: RowShape) -> RowShape:
        return None, None, shape[-1] if shape else None


class Flatten(Module):
    """Lay each image, or any other row, out as one vector.

    >>> tg.nn.Flatten()(np.ones((5, 3, 3, 16))).shape
    (5, 144)
    """

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_tensor(x)
        return reshape(x, shape=(len(x), math.prod(x.shape[1:])))


def _swap(images: Tensor) -> Tensor:
    """Trade the batch and the channels, so that inside these layers the batch is the last axis.

    NumPy is quickest along a long last axis, and an image's rows and channels are short.
    """
    return transpose(images, axes=(3, 1, 2, 0))


def _check_images(layer: Module, x: Tensor, least_side: int, channels: int | None = None) -> None:
    if x.ndim != 4 or channels not in (None, x.shape[3]):
        cure = "Add a missing axis with x[..., None] for one channel, or x[None] for one image."
        if x.ndim == 4:
            cure = "If the channels come first, as in PyTorch, pass x.transpose(0, 2, 3, 1)."
        raise ValueError(
            f"{layer!r} needs images of shape (batch, height, width, {channels or 'channels'}), "
            f"with the channels last, not {x.shape}. {cure}"
        )
    if min(x.shape[1:3]) < least_side:
        raise ValueError(
            f"images of shape {x.shape} are too small for {layer!r}: (batch, height, width, "
            f"channels) needs a height and a width of {least_side} or more, and the channels last."
        )
