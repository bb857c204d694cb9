"""The layers' checks of their settings and their inputs."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...engine.numpy_api.arrays import as_array
from ...engine.numpy_api.dispatch import value_of
from ...engine.ops.im2col import Size, pair
from ...engine.support.tracing import holds
from ...engine.tensor import Tensor, wrap


def checked_sizes(least: int = 1, **given: Any) -> tuple[int, ...]:
    for name, size in given.items():
        if not isinstance(size, int | np.integer) or size < least:
            raise ValueError(f"{name} must be a whole number of {least} or more, not {size!r}")
    return tuple(int(size) for size in given.values())


def checked_window(size: Any, stride: Any, padding: Any, name: str = "kernel_size") -> list[Size]:
    """A window's size, stride and padding: each as one number, if its two sides are the same."""
    size, stride = _checked_pair(name, size), _checked_pair("stride", stride)
    if isinstance(padding, str):
        if padding != "same" or stride != 1 or not all(side % 2 for side in pair(size)):
            raise ValueError(
                f"padding={padding!r} can't be used with {name}={size} and stride={stride}. Give "
                'a number or a pair, or "same" with an odd kernel and a stride of 1.'
            )
        padding = [side // 2 for side in pair(size)]
    return [size, stride, _checked_pair("padding", padding, least=0)]


def _checked_pair(name: str, size: Any, least: int = 1) -> Size:
    if len(pair(size)) != 2:
        raise ValueError(f"{name} must be a number or a pair (height, width), not {size!r}")
    height, width = (checked_sizes(least, **{name: side})[0] for side in pair(size))
    return height if height == width else (height, width)


def check_layers(layers: Iterable[object]) -> None:
    for position, layer in enumerate(layers):
        if isinstance(layer, type) or not callable(layer):
            raise TypeError(
                f"layer {position} is {layer!r}, which is not a layer. Make each one with "
                "parentheses, as in ReLU(), and unpack a list with Sequential(*layers)."
            )


def as_input(x: Any, like: Tensor) -> Tensor:
    """`x` as a Tensor. An array takes the dtype of the layer's parameters."""
    return x if isinstance(x, Tensor) else wrap(as_array(x).astype(like.dtype, copy=False))


def checked_input(layer: Any, x: Any, n_features: int) -> Tensor:
    if type(x) is not Tensor or x.shape[-1:] != (n_features,):
        x = as_input(x, layer.weight)
        check_features(layer, x, n_features, layer.weight)
    return x


def check_features(layer: object, x: Tensor, n_features: int, like: Tensor) -> None:
    if x.shape[-1:] != (n_features,):
        raise ValueError(
            f"a {type(layer).__name__} layer of shape {like.shape} can't take an input of shape "
            f"{x.shape}. The input's last axis must hold {n_features} features."
        )


def check_images(layer: Any, x: Tensor, size: Size, channels: int | None = None) -> None:
    if x.ndim != 4 or channels not in (None, x.shape[3]):
        cure = "Add a missing axis with x[..., None] for one channel, or x[None] for one image."
        if x.ndim == 4:
            cure = "If the channels come first, as in PyTorch, pass x.transpose(0, 2, 3, 1)."
        raise ValueError(
            f"{layer!r} needs images of shape (batch, height, width, {channels or 'channels'}), "
            f"with the channels last, not {x.shape}. {cure}"
        )
    height, width = (max(side - 2 * p, 1) for side, p in zip(pair(size), pair(layer.padding)))
    if x.shape[1] < height or x.shape[2] < width:
        raise ValueError(
            f"images of shape {x.shape} are too small for {layer!r}: (batch, height, width, "
            f"channels) needs {height} × {width} pixels or more, and the channels last."
        )


def checked_sequences(layer: object, x: Any, first: Any) -> Tensor:
    """`first` is the `Linear` layer that takes each time step."""
    x = as_input(x, first.weight)
    if x.ndim != 3 or x.shape[2] != first.in_features or not x.shape[1]:
        raise ValueError(
            f"{layer!r} needs an input of shape (batch, time, {first.in_features}), with a step or "
            f"more, not {x.shape}. For one sequence pass x[None], and for one feature x[..., None]."
        )
    return x


def checked_mask(mask: Any, x: Tensor) -> Any:
    given = as_array(value_of(mask))
    demand = f"the mask must be (batch, time), {x.shape[:2]}: True for a token, False for padding"
    if given.shape != x.shape[:2] or not holds(((given == 0) | (given == 1)).all(), demand):
        raise ValueError(f"{demand}. This one is {given.dtype} of shape {given.shape}.")
    return given != 0
