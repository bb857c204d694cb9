"""The plain numbers that a model holds. In a user's module, any of them may be a running mean."""

import sys
from collections import UserDict, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import is_dataclass
from functools import reduce
from inspect import isfunction
from itertools import accumulate, takewhile
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..nn.module import Module
from ..nn.support.fit_notes import FitNotes
from ..nn.support.state import child, has_place, kind_of, note_on, placed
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
    """The rest of a user's module's plain data, such as a dict of numbers, each with its route."""
    for member in walk(model, enters=_is_entered):
        holder = member.value
        if member.is_repeat or not _is_entered(holder):
            continue
        for key, value in () if is_ours(holder) else contents(holder):
            route = [*member.route, (holder, key)]
            start = max(at for at, (each, _) in enumerate(route) if isinstance(each, Module))
            names = [name for each, name in route[start:] if kind_of(each) == "attribute"]
            is_listed = isinstance(holder, Module) and _as_numbers(value) is not None
            if is_listed or is_ours(route[start][0]) or any(name[0] == "_" for name in names):
                continue
            with suppress(TypeError):  # it holds something else, and the walk goes into it
                may_be_word = isinstance(holder, dict) and not _is_name(key)
                if value is not None and (may_be_word or not isinstance(value, str)):
                    steps = [[kind_of(each), _encoded(step)] for each, step in route]
                    yield {"route": steps, "value": _encoded(value)}


def _is_name(key: object) -> bool:
    return isinstance(key, str) and not key.isdigit()  # JSON turns {0: "cat"} into {"0": "cat"}


def _is_entered(value: Any) -> bool:
    """An object or a container, unless it is saved whole, or is machinery such as a logger."""
    if isinstance(value, dict | list | tuple | deque):
        with suppress(TypeError):
            return not _encoded(value)
        return not isinstance(value, FitNotes)
    is_pythons = type(value).__module__.split(".")[0] in sys.stdlib_module_names
    return isinstance(value, SimpleNamespace | UserDict) or not is_pythons


def _encoded(value: Any) -> Any:
    """Plain data in a form for JSON, which has no tuples, and only strings for keys."""
    if isinstance(value, np.integer | np.bool | np.str_):
        return value.item()
    if value is None or type(value) in (int, float, bool, str):
        return value
    if isinstance(value, dict):
        if any(_is_name(key) and isinstance(item, str) for key, item in value.items()):
            raise TypeError("a string under a name is a setting, such as a path or a password")
        return {"dict": [[_encoded(key), _encoded(item)] for key, item in value.items()]}
    if type(value) in (list, tuple):
        return {type(value).__name__: [*map(_encoded, value)]}
    raise TypeError(f"a {type(value).__name__} is not plain data")


def _decoded(data: Any, old: Any = None) -> Any:
    """A new container, since the `old` one may be the caller's. A Counter stays a Counter."""
    if not isinstance(data, dict):
        return data
    ((kind, items),) = data.items()
    if kind != "dict":
        return (tuple if kind == "tuple" else list)(map(_decoded, items))
    new = copy(old) if isinstance(old, dict) else {}
    new.clear()
    for key, item in items:
        key = _decoded(key)
        new[key] = _decoded(item, new[key] if isinstance(new, defaultdict) else None)
    return new


def check_settings(model: Module, saved: Mapping[str, Mapping[str, Any]]) -> None:
    """A library layer must be set up as it was, but for what only training uses."""
    for path, module in model.named_modules():
        for name in _SETTINGS if is_ours(module) else ():
            was = saved.get(path, {}).get(name)
            if was not in (None, _as_numbers(getattr(module, name, None))):
                raise ValueError(
                    f"layer {path} had {name}={was}, but is {module!r}. Build it as it was."
                )


def copy_data(model: Module, notes: Mapping[str, Any], nested: Sequence[Mapping[str, Any]]) -> None:
    """Give the model copies of the data that `load` will write into. It may be the caller's."""
    routes = [note["route"] for note in notes.values()] + [*map(_route, nested)]
    ways = [[*accumulate(r[:-1], _step, initial=model)] for r in routes if has_place(model, r)]
    written, members = {id(holder) for way in ways for holder in _data_at_end(way)}, [*walk(model)]
    # Layers that shared the original share the copy, so what holds it elsewhere is copied too.
    ways += [[holder for holder, _ in m.route] for m in members if id(m.value) in written]
    copies = {id(holder): holder for way in ways for holder in _data_at_end(way)}
    copies = {key: copy(holder) for key, holder in copies.items()}
    for member in members:
        if id(member.value) in copies and kind_of(member.holder) != "fixed":
            placed(model, note_on(member)["route"], copies[id(member.value)])


def _data_at_end(holders: list[Any]) -> Iterator[Any]:
    return takewhile(_is_only_data, reversed(holders))


def _is_only_data(value: object) -> bool:
    """A container, a dataclass, or an object that has no methods, as a tokenizer has."""
    methods = (name for name in dir(type(value)) if isfunction(getattr(type(value), name, None)))
    if callable(value) or kind_of(value) == "fixed":
        return value is None  # which stands for a container that `load` will make
    is_record = isinstance(value, dict | UserDict) or is_dataclass(value)
    return is_record or not any(name[0] != "_" or name == "__getitem__" for name in methods)


def _route(entry: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(kind, _decoded(key)) for kind, key in entry["route"]]


def _step(holder: Any, step: Any) -> Any:
    return child(holder, step[1])[1]


def restore_numbers(
    model: Module, saved: Mapping[str, Mapping[str, Any]], nested: Sequence[Mapping[str, Any]]
) -> None:
    for path, module in model.named_modules():
        for name, value in {} if is_ours(module) else saved.get(path, {}).items():
            is_tuple = isinstance(value, list) and isinstance(vars(module).get(name), tuple)
            vars(module)[name] = tuple(value) if is_tuple else value
    for entry in nested:
        if has_place(model, route := _route(entry)):
            placed(model, route, _decoded(entry["value"], reduce(_step, route, model)))
