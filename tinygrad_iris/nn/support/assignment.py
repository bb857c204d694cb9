"""Refusing an assignment by which a module would stop training one of its parameters."""

from typing import Any

from ...engine.gradients.graph import leaves_behind
from ...engine.support.mode import current_mode
from ...engine.tensor import Tensor, is_parameter
from .walk import contents, walk


class LostParameter(TypeError):
    """A constant was assigned in a parameter's place."""


def check_assignment(module: Any, name: str, new: object) -> None:
    old = vars(module).get(name)
    if old is None or old is new or current_mode().nested:  # a transform may swap in its variables
        return
    if lost := _replaced(old, new):
        others = [value for key, value in vars(module).items() if key != name]
        kept = {id(m.value) for m in walk([new, others], enters=lambda value: value is not module)}
        # Another name may hold it too, as when `self.h = self.h0` starts a state from a parameter.
        if any(id(parameter) not in kept for parameter in lost):
            raise LostParameter(
                f"{type(module).__name__}.{name} holds a parameter, and this value is not one, so "
                "it would never be trained. To change a parameter's values, write "
                "`parameter.data = values`. To replace it, assign Tensor(values, "
                "requires_grad=True) before you make the optimizer. To stop training it, set its "
                "requires_grad to False; and to remove it, assign None."
            )


def _replaced(old: Any, new: Any) -> list[Tensor]:
    """The parameters in whose places `new` has a constant, or a result of that same parameter."""
    if isinstance(old, list | tuple | dict) and isinstance(new, list | tuple | dict):
        items = dict(contents(new))
        return [p for key, item in contents(old) for p in _replaced(item, items.get(key))]
    if not is_parameter(old) or new is None or is_parameter(new) or callable(new):
        return []
    if isinstance(new, Tensor) and new.node:  # it trains what it came from, as a tied weight does
        return [old] if any(leaf is old for leaf in leaves_behind(new.node).values()) else []
    return [old]
