"""Going through a call's arguments, which may lie in lists, tuples and dicts."""

from collections.abc import Callable
from typing import Any


def map_nested(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply `function` to everything inside lists, tuples and dicts, numbers included."""
    if type(value) in (list, tuple):
        return type(value)([map_nested(function, item) for item in value])
    if type(value) is dict:
        return {key: map_nested(function, item) for key, item in value.items()}
    return function(value)


def flattened(value: Any) -> list[Any]:
    """Everything inside lists, tuples and dicts, numbers included."""
    if type(value) in (list, tuple, dict):
        items = value.values() if type(value) is dict else value
        return [inner for item in items for inner in flattened(item)]
    return [value]
