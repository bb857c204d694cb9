"""What the engine is doing right now. Each thread and each async task has its own mode."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, slots=True)
class Mode:
    recording: bool = True
    nested: bool = False  # inside a function that `grad` or another transform is calling
    # The tools in introspect/ watch the real passes through these two hooks.
    after_op: Callable[..., None] | None = None
    after_rule: Callable[..., None] | None = None


_DEFAULT = Mode()
_mode = ContextVar("mode", default=_DEFAULT)
current_mode = _mode.get


@contextmanager
def using(**changes: Any) -> Iterator[None]:
    """Change the mode for one block, and bring the earlier one back however the block ends."""
    token = _mode.set(replace(current_mode(), **changes))
    try:
        yield
    finally:
        _mode.reset(token)


@contextmanager
def no_grad() -> Iterator[None]:
    """Compute without recording a graph, in a `with` block or under `@no_grad()`.

    >>> x = tg.Tensor(2.0, requires_grad=True)
    >>> with tg.no_grad():
    ...     print((x * x).requires_grad)
    False
    """
    with using(recording=False):
        yield
