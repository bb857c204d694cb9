"""Finding the tensors, arrays and modules that a module holds, however deeply they are nested."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ..engine.op import Array
from ..engine.tensor import Tensor
from ..engine.tensor import is_weight as is_weight


class Owner:
    """Something whose attributes are searched. `Module` is one."""

    def _attributes(self) -> Mapping[str, object]:
        return vars(self)


def members(
    value: object, path: str = "", seen: set[int] | None = None
) -> Iterator[tuple[str, Any]]:
    """Each module, tensor and array inside `value`, once, with its path."""
    seen = set() if seen is None else seen
    if id(value) in seen:
        return
    if isinstance(value, Owner | Tensor | np.ndarray | np.floating):
        yield path, value
    inside: Iterable[tuple[object, object]] = ()
    if isinstance(value, Owner):
        inside = value._attributes().items()
    elif isinstance(value, dict):
        inside = value.items()
    elif isinstance(value, list | tuple):
        inside = enumerate(value)
    seen.add(id(value))
    for key, item in inside:
        if type(item) not in (int, float, bool, str):
            yield from members(item, f"{path}.{key}" if path else str(key), seen)


def swapped(value: Any, new: Mapping[int, Array], seen: set[int]) -> Any:
    """`value`, with each array inside it that `new` lists by its id replaced."""
    if id(value) in new:
        return new[id(value)][()] if isinstance(value, np.floating) else new[id(value)]
    if isinstance(value, tuple):
        items = [swapped(item, new, seen) for item in value]
        if any(item is not old for item, old in zip(items, value)):
            return getattr(value, "_make", tuple)(items)
    elif isinstance(value, Owner | dict | list) and id(value) not in seen:
        seen.add(id(value))
        holder: Any = vars(value) if isinstance(value, Owner) else value
        for key in range(len(holder)) if isinstance(holder, list) else holder:
            holder[key] = swapped(holder[key], new, seen)
    return value


def is_parameter(member: object) -> bool:
    return isinstance(member, Tensor) and member.requires_grad and member.op is None


def is_buffer(member: object) -> bool:
    if isinstance(member, np.ndarray | np.floating):
        return member.dtype.kind in "biuf"
    return isinstance(member, Tensor) and member.op is None


def is_scratch(path: str) -> bool:
    return path.rpartition(".")[2].startswith("_")
