"""When `fit` may replay a compiled step, and when it has to take its steps eagerly.

A replay does just what was traced. So it is used only if no code of the user's would run, and is
traced again if anything but a value has changed.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import nn
from ...compiler.tracer import Untraceable
from ...engine.numpy_api.dispatch import IMPLEMENTATIONS, is_activation
from ...engine.op import Array
from ...engine.support.mode import current_mode
from ...engine.tensor import Tensor
from ...nn.support.walk import is_ours, walk
from ...optim import SGD, Adam, AdamW
from ...optim.support.flat import groups_of
from .. import job
from ..support.preparation import Task
from .programs import SETTINGS, Programs

_NUMBERS = int, float, np.number, tuple  # such as a stride's pair


class Compiled:
    """Takes the steps and the measurements that it can, and leaves the others to its caller."""

    def __init__(self, task: Task, is_on: bool, has_callback: bool) -> None:
        self.task, self.optimizer, self.has_callback = task, task.optimizer, has_callback
        self.is_on = is_on and current_mode().forward_hook is None
        self.programs: Programs | None = None
        self.structure: object = None  # all that the programs depend on
        self.may_have_changed, self.is_behind = True, False

    def catch_up(self) -> None:
        """Compile at the start, and again if a callback has changed more than values."""
        if self.is_on and self.may_have_changed:
            self._compile()
        self.may_have_changed = self.has_callback

    def replay(self, batches: Sequence[Array]) -> bool:
        """Take a step for each batch of indices; or take none, and return False."""
        return bool(self._run(lambda programs: programs.train(batches, self.has_callback)))

    def metrics(self) -> dict[str, float] | None:
        return self._run(Programs.metrics)

    def _run(self, work: Callable[[Programs], Any]) -> Any:
        if not self.programs:
            return None
        if self.is_behind:
            self.programs.load()
        try:
            result = work(self.programs)
        except Untraceable:
            result = self.programs = None
        self.is_behind = not result  # the caller now does that work, on the model itself
        return result

    def _compile(self) -> None:
        """Have programs for things as they are now: the earlier ones, if they still fit."""
        held, optimizer = [member.value for member in walk(self.task.model)], self.optimizer
        trained = {each for each in held if isinstance(each, Tensor) and each.requires_grad}
        are_ours = job.name_of(self.task.loss) and _is_our_optimizer(optimizer)
        are_ours = are_ours and all(map(_is_plain, held))
        if not (are_ours and trained and trained <= set(optimizer.params)):
            self.programs = self.structure = None
            return
        groups = groups_of(optimizer, trained)
        # The settings are inputs, but an update skips some work for one that is 0.
        settings = np.hstack([getattr(optimizer, name, 0) for name in (*SETTINGS, "nesterov")])
        structure = [*map(_structure, held), *groups, (settings != 0).tolist()]
        if structure != self.structure:
            self.programs = Programs(self.task, groups, held)
            self.structure, self.held = structure, held  # no other object can take their ids
        self.is_behind = True


def _is_our_optimizer(optimizer: Any) -> bool:
    if type(optimizer) not in (SGD, Adam, AdamW):
        return False
    return all(map(is_ours, (optimizer.zero_grad, optimizer.step, optimizer.update)))


def _is_plain(part: Any) -> bool:
    """Whether this part of a model is as the library made it, and holds no code of the user's."""
    if isinstance(part, Tensor):
        return not part.op
    if isinstance(part, nn.Module):  # a replay wouldn't update BatchNorm's buffers
        return is_ours(part) and is_ours(part.forward) and not isinstance(part, nn.BatchNorm)
    if isinstance(part, np.ufunc):
        return part in IMPLEMENTATIONS
    return isinstance(part, np.floating | list | tuple) or is_activation(part)


def _structure(part: Any) -> Any:
    """All of one part of a model that a trace depends on."""
    if isinstance(part, Tensor):
        return id(part), part.requires_grad, part.dtype
    attributes = vars(part) if isinstance(part, nn.Module) else {}
    return id(part), {k: v for k, v in attributes.items() if isinstance(v, _NUMBERS)}
