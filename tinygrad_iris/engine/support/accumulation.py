"""The two ends of `backward()`: its first gradient, and the running sums behind `.grad`."""

import inspect
import warnings
from collections.abc import Iterable
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..node import Node
from ..op import Array
from .arrays import same, shaped_like

_adding = Lock()  # or two threads that add to one `.grad` would lose one of their sums


def start_of_pass(loss: Any, seed: ArrayLike | None) -> tuple[Node, Array]:
    """The node where a backward pass from `loss` starts, and its gradient: 1, unless given."""
    if not loss.node:
        raise RuntimeError(
            "this tensor tracks nothing, so it has no gradient. Compute it, outside no_grad(), "
            "from a leaf made with Tensor(..., requires_grad=True)."
        )
    if seed is not None:
        return loss.node, shaped_like(loss, seed, "the seed")
    if loss.size != 1:
        raise ValueError(
            f"a gradient starts from one number, but this tensor has shape {loss.shape}. "
            "Reduce it with .sum() or .mean(), or pass a seed of that shape."
        )
    return loss.node, loss.dtype.type(1).reshape(loss.shape)


def accumulate(gradients: Iterable[tuple[Node, Array]]) -> None:
    """Add each node's gradient to the `.grad` of the tensor that retains it, if one does."""
    # The pass runs to its end first, so that an error in a rule changes no `.grad`.
    retained = [(node.retained_by(), g) for node, g in gradients if node.retained_by]
    with _adding:
        for tensor, g in retained:
            if tensor is not None and tensor.node:  # not freed or frozen since
                tensor._grad = GradSum(g, tensor.value, tensor._grad)


class GradSum:
    """A `gradient` that was taken when its tensor held the value `at`, plus an `earlier` sum.

    Adding gradients at one value is accumulation. Adding them across an update mixes two values,
    which is harmless until someone uses the mix: a GAN's loop makes one, and throws it away.
    """

    __slots__ = ("total", "is_own", "at", "is_mixed", "has_warned")

    def __init__(self, gradient: Array, at: Array, earlier: "GradSum | None" = None) -> None:
        self.at, self.is_mixed, self.has_warned = at, False, False
        if earlier is not None and earlier.total.any():  # `w.grad[...] = 0` starts afresh too
            gradient = earlier.total + gradient
            self.is_mixed = earlier.is_mixed or not same(earlier.at, at)
            self.has_warned = earlier.has_warned
        self.total: Array = gradient
        self.is_own = False  # two inputs may have got the same array

    def writable(self, name: str | None) -> Array:
        """The sum in an array of its own."""
        if not self.is_own:
            self.total, self.is_own = np.array(self.total), True
        return self.read(name)

    def read(self, name: str | None) -> Array:
        if self.is_mixed and not self.has_warned:
            self.has_warned = True
            warnings.warn(
                f"backward() added to a gradient of {name or 'a parameter'} that an update has "
                "already used. After each update, call zero_grad() or set .grad = None.",
                stacklevel=first_frame_outside(),
            )
        return self.total


def first_frame_outside() -> int:
    """How far up the calls the user's own line is, such as their `optimizer.step()`."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("tinygrad_iris."):
        level, frame = level + 1, frame.f_back
    return level


def gradients_in(params: Iterable[Any]) -> dict[Any, Array]:
    """The `.grad` of each parameter that has one and isn't frozen, with no copy, to read only."""
    return {p: p._grad.read(p.name) for p in params if p._grad and p.node}


def set_gradients(gradients: Iterable[tuple[Any, Array]]) -> None:
    """Set each `.grad` to an array that the library made, which needs no check and no copy."""
    for p, gradient in gradients:
        p._grad = GradSum(gradient, p._value)
