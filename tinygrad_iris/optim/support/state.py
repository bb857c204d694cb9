"""What an optimizer remembers of each parameter, and how that is copied out and back in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine.op import Array
from ...engine.tensor import Tensor


@dataclass(eq=False, slots=True)
class State:
    t: int  # how many steps the parameter has taken
    moments: Array  # a row for each moment, and a column for each element

    @classmethod
    def zeros(cls, p: Tensor, n_moments: int) -> "State":
        return cls(0, np.zeros((n_moments, p.size), p.dtype))


def state_of(optimizer: Any) -> dict[str, Any]:
    states = [optimizer._states[p] for p in optimizer.params]
    settings = {
        name: np.asarray(value).tolist()
        for name, value in vars(optimizer).items()
        if not name.startswith("_") and isinstance(value, int | float | tuple | np.number)
    }
    steps, moments = [state.t for state in states], [state.moments.copy() for state in states]
    kind = type(optimizer).__name__
    return {"kind": kind, "settings": settings, "steps": steps, "moments": moments}


def load_state(optimizer: Any, state: Mapping[str, Any]) -> None:
    kind = type(optimizer).__name__
    if state["kind"] != kind:
        raise ValueError(f"the state is for {state['kind']}, not {kind}. Use that.")
    saved, own = [m.shape[1] for m in state["moments"]], [p.size for p in optimizer.params]
    if saved != own:
        raise ValueError(
            f"the state is for parameters of sizes {saved}, but this optimizer has {own}. "
            "Give it the same parameters in the same order."
        )
    for p, t, moments in zip(optimizer.params, state["steps"], state["moments"]):
        optimizer._states[p].t, optimizer._states[p].moments = t, moments.astype(p.dtype)
    vars(optimizer).pop("standardized_targets", None)  # it is among the settings only if true
    for name, value in state["settings"].items():
        setattr(optimizer, name, tuple(value) if isinstance(value, list) else value)


def choose_units(optimizer: Any, can_standardize: bool) -> bool:
    """Whether `fit` takes this optimizer's gradients in the standardized units of the targets.

    Moments from the other units would stall it, so it keeps to the units that it started in.
    """
    if not hasattr(optimizer, "_states"):  # not an Optimizer, but an object that acts as one
        return can_standardize
    if not any(state.t for state in optimizer._states.values()):
        vars(optimizer).pop("standardized_targets", None)
        if can_standardize:
            optimizer.standardized_targets = True
    return can_standardize and hasattr(optimizer, "standardized_targets")
