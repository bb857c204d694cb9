"""The optimizers' checks: of their parameters and settings, and of a user's update rule."""

import math
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...engine.gradients.accumulation import check_fresh, first_frame_outside, gradients_in
from ...engine.op import Array
from ...engine.tensor import Tensor, is_parameter
from .state import State


def in_range(name: str, value: float, below: float = math.inf) -> float:
    if not 0 <= value < below:
        raise ValueError(f"{name} must be at least 0 and below {below}, not {value}")
    return float(value)


def checked_parameters(params: Iterable[Tensor]) -> list[Tensor]:
    """Each parameter once, or an error that says why these can't be optimized."""
    listed = [params] if isinstance(params, Tensor) or callable(params) else list(params)
    if not listed:
        raise ValueError("there are no parameters. Pass model.parameters(), or a list of tensors.")
    for position, p in enumerate(listed):
        if isinstance(p, dict):
            raise TypeError("there are no parameter groups. Make an optimizer for each group.")
        if not isinstance(p, Tensor):
            raise TypeError(
                f"parameter {position} is a {type(p).__name__}, not a Tensor. "
                "Pass model.parameters(), or a list of tensors."
            )
        if not is_parameter(p):
            origin = f"the result of {p.op.name}" if p.op else "a constant"
            raise ValueError(
                f"parameter {position} is {origin}, but only a leaf with requires_grad gets a "
                ".grad. Do any arithmetic first, as in Tensor(values * 0.01, requires_grad=True)."
            )
    return list(dict.fromkeys(listed))  # type: ignore[arg-type]


def checked_gradients(params: list[Tensor], states: Mapping[Tensor, State]) -> dict[Tensor, Array]:
    """The gradient of each parameter that has one and isn't frozen."""
    check_fresh(params, states)
    if not (gradients := gradients_in(params)) and any(p.requires_grad for p in params):
        warnings.warn(
            "step() changed nothing, as none of this optimizer's parameters has a gradient. Call "
            "backward() first. If you have built the model again, make the optimizer again too.",
            stacklevel=first_frame_outside(),
        )
    return gradients


def check_update(optimizer: Any, updated: Any, g: Array, state: State) -> None:
    if not isinstance(updated, np.ndarray | Tensor) or updated.shape != (g.size,):
        got = "nothing" if updated is None else f"shape {np.shape(updated)}"
        raise TypeError(
            f"{type(optimizer).__name__}.update() must return the new weights, as an array of "
            f"shape {(g.size,)}, but returned {got}. End it like `return w - self.lr * g`."
        )
    uses_moments = getattr(optimizer, "momentum", True)  # plain SGD has one that it leaves at 0
    if state.t == 0 and uses_moments and g.any() and not all(map(np.any, state.moments)):
        warnings.warn(
            "update() left a moment at 0. Change each one in place: `v *= 0.9` or "
            "`v[:] = 0.9 * v + g`, and not `v = 0.9 * v + g`.",
            stacklevel=first_frame_outside(),
        )
