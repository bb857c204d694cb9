"""`Optimizer`: the loop over the parameters, which leaves each optimizer only its update rule.

This `step` runs for an optimizer that you write. SGD and Adam get the same numbers sooner from
support/flat.py, whose `step` lays all the parameters end to end and calls `update` once.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ..engine.gradients.accumulation import note_step
from ..engine.hints.errors import missing_attribute
from ..engine.op import Array
from ..engine.tensor import Tensor, assign
from .support.checks import check_update, checked_gradients, checked_parameters, in_range
from .support.state import State, load_state, state_of  # a State holds a step count and moments


class Optimizer:
    """Subclass it, set `n_moments`, and write `update`.

    A *moment* is a running value that it keeps for each element of each parameter, such as SGD's
    velocity. The word is Adam's, and PyTorch says *state*. The public attributes that hold numbers,
    such as `lr`, are the hyperparameters. They may be changed between steps, and are saved with it.
    """

    n_moments = 0

    def __init__(self, params: Iterable[Tensor], lr: float) -> None:
        self.params, self.lr = checked_parameters(params), in_range("lr", lr)
        self._states = {p: State.zeros(p, self.n_moments) for p in self.params}

    def update(self, w: Array, g: Array, t: int, *moments: Array) -> Array:
        """Return a parameter's new value at step `t` (1, 2, ...), and update its moments in place.

        Its value `w`, its gradient `g` and each of its moments come as flat vectors.
        """
        raise NotImplementedError(f"{type(self).__name__} needs an update() method")

    def zero_grad(self) -> None:
        """Forget the gradients, so that the next `backward()` starts afresh."""
        for p in self.params:
            p.grad = None

    def step(self) -> None:
        """Update each parameter that has a gradient and isn't frozen. The others stay put."""
        for p, g in checked_gradients(self.params, self._states).items():
            state = self._states[p]
            w = self.update(p.value.flatten(), g.flatten(), state.t + 1, *state.moments)
            check_update(self, w, g, state)
            assign(p, w.reshape(p.shape).astype(p.dtype))
            state.t += 1
            note_step([p], [state])  # using a graph from before this step will now be an error

    def state_dict(self) -> dict[str, Any]:
        """A copy of the hyperparameters, and of each parameter's step count and moments."""
        return state_of(self)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take all of a `state_dict()`, or raise an error and take none of it."""
        load_state(self, state)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """For a name that only PyTorch has, such as `param_groups`, say what to write."""
            return missing_attribute(self, "optimizer", name)
