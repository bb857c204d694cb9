"""What the library does for the compiler, which runs it on tracers in place of arrays.

A *tracer* writes down each NumPy call that it meets, so most code needs to know nothing of it.
Only code that looks at values, or writes into an array, has to use one of these functions.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from ..op import Array, Options


class BaseTracer:
    """Goes through the engine in the place of `example`. compiler/tracer.py fills this in."""

    example: Array
    is_tracing: bool  # False once the trace has ended

    def record(self, function: Callable[..., Any], args: Sequence[Any], options: Options) -> Any:
        """Write down a call, and return a tracer for its result."""
        raise NotImplementedError

    def alias(self) -> Any:
        """What a copy is to an array."""
        raise NotImplementedError

    def afterwards(self, undo: Callable[[], object]) -> None:
        """Call `undo` when the trace ends."""
        raise NotImplementedError


def is_traced(value: object) -> bool:
    return isinstance(value, BaseTracer) and value.is_tracing


def concrete(value: Array) -> Array:
    """The numbers behind `value`, for what has no part in the result, such as a message."""
    return value.example if isinstance(value, BaseTracer) else value


def primitive(function: Callable[..., Array]) -> Callable[..., Array]:
    """Have a tracer write this function down as a single call, like one of NumPy's own."""

    @wraps(function)
    def overridable(*args: Any, **options: Any) -> Array:
        for arg in (*args, *options.values()):
            if isinstance(arg, BaseTracer):
                return arg.record(function, args, options)
        return function(*args, **options)

    return overridable


def check(condition: Array, demand: str) -> bool:
    if not condition:
        raise ValueError(demand)
    return True


def holds(condition: Array, demand: str) -> bool:
    """Whether input is valid. A traced program tests the same `condition` each time it runs."""
    if is_traced(condition) and condition.example:
        condition.record(check, (condition, demand), {})
    return bool(concrete(condition))
