"""The plain numbers that a model holds. In a user's module, any of them may be a running mean."""

import sys
from collections import UserDict, deque
from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..nn.module import Module
from ..nn.support.fit_notes import FitNotes
from ..nn.support.state import has_place, kind_of, placed
from ..nn.support.walk import contents, is_ours, walk

_SETTINGS = "stride", "padding", "size", "axis", "n_heads", "causal", "eps", "negative_slope"


def _as_numbers(value: Any) -> Any:
    """A number, or a list or tuple of them, in Python's own types. None for anything else."""
    is_sequence = type(value) in (list, tuple)
    items = [
        item.item() if isinstance(item, np.integer | np.bool) else item
        for item in (value if is_sequence else [value])
    ]
    if not items or not all(type(item) in (int, float, bool) for item in items):
        return None
    return items if is_sequence else items[0]


def module_numbers(model: Module) -> dict[str, dict[str, Any]]:
    """For each module, its public attributes that are numbers, or lists or tuples of them."""
    found: dict[str, dict[str, Any]] = {}
    for path, module in model.named_modules():
        for name, value in vars(module).items():
            is_public = not name.startswith("_") and name != "training"
            if is_public and (numbers := _as_numbers(value)) is not None:
                found.setdefault(path, {})[name] = numbers
    return found


def nested_numbers(model: Module) -> Iterator[dict[str, Any]]:
    """Those that lie deeper in a user's module, such as in a dict, each with its route."""
    for member in walk(model, enters=_holds_data):
        holder = member.value
        if member.is_repeat or isinstance(holder, Module) or not _holds_data(holder):
            continue
        start = max(at for at, (each, _) in enumerate(member.route) if isinstance(each, Module))
        for key, value in () if is_ours(member.route[start][0]) else contents(holder):
            route, numbers = [*member.route, (holder, key)], _as_numbers(value)
            if numbers is not None and not any(str(k).startswith("_") for _, k in route[start:]):
                steps = [
                    [kind_of(h), k.item() if isinstance(k, np.generic) else k] for h, k in route
                ]
                yield {"route": steps, "value": numbers, "is_tuple": type(value) is tuple}


def _holds_data(value: Any) -> bool:
    """A container or an object, but no machinery of Python's own, such as a logger."""
    if isinstance(value, FitNotes) or _as_numbers(value) is not None:
        return False
    is_container = isinstance(value, dict | list | tuple | deque | SimpleNamespace | UserDict)
    return is_container or type(value).__module__.split(".")[0] not in sys.stdlib_module_names


def check_settings(model: Module, saved: Mapping[str, Mapping[str, Any]]) -> None:
    """A library layer must be set up as it was, but for what only training uses."""
    for path, module in model.named_modules():
        for name in _SETTINGS if is_ours(module) else ():
            if (was := saved.get(path, {}).get(name)) not in (None, getattr(module, name, None)):
                raise ValueError(
                    f"layer {path} had {name}={was}, but is {module!r}. Build it as it was."
                )


def restore_numbers(
    model: Module, saved: Mapping[str, Mapping[str, Any]], nested: Sequence[Mapping[str, Any]]
) -> None:
    for path, module in model.named_modules():
        for name, value in {} if is_ours(module) else saved.get(path, {}).items():
            is_tuple = isinstance(value, list) and isinstance(vars(module).get(name), tuple)
            vars(module)[name] = tuple(value) if is_tuple else value
    for entry in nested:
        route = [(kind, _as_key(key)) for kind, key in entry["route"]]
        if has_place(model, route):
            placed(model, route, tuple(entry["value"]) if entry["is_tuple"] else entry["value"])


def _as_key(key: Any) -> Any:
    """JSON has written a dict's key that was a tuple as a list."""
    return tuple(map(_as_key, key)) if isinstance(key, list) else key
