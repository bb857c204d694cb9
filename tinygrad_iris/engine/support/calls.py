"""Looking at a call: its function's parameters, and its arguments, in lists and dicts too."""

import inspect
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def parameters_of(function: Callable[..., Any], **options: Any) -> Mapping[str, inspect.Parameter]:
    """A user's annotations are left unevaluated, since only a type checker may know their names."""
    if sys.version_info >= (3, 14):
        options["annotation_format"] = import_module("annotationlib").Format.STRING
    return inspect.signature(function, **options).parameters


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
