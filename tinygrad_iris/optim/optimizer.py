"""`Optimizer`: all that optimizers share, which leaves each one only its update rule."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..engine.grad_sum import gradient_of
from ..engine.op import Array
from ..engine.tensor import Tensor
from .flat import Group, checked_parameters


def in_range(name: str, value: float, below: float = math.inf) -> float:
    if not 0 <= value < below:
        raise ValueError(f"{name} must be at least 0 and below {below}, not {value}")
    return float(value)


class Optimizer:
    """Subclass it, set `n_moments` to the number of running values per weight, and write `update`.

    Its public attributes that hold numbers, such as `lr`, are its settings. They may be changed
    between steps, and are saved with it.
    """

    n_moments = 0

    def __init__(self, params: Iterable[Tensor], lr: float) -> None:
        self.params, self.lr = checked_parameters(params), in_range("lr", lr)
        self._active = [True] * len(self.params)
        self._regroup([0] * len(self.params), self._zero_moments())

    def update(self, w: Array, g: Array, t: int, *moments: Array) -> Array:
        """Return the new weights at step `t` (1, 2, ...), and update the moments in place.

        It is called for each parameter, whose weights, gradient and moments come as vectors.
        """
        raise NotImplementedError(f"{type(self).__name__} needs an update() method")

    def zero_grad(self) -> None:
        """Forget the gradients, so that the next `backward()` starts afresh."""
        for p in self.params:
            p.grad = None

    def step(self) -> None:
        """Update each parameter that has a gradient and isn't frozen. The others stay put."""
        is_ours = self.update.__module__ == "tinygrad_iris.optim.descent"
        gradients = {p: gradient_of(p) for p in self.params}
        for group in groups_of(self, [g is not None for g in gradients.values()]):
            g = np.concatenate([gradients[p].ravel() for p in group.params])
            if is_ours:
                group.step(g, self.update, group.blocks)
            else:
                group.step(g, self._guarded_update, group.slices)

    def _guarded_update(self, w: Array, g: Array, t: int, *moments: Array) -> Array:
        """A user's rule works on a copy, since a recorded graph may still hold the weights."""
        has_gradient = g.any()
        updated = self.update(w.copy(), g, t, *moments)
        if updated is None or np.shape(updated) != w.shape:
            got = "nothing" if updated is None else f"shape {np.shape(updated)}"
            raise TypeError(
                f"{type(self).__name__}.update() must return the new weights, of shape {w.shape}, "
                f"but returned {got}. End it with a line like `return w - self.lr * g`."
            )
        uses_moments = getattr(self, "momentum", True)  # plain SGD has one that it leaves at 0
        if t == 1 and uses_moments and has_gradient and not all(map(np.any, moments)):
            warnings.warn(
                "update() left a moment at 0. Change each one in place: `v *= 0.9` or "
                "`v[:] = 0.9 * v + g`, and not `v = 0.9 * v + g`.",
                stacklevel=4,
            )
        return updated

    def state_dict(self) -> dict[str, Any]:
        """A copy of the settings, and of each parameter's step count and moments."""
        steps, moments = self._history()
        settings = {
            name: np.asarray(value).tolist()
            for name, value in vars(self).items()
            if not name.startswith("_") and isinstance(value, int | float | tuple | np.number)
        }
        return {
            "kind": type(self).__name__,
            "settings": settings,
            "steps": steps,
            "moments": moments,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take all of a `state_dict()`, or raise an error and take none of it."""
        if state["kind"] != type(self).__name__:
            raise ValueError(
                f"the state is for {state['kind']}, not {type(self).__name__}. Use that."
            )
        saved, own = ([m.shape[1] for m in ms] for ms in (state["moments"], self._zero_moments()))
        if saved != own:
            raise ValueError(
                f"the state is for parameters of sizes {saved}, but this optimizer has {own}. "
                "Give it the same parameters in the same order."
            )
        self._regroup(state["steps"], state["moments"])
        for name, value in state["settings"].items():
            setattr(self, name, tuple(value) if isinstance(value, list) else value)

    def _zero_moments(self) -> list[Array]:
        return [np.zeros((self.n_moments, p.size), p.dtype) for p in self.params]

    def _history(self) -> tuple[list[int], list[Array]]:
        """Each parameter's step count and moments, taken out of its group."""
        places = {p: (g, at) for g in self._groups for p, at in zip(g.params, g.slices)}
        ordered = [places[p] for p in self.params]
        return [g.t for g, _ in ordered], [g.moments[:, at].copy() for g, at in ordered]

    def _regroup(self, steps: list[int], moments: list[Array]) -> None:
        """Join the parameters that one call of `update` can serve. As a rule, that is all."""
        members = defaultdict(list)
        for i, p in enumerate(self.params):
            members[steps[i], p.dtype, self._active[i]].append(i)
        self._groups = [
            Group([self.params[i] for i in group], t, [moments[i] for i in group])
            for (t, _, _), group in members.items()
        ]
        self._active_groups = [g for g, (*_, active) in zip(self._groups, members) if active]

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Copying or pickling turns views into separate arrays, so the groups are built again."""
        vars(self).update(attributes, _active=[True] * len(attributes["params"]))
        self._regroup(*self._history())


def groups_of(optimizer: Optimizer, active: list[bool]) -> list[Group]:
    """The parameters that are marked as `active`, in as few vectors as can be."""
    if active != optimizer._active:
        optimizer._active = active
        optimizer._regroup(*optimizer._history())
    return optimizer._active_groups
