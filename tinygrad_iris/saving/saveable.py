"""Whether a file can hold all of a model, and whether another model is built the same way."""

import numpy as np

from ..engine.numpy_api.dispatch import is_activation
from ..engine.tensor import Tensor, is_parameter
from ..nn.layers import Sequential
from ..nn.module import Module
from ..nn.support.state import is_scratch, is_state, kind_of
from ..nn.support.summary import name_of
from ..nn.support.walk import Member, is_ours, walk
from .functions import used_by_functions


def layer_kinds(model: Module) -> dict[str, str]:
    """What stands at each path. Parameters alone can't tell a ReLU from a Tanh, or from nothing."""
    kinds = {}
    for member in walk(model):
        layer = member.value
        is_our_module = isinstance(layer, Module) and is_ours(layer)
        if is_our_module or isinstance(layer, np.ufunc) or is_activation(layer):
            kinds[member.path] = name_of(layer)
        elif callable(layer) and isinstance(member.holder, Sequential):
            kinds[member.path] = "layer of your own"
    return {path: kind for path, kind in kinds.items() if path}


def check_saveable(model: Module) -> None:
    """Raise an error that names the first thing which the model would be without after `load`."""
    paths: set[str] = set()
    for member in walk(model):
        if obstacle := _obstacle(member, paths):
            raise ValueError(f"{member.path or 'the model'} can't be saved: {obstacle}")
    for path, name, found in used_by_functions(model):
        in_a_layer = any(isinstance(holder, Module) for holder, _ in found.route)
        if is_parameter(found.value) or (in_a_layer and is_state(found)):
            raise ValueError(
                f"{path or 'the model'} can't be saved: its code uses `{name}`, a variable or a "
                "default argument whose parameters the model doesn't hold. Make that a layer or an "
                "attribute of the model."
            )


def _obstacle(member: Member, paths: set[str]) -> str | None:
    value = member.value
    if not is_state(member):
        is_array = hasattr(value, "__array__") and not isinstance(value, Tensor)
        is_plain = type(value) is np.ndarray and value.dtype.kind != "c"
        if not is_array or is_plain or is_scratch(member):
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
