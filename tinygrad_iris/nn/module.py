"""`Module`: a function that owns its parameters, and can find them."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..engine.arrays import as_array
from ..engine.dispatch import value_of
from ..engine.op import Array
from ..engine.tensor import Tensor
from .members import Owner, is_buffer, is_parameter, is_scratch, is_weight, members, swapped


class Module(Owner):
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
        tensors = [m for _, m in members(value, name, {id(self)}) if isinstance(m, Tensor)]
        # In forward(), keeping a result is fine. In __init__, it is a parameter gone wrong.
        if any(tensor.op for tensor in tensors) and sys._getframe(1).f_code.co_name == "__init__":
            raise ValueError(
                f"{name} is the result of an op, so it would never be trained. A parameter is a "
                "leaf: do the arithmetic first, as in Tensor(values * 0.01, requires_grad=True)."
            )
        super().__setattr__(name, value)
        if any(map(is_parameter, tensors)):
            self.named_parameters()  # which gives new parameters their names

    def named_parameters(self) -> dict[str, Tensor]:
        """Each parameter once, by its path, such as `0.weight`."""
        parameters = {path: m for path, m in members(self) if is_parameter(m)}
        for path, p in parameters.items():  # the path from the outermost module is the longest
            if p.name is None or (isinstance(p.name, _Path) and path.endswith(f".{p.name}")):
                p.name = _Path(path)
        return parameters

    def parameters(self) -> list[Tensor]:
        """Each parameter once, even if several layers share it."""
        return list(self.named_parameters().values())

    def named_modules(self) -> dict[str, "Module"]:
        """This module and each one inside it, by its path."""
        return {path: m for path, m in members(self) if isinstance(m, Module)}

    def zero_grad(self) -> None:
        """Forget the gradient of every parameter."""
        for parameter in self.parameters():
            parameter.grad = None

    def requires_grad_(self, tracked: bool = True) -> Self:
        """Freeze the parameters, which takes them out of `parameters()`, or thaw them again."""
        for _, member in members(self):
            if is_weight(member):
                member.requires_grad = tracked
        return self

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
        arrays = {}
        for path, member in own.items():
            value = values[path]
            if isinstance(member, Tensor):
                member.data = value
            else:  # the array may be the caller's own, so it is replaced and not written to
                arrays[id(member)] = (
                    value.astype(member.dtype) if member.dtype.kind == "f" else value
                )
        swapped(self, arrays, set())

    def _state(self) -> dict[str, Array]:
        return {
            path: member
            for path, member in members(self)
            if is_weight(member) or (is_buffer(member) and not is_scratch(path))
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


def _count(layer: object) -> int:
    return sum(member.size for _, member in members(layer) if is_weight(member))
