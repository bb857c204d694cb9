"""What one thread asks of all modules for a while: a mode, or a report of each call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any

from ...engine.support.mode import no_grad

forced_mode: ContextVar["ForcedMode | None"] = ContextVar("forced_mode", default=None)
call_hook: ContextVar[Callable[[Any, Any], None] | None] = ContextVar("call_hook", default=None)


class ForcedMode:
    """For one block, training mode in a model's modules; or, given None, evaluation mode in all."""

    def __init__(self, training: Any) -> None:
        self.model = training

    @cached_property  # most models never ask for their mode
    def by_id(self) -> dict[int, bool]:
        modules = [] if self.model is None else self.model.named_modules()
        return {id(module): True for _, module in modules}

    def is_training(self, module: object, own_mode: bool) -> bool:
        return self.by_id.get(id(module), own_mode and self.model is not None)

    def __enter__(self) -> None:
        self.token = forced_mode.set(self)

    def __exit__(self, *exception: object) -> None:
        forced_mode.reset(self.token)


@contextmanager
def evaluating() -> Iterator[None]:
    """No graph and no training, in this thread alone."""
    with no_grad(), ForcedMode(training=None):
        yield


@contextmanager
def watching_calls(hook: Callable[[Any, Any], None]) -> Iterator[None]:
    """For one block, call `hook(module, output)` after each module has run."""
    token = call_hook.set(hook)
    try:
        yield
    finally:
        call_hook.reset(token)
