"""The layers' checks of their settings and their inputs."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...engine.numpy_api.arrays import as_array
from ...engine.numpy_api.dispatch import value_of
from ...engine.support.tracing import holds
from ...engine.tensor import Tensor, wrap


def checked_sizes(least: int = 1, **given: Any) -> tuple[int, ...]:
    for name, size in given.items():
        if not isinstance(size, int | np.integer) or size < least:
            raise ValueError(f"{name} must be a whole number of {least} or more, not {size!r}")
    return tuple(int(size) for size in given.values())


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


def check_images(layer: object, x: Tensor, least_side: int, channels: int | None = None) -> None:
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
    demand = (
        f"the mask must be (batch, time), {x.shape[:2]}, True for a token and False for padding"
    )
    if given.shape != x.shape[:2] or not holds(((given == 0) | (given == 1)).all(), demand):
        raise ValueError(f"{demand}. This one is {given.dtype} of shape {given.shape}.")
    return given != 0
