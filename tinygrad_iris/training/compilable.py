"""Whether `fit` may compile its step, and whether a step that it has compiled still holds.

A replay does just what was traced. So it is used only if no code of the user's would run, and is
traced again if anything but a value has changed.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import nn
from ..engine.dispatch import IMPLEMENTATIONS
from ..engine.ops.activations import ACTIVATIONS
from ..engine.tensor import Tensor
from ..nn.members import Member, is_ours, members
from ..nn.module import FitNotes
from ..optim.descent import SGD, Adam, AdamW
from ..optim.optimizer import groups_of
from . import job
from .compiled import SETTINGS, Compiled
from .evaluation import Measure

# The layers that a replay can stand in for, with the attributes where each keeps tensors or layers.
_LAYERS: dict[type, Sequence[str]] = {
    **dict.fromkeys([nn.Sequential, nn.ReLU, nn.Tanh, nn.Sigmoid, nn.Softmax, nn.Dropout], ()),
    **dict.fromkeys([nn.Linear, nn.LayerNorm, nn.Conv2d], ("weight", "bias")),
    **dict.fromkeys([nn.Standardize, nn.Unstandardize], ("mean", "scale")),
    nn.RNN: ("from_input", "from_state"),
    nn.GRU: ("from_input", "from_state", "gates_from_input", "gates_from_state"),
    **{nn.Flatten: (), nn.MaxPool2d: (), nn.Embedding: ("weight",)},
    nn.SelfAttention: ("query", "key", "value", "output"),
}


def compiled_for(data: Measure, optimizer: Any, earlier: Compiled | None) -> Compiled | None:
    """A compiled step for things as they are now: the `earlier` one if it still fits."""
    found = list(members(data.model))
    if not (job.name_of(data.loss) and _is_our_optimizer(optimizer) and all(map(_is_plain, found))):
        return None
    held = [member.value for member in found]
    trained = {each for each in held if isinstance(each, Tensor) and each.requires_grad}
    if not trained or not trained <= set(optimizer.params):
        return None  # the engine will say what is wrong
    groups = groups_of(optimizer, [p in trained for p in optimizer.params])
    # The settings are inputs, but an update skips some work for one that is 0.
    settings = np.hstack([getattr(optimizer, name, 0) for name in (*SETTINGS, "nesterov")])
    structure = [*map(_structure, held), *map(id, groups), (settings != 0).tolist()]
    if earlier is None or structure != earlier.structure:
        earlier = Compiled(data, optimizer, groups, held, structure)
    earlier.load()
    return earlier


def _is_our_optimizer(optimizer: Any) -> bool:
    if type(optimizer) not in (SGD, Adam, AdamW):
        return False
    return all(map(is_ours, (optimizer.zero_grad, optimizer.step, optimizer.update)))


def _is_plain(member: Member) -> bool:
    """Whether this part of a model is as the library made it, and holds no code of the user's."""
    value = member.value
    if isinstance(value, Tensor):
        return _is_used(member) and not value.op
    if isinstance(value, nn.Module):
        return _is_used(member) and type(value) in _LAYERS and is_ours(value.forward)
    if isinstance(value, np.ufunc):
        return value in IMPLEMENTATIONS
    return isinstance(value, np.floating | FitNotes | list) or any(value is f for f in ACTIVATIONS)


def _is_used(member: Member) -> bool:
    """A weight that was only hung on a layer gets no gradient, and so must get no update."""
    if not member.route:
        return True
    holder, key = member.route[-1]
    return key.isdigit() if type(holder) is nn.Sequential else key in _LAYERS.get(type(holder), ())


def _structure(value: Any) -> Any:
    """All of one part of a model that a trace depends on."""
    if not isinstance(value, nn.Module):
        return id(value), getattr(value, "requires_grad", None)
    numbers = {k: v for k, v in vars(value).items() if isinstance(v, int | float | np.number)}
    return id(value), numbers
