"""`Module`: a function that owns its parameters, and can find them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..engine.arrays import Array, as_array
from ..engine.node import value_of
from ..engine.tensor import Tensor


class Module:
    """Subclass it and write `forward`. Each leaf attribute that requires a gradient is a parameter.

    Attributes are searched through other modules, lists, tuples and dicts.

    >>> class Scale(tg.nn.Module):
    ...     def __init__(self):
    ...         self.factor = tg.Tensor(2.0, requires_grad=True)
    ...     def forward(self, x):
    ...         return self.factor * x
    >>> Scale().parameters()
    [Tensor(2., requires_grad=True, name='factor')]
    """

    training = True

    def forward(self, *args: Any, **options: Any) -> Any:
        """Compute the output. Call the module itself to run this."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward() method")

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.forward(*args, **options)

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if any(_is_parameter(member) for _, member in _members(value, name, {id(self)})):
            self.named_parameters()  # which gives new parameters their names

    def named_parameters(self) -> dict[str, Tensor]:
        """Each parameter once, by its path, such as `0.weight`."""
        parameters = {path: m for path, m in _members(self, "", set()) if _is_parameter(m)}
        for path, p in parameters.items():  # the path from the outermost module is the longest
            if p.name is None or (isinstance(p.name, _Path) and path.endswith(f".{p.name}")):
                p.name = _Path(path)
        return parameters

    def parameters(self) -> list[Tensor]:
        """Each parameter once, even if several layers share it."""
        return list(self.named_parameters().values())

    def named_modules(self) -> dict[str, "Module"]:
        """This module and each one inside it, by its path."""
        return {path: m for path, m in _members(self, "", set()) if isinstance(m, Module)}

    def zero_grad(self) -> None:
        """Forget the gradient of every parameter."""
        for parameter in self.parameters():
            parameter.grad = None

    def train(self, training: bool = True) -> Self:
        """Switch on what only training uses, such as dropout. A new module starts this way."""
        for module in self.named_modules().values():
            module.training = training
        return self

    def eval(self) -> Self:
        """Switch off what only training uses."""
        return self.train(False)

    def state_dict(self) -> dict[str, Array]:
        """A copy of the parameters, and of each other array whose name has no leading `_`."""
        return {path: np.array(value_of(member)) for path, member in self._state().items()}

    def load_state_dict(self, state: Mapping[str, ArrayLike]) -> None:
        """Take all the values from a `state_dict()`, or raise an error and take none."""
        own = self._state()
        if own.keys() != state.keys():
            raise ValueError(
                f"the state is for another model: it lacks {sorted(own.keys() - state.keys())} and "
                f"adds {sorted(state.keys() - own.keys())}. Build the model as it was saved, and "
                "start the name of any scratch attribute with an underscore."
            )
        values = {path: as_array(value_of(state[path])) for path in own}
        for path, value in values.items():
            if value.shape != own[path].shape:
                raise ValueError(
                    f"{path} has shape {value.shape} in the state, but {own[path].shape} in the "
                    "model. Build the model with the sizes that it was saved with."
                )
        for path, member in own.items():
            (member.data if isinstance(member, Tensor) else member)[...] = values[path]

    def _attributes(self) -> Mapping[str, object]:
        return vars(self)

    def _state(self) -> dict[str, Array]:
        return {
            path: member
            for path, member in _members(self, "", set())
            if _is_parameter(member) or (_is_buffer(member) and not _is_scratch(path))
        }

    def _width_after(self, width: int | None) -> int | None:
        """How many features come out when `width` go in; None where that isn't known."""
        return None

    def _layers(self, width: int | None) -> Iterator[tuple[str, Any, int | None]]:
        """The name, the layer and the output width for each row of the summary."""
        for path, module in self.named_modules().items():
            if len(module.named_modules()) == 1:
                yield path, module, module._width_after(width if module is self else None)

    def summary(self) -> str:
        """A table of the layers, with their output shapes and their numbers of parameters."""
        rows = [("Layer", "Output shape", "Parameters")]
        for path, layer, width in self._layers(None):
            kind = getattr(layer, "__name__", type(layer).__name__)
            shape = f"(batch, {width or '?'})"
            rows.append((f"{path} {kind}".strip(), shape, f"{_count(layer):,}"))
        rows.append(("Total", "", f"{_count(self):,}"))
        longest = max(len(name) for name, _, _ in rows)
        return "\n".join(f"{name:{longest}}  {shape:14}  {n:>10}" for name, shape, n in rows)


class _Path(str):
    """A name that a module gave, and so may change. A name that the user gave is kept."""


def _members(value: object, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Each module, tensor and array inside `value`, once, with its path."""
    if id(value) in seen:
        return
    if isinstance(value, Module | Tensor | np.ndarray):
        yield path, value
    inside: Iterable[tuple[object, object]] = ()
    if isinstance(value, Module):
        inside = value._attributes().items()
    elif isinstance(value, dict):
        inside = value.items()
    elif isinstance(value, list | tuple):
        inside = enumerate(value)
    seen.add(id(value))
    for key, item in inside:
        if not isinstance(item, int | float | str):
            yield from _members(item, f"{path}.{key}" if path else str(key), seen)


def _is_parameter(member: object) -> bool:
    return isinstance(member, Tensor) and member.requires_grad and member.op is None


def _is_buffer(member: object) -> bool:
    if isinstance(member, np.ndarray):
        return member.dtype.kind in "biuf" and member.flags.writeable
    return isinstance(member, Tensor) and member.op is None


def _is_scratch(path: str) -> bool:
    return path.rpartition(".")[2].startswith("_")


def _count(layer: object) -> int:
    return sum(p.size for p in layer.parameters()) if isinstance(layer, Module) else 0
