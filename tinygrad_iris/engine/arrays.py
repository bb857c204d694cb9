"""Turning what users pass into arrays that the engine can keep."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

# Whatever a rule may be run on: a NumPy array or scalar, a Tensor or a stand-in.
Array: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]
FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


class StandIn:
    """Goes through the engine in an array's place, so that `gradient_source` sees each call."""

    example: Array

    def require(self, demand: str) -> None:
        """Have the generated program check that all of this is true."""


def peek(value: Array) -> Array:
    """The numbers behind `value`, for checks that have no part in the result."""
    return value.example if isinstance(value, StandIn) else value


def as_array(value: object) -> Array:
    """A private copy of some real numbers. Integers and booleans keep their type."""
    if isinstance(value, StandIn):
        return value
    array = np.array(value)
    kind = array.dtype.kind
    if kind not in "biuf":
        raise TypeError(
            f"expected real numbers, but got {value!r:.60} (dtype {array.dtype}). "
            "Convert it first, for example with np.asarray(values, dtype=float)."
        )
    return as_floats(array) if kind == "f" else array


def as_floats(array: Array) -> Array:
    """float32 stays, and all other numbers become float64."""
    return array if array.dtype in FLOATS else array.astype(np.float64)


def map_nested(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply `function` to everything inside lists, tuples and dicts."""
    if type(value) in (list, tuple):
        return type(value)([map_nested(function, item) for item in value])
    if type(value) is dict:
        return {key: map_nested(function, item) for key, item in value.items()}
    return function(value)
