"""Bringing a file of an older format up to the present one, a format at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..engine.numpy_api.dispatch import value_of
from ..engine.op import Array
from ..engine.tensor import Tensor, is_parameter
from ..nn.module import Module
from ..nn.support.fit_notes import OWN_LOSS
from ..nn.support.state import note_on, state_members
from ..nn.support.walk import Member, is_ours, walk
from .functions import fingerprints
from .saveable import layer_kinds


def upgraded(header: Any, arrays: Any, of_functions: Any, model: Module) -> tuple[Any, Any]:
    """The header and the model's arrays, as the present format would have them for this model."""
    if header["format"] <= 1:
        header, arrays = _from_format_1(header, arrays, model)
    if header["format"] <= 2:
        header = _from_format_2(header)
    if header["format"] <= 3:
        header = _from_format_3(header, of_functions)
    return header, arrays


def _from_format_3(header: Mapping[str, Any], of_functions: Mapping[str, Array]) -> dict[str, Any]:
    """It held the arrays that functions use, and its pooling had no stride or padding to choose."""
    for path, numbers in header["numbers"].items():
        if header["layers"].get(path) == "MaxPool2d":
            numbers |= {"stride": numbers["size"], "padding": 0}
    return {**header, "fingerprints": fingerprints(of_functions)}


def _from_format_2(header: Mapping[str, Any]) -> dict[str, Any]:
    """It had no name for a user's loss, but only `fit` noted the axes of y."""
    notes = dict(header["fit"])
    if notes.get("y_axes") is not None and notes["loss"] is None:
        notes["loss"] = OWN_LOSS
    return {**header, "fit": notes, "nested_numbers": []}


def _from_format_1(
    header: Mapping[str, Any], arrays: Mapping[str, Array], model: Module
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Its walk entered only modules, dicts, lists and tuples."""
    then = list(walk(model, lambda value: isinstance(value, Module | dict | list | tuple)))
    # A shared layer goes by the path that finds it first, and that may now be another.
    now = {id(m.value): m.path for m in walk(model) if not m.is_repeat}
    shareable = (m for m in then if isinstance(m.value, Module) or is_parameter(m.value))
    moved = {member.path: now[id(member.value)] for member in shareable}
    arrays = {moved.get(path, path): value for path, value in arrays.items()}
    optimizer = header["optimizer"] and dict(header["optimizer"])
    if optimizer:
        optimizer["params"] = [moved.get(path, path) for path in optimizer["params"]]
    # It named only the library's layers, each once, so the others are taken to be as they were.
    layers = layer_kinds(model) | {moved.get(p, p): kind for p, kind in header["layers"].items()}

    own = state_members(model)
    entries = _notes(own, then, arrays, trained=optimizer["params"] if optimizer else [])
    added = {"layers": layers, "optimizer": optimizer, "entries": entries, "numbers": {}, "fit": {}}
    return {**header, **added}, _never_saved(own, then, arrays) | arrays


def _never_saved(
    own: Mapping[str, Member], then: list[Member], arrays: Mapping[str, Array]
) -> dict[str, Array]:
    """What format 1 didn't find, or may have left out as an op's result, keeps its first value."""
    found = {id(member.value) for member in then}
    saved = {id(own[path].value) for path in arrays.keys() & own.keys()}

    def is_missing(member: Member) -> bool:
        may_be_result = isinstance(member.value, Tensor) and not is_parameter(member.value)
        return id(member.value) not in found or (may_be_result and not is_ours(member.holder))

    missing = {p: m for p, m in own.items() if id(m.value) not in saved and is_missing(m)}
    return {path: np.array(value_of(member.value)) for path, member in missing.items()}


def _notes(
    own: Mapping[str, Member], then: list[Member], arrays: Mapping[str, Array], trained: list[str]
) -> dict[str, Any]:
    """Format 1 didn't mark parameters. An entry that a user's module lacks is from `forward`."""
    notes = {path: note_on(m) for path, m in own.items() if not is_parameter(m.value)}
    modules = {m.path: m for m in then if isinstance(m.value, Module) and not is_ours(m.value)}
    for path in arrays.keys() - own.keys() - set(trained):
        place, _, name = path.rpartition(".")
        if module := modules.get(place):
            notes[path] = note_on(Member(None, (*module.route, (module.value, name))))
            notes[path]["form"] = "tensor" if arrays[path].dtype.kind == "f" else "array"
    return notes
