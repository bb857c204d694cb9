"""`Module`: a function that owns its weights, and can find them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from reprlib import recursive_repr
from typing import Any, NamedTuple, Self

from numpy.typing import ArrayLike

from ..engine.copies import is_dead_end
from ..engine.node import ancestry
from ..engine.op import Array
from ..engine.stand_in import is_stand_in
from ..engine.tensor import Tensor, is_weight
from .describe import RowShape, outline, table
from .members import Owner, is_ours, members
from .state import load_state, state_of

JOBS = "classes", "answers", "values"


class FitNotes(NamedTuple):
    """What `fit` learned of a model's job and its data. None stands for what it didn't."""

    job: str | None = None
    loss: str | None = None  # the name of a library loss
    x_axes: int | None = None  # how many axes a row of x has
    y_axes: int | None = None  # and a row of y
    x_columns: list[str] | None = None  # of a data frame
    y_columns: list[str] | None = None


class Module(Owner):
    """Subclass it and write `forward`. Each leaf that it holds, in whatever way, is a parameter.

    >>> class Scale(tg.nn.Module):
    ...     def __init__(self):
    ...         self.factor = tg.Tensor(2.0, requires_grad=True)
    ...     def forward(self, x):
    ...         return self.factor * x
    >>> Scale().parameters()
    [Tensor(2., requires_grad=True, name='factor')]
    """

    fit_notes = FitNotes()
    _has_run = False

    def forward(self, *args: Any, **options: Any) -> Any:
        """Compute the output. Call the module itself to run this."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward() method")

    def __call__(self, *args: Any, **options: Any) -> Any:
        if not self._has_run:
            vars(self)["_has_run"] = True
        return self.forward(*args, **options)

    # What it holds

    def named_parameters(self) -> dict[str, Tensor]:
        """Each weight once, frozen or not, by its path, such as `0.weight`."""
        found = {m.path: m.value for m in members(self) if is_weight(m.value) and not m.is_repeat}
        for path, p in found.items():  # the path from the outermost module is the longest
            if p.name is None or (isinstance(p.name, _Path) and path.endswith(f".{p.name}")):
                p.name = _Path(path)
        return found

    def parameters(self) -> list[Tensor]:
        """Each weight once, frozen or not, even if several layers share it."""
        return list(self.named_parameters().values())

    def named_modules(self) -> dict[str, "Module"]:
        """This module and each one inside it, by its path."""
        inside = (m for m in members(self) if isinstance(m.value, Module) and not m.is_repeat)
        return {member.path: member.value for member in inside}

    def zero_grad(self) -> None:
        """Forget the gradient of every parameter."""
        for parameter in self.parameters():
            parameter.grad = None

    def requires_grad_(self, tracked: bool = True) -> Self:
        """Freeze the parameters, so that optimizers pass over them, or thaw them again."""
        for parameter in self.parameters():
            parameter.requires_grad = tracked
        return self

    def state_dict(self) -> dict[str, Array]:
        """A copy of the parameters, and of each other array whose name has no leading `_`."""
        return state_of(self)

    def load_state_dict(self, state: Mapping[str, ArrayLike]) -> None:
        """Take all the values from a `state_dict()`, or raise an error and take none."""
        load_state(self, state)

    # Its mode and its job

    @property
    def training(self) -> bool:
        """Whether the module is in training mode, where dropout is on. A new one starts so."""
        forced = _forced_modes.get() or {}
        return forced.get(id(self), forced.get(None, vars(self).get("training", True)))

    @training.setter
    def training(self, training: bool) -> None:
        if forced := _forced_modes.get():  # as in a `forward` that `fit` or `predict` runs
            forced[id(self)] = training
        else:
            vars(self)["training"] = training

    def train(self, training: bool = True) -> Self:
        """Switch training on, here and in each module inside."""
        for module in self.named_modules().values():
            module.training = training
        return self

    def eval(self) -> Self:
        """Switch training off, here and in each module inside."""
        return self.train(False)

    @property
    def job(self) -> str | None:
        """What the model gives: "classes", yes-or-no "answers" or "values". `fit` sets it."""
        return self.fit_notes.job

    @job.setter
    def job(self, job: str | None) -> None:
        if job not in (*JOBS, None):
            raise ValueError(f"a model's job is one of {JOBS}, or None, not {job!r}")
        if job != self.job:  # the loss and the targets were those of the other job
            self.fit_notes = self.fit_notes._replace(job=job, loss=None, y_axes=None)

    # Showing it

    def summary(self) -> str:
        """A table of the layers, with their output shapes and their numbers of parameters."""
        return table(self, self._layers(None))

    def _layers(self, shape: RowShape) -> Iterator[tuple[str, Any, RowShape]]:
        """The name, the layer and the output's shape for each row of the summary."""
        inside = {"": self} if is_ours(self) else self.named_modules()
        for path, module in inside.items():
            if len(inside) == 1 or len(module.named_modules()) == 1:
                yield path, module, module._shape_after(shape if module is self else None)

    def _shape_after(self, shape: RowShape) -> RowShape:
        """The shape of a row of the output, as far as it is known."""
        return None

    @recursive_repr()
    def __repr__(self) -> str:
        return outline(self)

    # Catching the ways in which a module comes to hold what it shouldn't

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in {"__init__", "__post_init__"} & vars(cls).keys():
            setattr(cls, name, _checked_afterwards(vars(cls)[name]))

    def __setattr__(self, name: str, value: object) -> None:
        traced: Any = value.value if isinstance(value, Tensor) else value
        if is_stand_in(traced):  # `gradient_source` leaves a model as it found it
            traced.afterwards(partial(_reset, vars(self), dict(vars(self))))
        super().__setattr__(name, value)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """In a copy or a pickle, a result that `forward` kept is just its value."""
        vars(self).update(attributes)
        for member in members(self):
            if is_dead_end(member.value):
                member.value.node = None


