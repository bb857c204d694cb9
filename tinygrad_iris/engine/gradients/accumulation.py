"""The two ends of `backward()`: its first gradient, and the running sums behind `.grad`."""

import inspect
import math
import warnings
from collections.abc import Iterable, Mapping
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..node import Node, counter
from ..numpy_api.arrays import same, shaped_like
from ..op import Array

# The sequence number at which a graph first used a tensor; and whether that backward pass has
# warned, in a list that all its tensors share.
Notes = tuple[float, list[bool]]

adding = Lock()  # or two threads that add to one `.grad` would lose one of their sums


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


def retained(gradients: Iterable[tuple[Node, Array]]) -> list[tuple[Any, Array, Notes]]:
    """Each tensor that retains a gradient, with that gradient and the notes for its `GradSum`.

    The pass runs to its end first, so that an error in a rule changes no `.grad`.
    """
    kept: list[tuple[Any, Array, Notes]] = []
    first_uses: dict[Node, float] = {}
    warned: list[bool] = []
    for node, g in gradients:
        if node.retained_by and (tensor := node.retained_by()) is not None and tensor.node:
            kept.append((tensor, g, (first_uses.get(node, math.inf), warned)))
        for parent in node.parents.values():
            if parent.retained_by:  # the pass runs backwards, so the last use seen is the first
                first_uses[parent] = node.sequence_number
    return kept


def assigned_grad(tensor: Any, gradient: ArrayLike) -> "GradSum":
    earlier, new = tensor._grad, GradSum(tensor, shaped_like(tensor, gradient, ".grad"))
    # Clipping by hand, as in `w.grad = w.grad.clip(-1, 1)`, makes no stale gradient fresh.
    new.is_stale = bool(earlier and earlier.is_stale and earlier.is_own)
    return new


class GradSum:
    """A tensor's `total` gradient. With `notes`, a pass has added to its earlier sum to make it.

    Two things spoil a sum. It is *mixed* if it adds gradients from both sides of an update, and
    *stale* if a graph was recorded before an update and differentiated after it. Either is harmless
    until someone uses the sum: a GAN's loop makes both kinds, and throws them away.
    """

    __slots__ = ("total", "is_own", "at", "first_use", "is_mixed", "is_stale", "warned", "users")

    def __init__(self, tensor: Any, total: Array, notes: Notes | None = None) -> None:
        self.total, self.at = total, tensor.value
        self.is_own = False  # two inputs may have got the same array
        self.first_use, self.warned = notes or (math.inf, [])
        self.is_mixed, self.is_stale = False, self.first_use < tensor._last_step
        self.users: tuple[object, ...] = ()  # the state of each optimizer that has stepped on it
        earlier = tensor._grad
        if notes and earlier and earlier.total.any():  # `w.grad[...] = 0` starts afresh too
            self.is_mixed = earlier.is_mixed or not same(earlier.at, self.at)
            self.is_stale |= earlier.is_stale
            self.warned = earlier.warned if earlier.is_mixed else self.warned

    def writable(self, name: str | None) -> Array:
        """The sum in an array of its own."""
        if not self.is_own:
            self.total, self.is_own = np.array(self.total), True
        return self.read(name)

    def read(self, name: str | None) -> Array:
        if self.is_mixed and not self.warned:
            self.warned.append(True)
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


def check_fresh(params: Iterable[Any], states: Mapping[Any, object]) -> None:
    """Refuse a gradient that is older than its parameter's last step."""
    for p in params:
        if not ((grad := p._grad) and p.node):
            continue
        # This optimizer has used this very sum, unless the user took it out and wrote into it.
        is_used = grad.first_use < p._last_step and states[p] in grad.users and not grad.is_own
        if (grad.is_stale or is_used) and grad.total.any():
            raise RuntimeError(
                f"the gradient of {p.name or 'a parameter'} comes from a graph that was recorded "
                "before its last step, so it is for old values. Before each step(), compute the "
                "loss again and call backward(). If you have built the model again, make the "
                "optimizer again too. If a state is carried from batch to batch, cut it from the "
                "old graph with `state = state.detach()`."
            )


def note_step(params: Iterable[Any], states: Iterable[object]) -> None:
    """Note that the optimizer with these states has updated these parameters now."""
    now = next(counter)
    for p, state in zip(params, states):
        p._last_step = now
        if p._grad and state not in p._grad.users:
            p._grad.users += (state,)


def scale_gradients(params: Iterable[Any], factor: float) -> None:
    """Unlike `p.grad *= factor`, this leaves a sum known for the same one, to `check_fresh`."""
    for grad in (p._grad for p in params):
        grad.total = np.multiply(grad.total, factor, out=grad.total if grad.is_own else None)


def set_gradients(gradients: Iterable[tuple[Any, Array]]) -> None:
    """Set each `.grad` to an array that the library made, which needs no check and no copy."""
    for p, gradient in gradients:
        p._grad = GradSum(p, gradient)
