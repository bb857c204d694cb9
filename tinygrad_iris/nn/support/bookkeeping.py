"""The half of `Module` that is no part of its lesson: its mode, its job, and its checks."""

from collections.abc import Callable, Iterable
from functools import partial, wraps
from reprlib import recursive_repr
from typing import TYPE_CHECKING, Any

from ...engine.gradients.graph import leaves_behind
from ...engine.hints.errors import missing_attribute
from ...engine.support.tracing import is_traced
from ...engine.tensor import Tensor
from ...engine.writes.copies import is_dead_end
from .assignment import check_assignment
from .fit_notes import FitNotes, with_job
from .mode import call_hook, forced_mode
from .summary import outline
from .walk import HasAttributes, walk


class Bookkeeping(HasAttributes):
    fit_notes = FitNotes()
    _has_run = False

    @property
    def training(self) -> bool:
        """Whether the module is in training mode, where dropout is on. A new one starts so."""
        own_mode, forced = vars(self).get("training", True), forced_mode.get()
        return forced.is_training(self, own_mode) if forced else own_mode

    @training.setter
    def training(self, training: bool) -> None:
        if forced := forced_mode.get():  # as in a `forward` that `fit` or `predict` runs
            forced.by_id[id(self)] = training
        else:
            vars(self)["training"] = training

    @property
    def job(self) -> str | None:
        """What the model gives: "classes", yes-or-no "answers" or "values". `fit` sets it."""
        return self.fit_notes.job

    @job.setter
    def job(self, job: str | None) -> None:
        self.fit_notes = with_job(self.fit_notes, job)

    @recursive_repr()
    def __repr__(self) -> str:
        return outline(self)

    def _after_forward(self, out: Any) -> None:
        if not self._has_run:
            vars(self)["_has_run"] = True
        if hook := call_hook.get():
            hook(self, out)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in {"__init__", "__post_init__"} & vars(cls).keys():
            setattr(cls, name, _checked_afterwards(vars(cls)[name]))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """A later base class may have the name. If only PyTorch has it, say what to write."""
            return getattr(super(), "__getattr__", partial(missing_attribute, self, "model"))(name)

    def __setattr__(self, name: str, value: object) -> None:
        check_assignment(self, name, value)
        traced: Any = value.value if isinstance(value, Tensor) else value
        if is_traced(traced):  # `gradient_source` leaves a model as it found it
            traced.afterwards(partial(_reset, vars(self), dict(vars(self))))
        super().__setattr__(name, value)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """In a copy or a pickle, a result that `forward` kept is just its value."""
        vars(self).update(attributes)
        for member in walk(self):
            if isinstance(member.value, Tensor) and is_dead_end(member.value):
                member.value.node = None


def _reset(attributes: dict[str, Any], earlier: dict[str, Any]) -> None:
    attributes.clear()
    attributes.update(earlier)


def _checked_afterwards(construct: Callable[..., None]) -> Callable[..., None]:
    @wraps(construct)
    def checked(self: Any, *args: Any, **options: Any) -> None:
        construct(self, *args, **options)
        for member in walk(self):
            if not (isinstance(member.value, Tensor) and member.value.op):
                continue
            owner, name = [step for step in member.route if isinstance(step[0], Bookkeeping)][-1]
            if not _is_from_forward(member.value, owner, is_new=owner is self):
                raise ValueError(
                    f"{type(owner).__name__}.{name} is the result of an op, so it would never "
                    "be trained. A parameter is a leaf: do the arithmetic first, as in "
                    "Tensor(values * 0.01, requires_grad=True)."
                )
        self.named_parameters()  # which gives them their names

    return checked


def _is_from_forward(result: Any, owner: Any, is_new: bool) -> bool:
    """Whether a result that a module holds may be one that it kept when it ran."""
    has_run = any(module._has_run for _, module in owner.named_modules())
    others = {*leaves_behind(result.node).values()} - {*owner.parameters()}
    return has_run and not (is_new and others)


class _Path(str):
    """A name that a module gave, and so may change. A name that the user gave is kept."""


def name_by_path(parameters: Iterable[tuple[str, Tensor]]) -> None:
    for path, p in parameters:  # the path from the outermost module is the longest
        if p.name is None or (isinstance(p.name, _Path) and path.endswith(f".{p.name}")):
            p.name = _Path(path)
