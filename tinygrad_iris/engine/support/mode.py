"""What the engine is doing right now. Each thread and each async task has its own mode."""

import inspect
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, Token, copy_context
from functools import wraps
from typing import Any, NamedTuple


class Mode(NamedTuple):
    recording: bool = True
    nested: bool = False  # inside a function that `grad` or another transform is calling
    # Tools watch the real passes through these two hooks, which get a Node and a Step.
    forward_hook: Callable[..., None] | None = None
    backward_hook: Callable[..., None] | None = None


_DEFAULT = Mode()
_mode = ContextVar("mode", default=_DEFAULT)
current_mode = _mode.get


@contextmanager
def using(**changes: Any) -> Iterator[None]:
    """Change the mode for one block, and bring the earlier one back however the block ends."""
    token = _mode.set(current_mode()._replace(**changes))
    try:
        yield
    finally:
        _mode.reset(token)


class no_grad:
    """Compute without recording a graph, in a `with` block or under `@no_grad()`.

    >>> x = tg.Tensor(2.0, requires_grad=True)
    >>> with tg.no_grad():
    ...     print((x * x).requires_grad)
    False
    """

    def __init__(self) -> None:
        self.tokens: list[Token[Mode]] = []

    def __enter__(self) -> None:
        self.tokens.append(_mode.set(current_mode()._replace(recording=False)))

    def __exit__(self, *exception: object) -> None:
        _mode.reset(self.tokens.pop())

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def plain(*args: Any, **options: Any) -> Any:
            with no_grad():
                return function(*args, **options)

        def generator(*args: Any, **options: Any) -> Any:  # its body runs after the call returns
            return (yield from _unrecorded(function(*args, **options)))

        if inspect.isasyncgenfunction(function) or inspect.iscoroutinefunction(function):
            raise TypeError(
                f"@no_grad() can't cover {function.__name__}, which is an `async def`. "
                "Write `with tg.no_grad():` in its body."
            )
        return wraps(function)(generator if inspect.isgeneratorfunction(function) else plain)


def _unrecorded(body: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """Run a generator in a mode of its own, which its caller never sees."""
    context = copy_context()
    context.run(no_grad().__enter__)
    resume: Callable[[Any], Any] = body.send
    message = None
    while True:
        try:
            item = context.run(resume, message)
        except StopIteration as stop:
            return stop.value
        try:
            resume, message = body.send, (yield item)
        except BaseException as error:  # such as the GeneratorExit of close()
            resume, message = body.throw, error