def _checked_afterwards(construct: Callable[..., None]) -> Callable[..., None]:
    @wraps(construct)
    def checked(self: Module, *args: Any, **options: Any) -> None:
        construct(self, *args, **options)
        for member in members(self):
            if not (isinstance(member.value, Tensor) and member.value.op):
                continue
            owner, name = [step for step in member.route if isinstance(step[0], Module)][-1]
            if not _is_from_forward(member.value, owner, is_new=owner is self):
                raise ValueError(
                    f"{type(owner).__name__}.{name} is the result of an op, so it would never "
                    "be trained. A parameter is a leaf: do the arithmetic first, as in "
                    "Tensor(values * 0.01, requires_grad=True)."
                )
        self.named_parameters()  # which gives them their names

    return checked


def _is_from_forward(result: Any, owner: Module, is_new: bool) -> bool:
    """Whether a result that a module holds may be one that it kept when it ran."""
    leaves = {node.keeper() for node in ancestry(result.node) if node.keeper and not node.op}
    has_run = any(module._has_run for module in owner.named_modules().values())
    return has_run and not (is_new and leaves - set(owner.parameters()))


def _reset(attributes: dict[str, Any], earlier: dict[str, Any]) -> None:
    attributes.clear()
    attributes.update(earlier)


class _Path(str):
    """A name that a module gave, and so may change. A name that the user gave is kept."""


# For this thread alone: the mode of some modules by their ids, and under None that of all others.
_forced_modes: ContextVar[dict[int | None, bool] | None] = ContextVar("modes", default=None)


@contextmanager
def training_mode(on_for: Iterable[Module] | None) -> Iterator[None]:
    """For one block, turn training on for some modules; or, given None, off for all of them."""
    token = _forced_modes.set({None: False} if on_for is None else {id(m): True for m in on_for})
    try:
        yield
    finally:
        _forced_modes.reset(token)
