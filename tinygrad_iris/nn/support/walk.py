"""The one walk over all that a module holds, however deeply and in whatever it is kept."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, ValuesView
from contextlib import suppress
from functools import partial
from types import BuiltinFunctionType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

FUNCTIONS = FunctionType, BuiltinFunctionType, MethodType, partial
PLAIN = int, float, complex, str, bytes, range, type(None), np.generic, type, ModuleType
_COLLECTIONS = list, tuple, deque, set, frozenset, ValuesView


class HasAttributes:
    """Something that says for itself what its attributes are. `Module` is one."""

    def _attributes(self) -> Mapping[str, object]:
        return vars(self)


class Member(NamedTuple):
    """Something that was found, and the way to it: each holder, with its key for the next."""

    value: Any
    route: tuple[tuple[Any, Any], ...] = ()
    is_repeat: bool = False  # it was found by another way already

    @property
    def path(self) -> str:
        return ".".join(str(key) for _, key in self.route)

    @property
    def holder(self) -> Any:
        return self.route[-1][0] if self.route else None


def walk(root: object, enters: Callable[[Any], bool] = lambda _: True) -> Iterator[Member]:
    """`root` and everything inside it but plain values, in order. Each thing is entered once."""
    seen: set[int] = set()
    unvisited: list[tuple[Any, Any]] = [(root, ())]
    while unvisited:
        value, route = unvisited.pop()
        yield Member(value, route, id(value) in seen)
        if id(value) not in seen and enters(value):
            unvisited += [
                (item, (*route, (value, key)))
                for key, item in contents(value)
                if not isinstance(item, PLAIN) or isinstance(item, np.floating)
            ][::-1]
        seen.add(id(value))


def contents_by_path(root: object) -> list[tuple[str, Any]]:
    """`root` and everything inside it but plain values, each once and with its path."""
    return [(member.path, member.value) for member in walk(root) if not member.is_repeat]


def contents(value: Any) -> Iterable[tuple[Any, Any]]:
    """What `value` holds directly, by key. An array holds nothing, and nor does a function."""
    if isinstance(value, HasAttributes):
        return value._attributes().items()
    if isinstance(value, dict | MappingProxyType):
        return value.items()
    if isinstance(value, _COLLECTIONS):
        return enumerate(value)
    if isinstance(value, np.ndarray) and value.dtype == object:
        return enumerate(value.flat)
    if hasattr(type(value), "__array__") or isinstance(value, (*FUNCTIONS, *PLAIN)):
        return ()
    if is_ours(value):  # a Dataset or an optimizer is no part of the model that refers to it
        return ()
    attributes = dict(getattr(value, "__dict__", {}))
    for kind in type(value).__mro__:
        for name in np.atleast_1d(vars(kind).get("__slots__", ())).tolist():
            with suppress(AttributeError):  # a slot may be empty
                attributes[name] = getattr(value, name)
    return attributes.items()


def is_ours(value: object) -> bool:
    """Whether this is one of the library's own functions, or an object of one of its classes."""
    source = value if isinstance(value, FUNCTIONS) else type(value)
    return str(getattr(source, "__module__", "")).startswith("tinygrad_iris.")
