"""Pytrees, as JAX calls them: nested dicts, lists and tuples of arrays, such as parameters."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

import numpy as np


def branches_of(tree: Any) -> Iterable[tuple[Any, Any]] | None:
    """What `tree` holds, by key; or None if it is one array."""
    if isinstance(tree, dict):
        return tree.items()
    if isinstance(tree, tuple) or (isinstance(tree, list) and not _is_numbers(tree)):
        return enumerate(tree)
    return () if tree is None else None


def _is_numbers(items: list[Any]) -> bool:
    """Whether this list is an array written out, such as `[[1.0, 2.0], [3.0, 4.0]]`."""
    return bool(items) and all(
        _is_numbers(item) if isinstance(item, list) else isinstance(item, int | float | np.generic)
        for item in items
    )


def arrays_in(tree: Any, path: tuple[Any, ...] = ()) -> dict[tuple[Any, ...], Any]:
    """Each array, by the keys that lead to it."""
    branches = branches_of(tree)
    if branches is None:
        return {path: tree}
    return {k: v for key, item in branches for k, v in arrays_in(item, (*path, key)).items()}


def unflatten(tree: Any, arrays: Iterator[Any]) -> Any:
    """A tree of the same structure, which takes the next of `arrays` in each array's place."""
    branches = branches_of(tree)
    if branches is None:
        return next(arrays)
    items = {key: unflatten(item, arrays) for key, item in branches}
    if isinstance(tree, tuple):
        return getattr(tree, "_make", tuple)(items.values())  # a named tuple keeps its names
    filled = copy(tree)
    for key, item in items.items():
        filled[key] = item
    return filled
