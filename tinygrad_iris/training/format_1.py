"""Reading format 1, whose walk entered only modules, dicts, lists and tuples."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..engine.dispatch import value_of
from ..engine.op import Array
from ..engine.tensor import Tensor, is_weight
from ..nn.members import Member, is_ours, members
from ..nn.module import Module
from ..nn.state import kept, note_on
from .saveable import layer_kinds


def upgraded(
    header: Mapping[str, Any], arrays: Mapping[str, Array], model: Module
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and the arrays as format 2 would have written them for this model."""
    own, now = kept(model), {id(m.value): m.path for m in members(model) if not m.is_repeat}
    then = list(members(model, lambda value: isinstance(value, Module | dict | list | tuple)))
    moved = {
        m.path: now[id(m.value)] for m in then if isinstance(m.value, Module) or is_weight(m.value)
    }
    arrays = {moved.get(path, path): value for path, value in arrays.items()}

    # What that walk never found keeps the value that it was made with. So does a tensor that isn't
    # a weight, as it may have been the result of an op, which was left out.
    found = {id(member.value) for member in then}
    saved = {id(own[path].value) for path in arrays.keys() & own.keys()}
    for path, member in own.items():
        is_other_tensor = isinstance(member.value, Tensor) and not is_weight(member.value)
        was_left_out = (
            is_other_tensor and not is_ours(member.holder) and id(member.value) not in saved
        )
        if id(member.value) not in found or was_left_out:
            arrays.setdefault(path, np.array(value_of(member.value)))
    notes = {path: note_on(member) for path, member in own.items() if not is_weight(member.value)}
    # Nor did it mark the weights. An entry that a user's module lacks was made by `forward`.
    modules = {m.path: m for m in then if isinstance(m.value, Module) and not is_ours(m.value)}
    optimizer = header["optimizer"] and dict(header["optimizer"])
    for path in arrays.keys() - own.keys() - set(optimizer["params"] if optimizer else ()):
        place, _, name = path.rpartition(".")
        if module := modules.get(place):
            notes[path] = note_on(Member(None, (*module.route, (module.value, name))))
            notes[path]["form"] = "tensor" if arrays[path].dtype.kind == "f" else "array"

    if optimizer:
        optimizer["params"] = [moved.get(path, path) for path in optimizer["params"]]
    # It named only the library's layers, each once, so the others are taken to be as they were.
    layers = layer_kinds(model) | {moved.get(p, p): kind for p, kind in header["layers"].items()}
    return {
        **header,
        "layers": layers,
        "optimizer": optimizer,
        "entries": notes,
        "numbers": {},
        "fit": {},
    }, arrays
