"""Whether a file can hold all of a model, and whether another model is built the same way."""

import dis
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from ..engine.support.dispatch import is_activation
from ..engine.tensor import Tensor, is_parameter
from ..nn.layers import Sequential
from ..nn.module import Module
from ..nn.support.state import is_scratch, is_state, kind_of
from ..nn.support.summary import name_of
from ..nn.support.walk import FUNCTIONS, Member, is_ours, walk

_SETTINGS = "stride", "padding", "size", "axis", "n_heads", "causal", "eps"


def layer_kinds(model: Module) -> dict[str, str]:
    """What stands at each path. Parameters alone can't tell a ReLU from a Tanh, or from nothing."""
    kinds = {}
    for member in walk(model):
        layer = member.value
        if (
            isinstance(layer, np.ufunc)
            or is_activation(layer)
            or (isinstance(layer, Module) and is_ours(layer))
        ):
            kinds[member.path] = name_of(layer)
        elif callable(layer) and isinstance(member.holder, Sequential):
            kinds[member.path] = "layer of your own"
    return {path: kind for path, kind in kinds.items() if path}


def plain_numbers(model: Module) -> dict[str, dict[str, Any]]:
    """For each module, its public attributes that are numbers, or lists or tuples of them."""

    found: dict[str, dict[str, Any]] = {}
    for path, module in model.named_modules():
        for name, value in vars(module).items():
            value = value.item() if isinstance(value, np.integer | np.bool) else value
            items: Any = value if type(value) in (list, tuple) else [value]
            is_public = not name.startswith("_") and name != "training"
            if is_public and items and all(type(item) in (int, float, bool) for item in items):
                found.setdefault(path, {})[name] = value
    return found


def check_settings(model: Module, saved: Mapping[str, Mapping[str, Any]]) -> None:
    """A library layer must be set up as it was, but for what only training uses."""
    for path, module in model.named_modules():
        for name in _SETTINGS if is_ours(module) else ():
            if (was := saved.get(path, {}).get(name)) not in (None, getattr(module, name, None)):
                raise ValueError(
                    f"layer {path} had {name}={was}, but is {module!r}. Build it as it was."
                )


def restore_numbers(model: Module, saved: Mapping[str, Mapping[str, Any]]) -> None:
    """In a user's module, a plain number may be a running mean, so it comes back too."""
    for path, module in model.named_modules():
        for name, value in {} if is_ours(module) else saved.get(path, {}).items():
            is_tuple = isinstance(value, list) and isinstance(vars(module).get(name), tuple)
            vars(module)[name] = tuple(value) if is_tuple else value


def check_saveable(model: Module) -> None:
    """Raise an error that names the first thing which the model would be without after `load`."""
    held = list(walk(model))
    paths: set[str] = set()
    inside = {id(member.value) for member in held}
    for member in held:
        if obstacle := _obstacle(member, paths) or _hidden_layer(member, inside):
            raise ValueError(f"{member.path or 'the model'} can't be saved: {obstacle}")


def _obstacle(member: Member, paths: set[str]) -> str | None:
    value = member.value
    if not is_state(member):
        is_array = hasattr(value, "__array__") and not isinstance(value, Tensor)
        if (
            not is_array
            or is_scratch(member)
            or (type(value) is np.ndarray and value.dtype.kind != "c")
        ):
            return None
        if all(isinstance(item, str) for item in np.asarray(value).flat):  # such as column names
            return None
        return (
            f"a file holds plain arrays of real numbers, and this {type(value).__name__} is not "
            "one. Keep np.asarray() of it, or if your code makes it anew, start its name with `_`."
        )
    if member.path in paths:
        return "two things have this path. Give one of them another key."
    paths.add(member.path)
    if any(isinstance(holder, set | frozenset) and len(holder) > 1 for holder, _ in member.route):
        return "it is in a set, which has no order to load it by. Use a list or a dict."
    if not is_parameter(value) and kind_of(member.holder) == "fixed":
        return f"nothing can be loaded into a {type(member.holder).__name__}. Use a list or a dict."
    return None


def _hidden_layer(member: Member, inside: set[int]) -> str | None:
    """Look for parameters that a function uses, but that the model doesn't hold."""
    unvisited, seen = [member.value] if callable(member.value) else [], set()
    while unvisited:
        for name, used in _used_by(unvisited.pop()):
            for found in walk(used, enters=lambda value: id(value) not in inside):
                value = found.value
                if id(value) in inside or id(value) in seen:
                    continue
                seen.add(id(value))
                in_a_layer = any(isinstance(holder, Module) for holder, _ in found.route)
                if is_parameter(value) or (in_a_layer and is_state(found)):
                    return (
                        f"its code uses `{name}`, whose parameters the model doesn't hold. "
                        "Make that a layer or an attribute of the model."
                    )
                if callable(value) and not isinstance(value, type):
                    unvisited.append(value)
    return None


def _used_by(function: Any) -> Iterator[tuple[str, Any]]:
    """Each value that a function gets from anywhere but its caller, with a name for it."""
    if not isinstance(function, FUNCTIONS):
        yield from _used_by_class(type(function))
    elif isinstance(function, partial):
        yield name_of(function.func), (function.func, function.args, function.keywords)
    elif isinstance(function, MethodType):
        yield function.__name__, (function.__self__, function.__func__)
    elif isinstance(function, FunctionType) and not is_ours(function):
        yield "a default argument", (function.__defaults__, function.__kwdefaults__)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            with suppress(ValueError):  # a cell may be empty
                yield name, cell.cell_contents
        for name in _globals_in(function.__code__):
            yield name, function.__globals__.get(name)


def _used_by_class(kind: type) -> Iterator[tuple[str, Any]]:
    """What a call of its objects may use: what was made in its body, and the methods it names."""
    attributes = [pair for base in kind.__mro__[:-1] for pair in vars(base).items()]
    yield from ((name, value) for name, value in attributes if not hasattr(value, "__get__"))
    names = ["__call__", "forward"]
    for wanted in names:  # the list grows as it is walked
        for method in (value for name, value in attributes if name == wanted):
            method = getattr(method, "__func__", method)  # as for a static method
            if hasattr(method, "__code__"):
                yield from _used_by(method)
                names += set(method.__code__.co_names) - set(names)


def _globals_in(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_in(inner)
