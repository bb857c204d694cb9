"""Errors that turn one of PyTorch's spellings into ours, by the table in pytorch_spellings.py.

They are put in place at run time, so that a type checker still knows that those names don't exist.
"""

import inspect
import re
from collections.abc import Callable
from functools import cache, partial, wraps
from types import ModuleType
from typing import Any, NoReturn, TypeVar, cast

from .pytorch_spellings import KEYWORDS, SPELLINGS

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def hints_for(owner: str) -> dict[str, str]:
    """By name, the hint for each attribute of one of the table's owners, such as `x` or `nn`."""
    hints = {}
    for theirs, ours in SPELLINGS.items():
        if match := re.match(rf"{owner}\.(\w+)", theirs):
            code, _, note = ours.partition("  # ")
            hints[match[1]] = f"For PyTorch's `{theirs}`, write `{code}`. {note}".strip()
    return hints


def keyword_hint(name: str) -> str | None:
    advice, example = KEYWORDS.get(name, (None, None))
    return advice and f"{advice}, as in `{example}`."


def with_hints(function: Function, hint: str | None = None) -> Function:
    """If a call fails for one of PyTorch's arguments, say what to write in its place."""

    @wraps(function)
    def hinting(*args: Any, **options: Any) -> Any:
        try:
            return function(*args, **options)
        except TypeError as error:
            signature = inspect.signature(function)
            for name in (name for name in options if name not in signature.parameters):
                if (advice := keyword_hint(name)) and advice not in str(error):
                    raise TypeError(f"{name}= is PyTorch's. {advice}") from None
            if hint and not _fits(signature, args, options):
                raise TypeError(f"{error}. {hint}") from None
            raise

    return cast(Function, hinting)


def _fits(signature: inspect.Signature, args: Any, options: Any) -> bool:
    try:
        return bool(signature.bind(*args, **options))
    except TypeError:
        return False


def refuse_attribute(what: str, owner: str, name: str) -> NoReturn:
    raise AttributeError(
        f"{what} has no attribute {name!r}. {hints_for(owner).get(name, '')}".strip()
    )


def install(tensor: type, nn: Any, optim: Any) -> None:
    for owner, module in {"nn": nn, "F": nn.functional, "init": nn.init, "optim": optim}.items():
        _hint_in_module(module, owner)
    methods = [name for name in dir(tensor) if inspect.isfunction(getattr(tensor, name))]
    _hint_in_methods(tensor, "x", ["__init__", *(name for name in methods if name[0] != "_")])
    for name in hints_for("x").keys() - dir(tensor):
        setattr(tensor, name, _Absent(name))
    for owner, kind in {"model": nn.Module, "optimizer": optim.Optimizer}.items():
        _hint_in_methods(kind, owner, ["zero_grad"])
        kind.__getattr__ = _fallback(kind, owner)


class _Absent:
    """An attribute that Tensor lacks. A `__getattr__` would slow down all those that it has."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, tensor: object, kind: type) -> NoReturn:
        refuse_attribute("a Tensor", "x", self.name)


class HidesAbsent(type):
    """Keeps those attributes out of `dir()`, and so out of help and completion."""

    def __dir__(cls) -> list[str]:
        return [name for name in super().__dir__() if hasattr(cls, name)]


def _hint_in_module(module: ModuleType, owner: str) -> None:
    """Hint at the names that a Python module lacks, and at its classes' arguments."""
    vars(module)["__getattr__"] = partial(refuse_attribute, f"module {module.__name__!r}", owner)
    for name in getattr(module, "__all__", ()):
        kind = getattr(module, name)
        if hasattr(kind, "zero_grad") and name != "Module":  # a layer or an optimizer
            construct = (lambda self: None) if kind.__init__ is object.__init__ else kind.__init__
            construct.__qualname__ = f"{name}.__init__"  # as Python's own message names it
            kind.__init__ = with_hints(construct, hints_for(owner).get(name))


def _hint_in_methods(kind: type, owner: str, names: list[str]) -> None:
    for name in names:
        setattr(kind, name, with_hints(getattr(kind, name), hints_for(owner).get(name)))


def _fallback(kind: Any, owner: str) -> Callable[[Any, str], Any]:
    """The `__getattr__` of a class that users subclass."""

    def missing(self: object, name: str) -> Any:
        if name in hints_for(owner) and not hasattr(type(self), name):
            refuse_attribute(f"{type(self).__name__!r} object", owner, name)
        # Python has dropped the real error, such as a slip inside a property. So raise it again.
        return getattr(super(kind, self), "__getattr__", self.__getattribute__)(name)

    return missing
