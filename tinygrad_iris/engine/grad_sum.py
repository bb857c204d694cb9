"""The running sum behind a tensor's `.grad`, which notices a forgotten `zero_grad`."""

import inspect
import warnings
from typing import Any

import numpy as np

from .arrays import same
from .op import Array


class GradSum:
    """An `earlier` sum plus a `gradient`, which was taken when the tensor held the value `at`.

    Adding gradients at one value is accumulation. Adding them across an update mixes two values,
    which is harmless until someone uses the mix: a GAN's loop makes one, and throws it away.
    """

    __slots__ = ("total", "is_own", "at", "is_mixed", "has_warned")

    def __init__(self, earlier: "GradSum | None", gradient: Array, at: Array) -> None:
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
                stacklevel=_first_frame_outside(),
            )
        return self.total


def _first_frame_outside() -> int:
    """How far up the calls the user's own line is, such as their `optimizer.step()`."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("tinygrad_iris."):
        level, frame = level + 1, frame.f_back
    return level


def gradient_of(weight: Any) -> Array:
    """A weight's `.grad` with no copy, for reading only. None if it has none, or is frozen."""
    return weight._grad.read(weight.name) if weight._grad and weight.node else None
