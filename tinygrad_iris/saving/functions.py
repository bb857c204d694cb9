"""What a model's functions use that the model doesn't hold, such as `B` in `lambda x: x @ B`.

Such an array may be the user's data, and `load` must not change a program's variables. So a file
holds only its *fingerprint*, a few sums by which `load` can tell that the array differs.
"""

import dis
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..engine.numpy_api.dispatch import value_of
from ..engine.op import Array, Op
from ..engine.support.calls import parameters_of
from ..engine.tensor import Tensor
from ..nn.module import Module
from ..nn.support.state import is_scratch
from ..nn.support.summary import name_of
from ..nn.support.walk import FUNCTIONS, Member, is_ours, walk


def function_arrays(model: Module) -> dict[str, Array]:
    """The arrays that its functions use, by keys such as `functions/0/B`."""
    arrays = {}
    for path, name, found in used_by_functions(model):
        is_private = name.rpartition(".")[2].startswith("_") or (found.route and is_scratch(found))
        if _is_array(found.value) and not is_private:
            key = f"functions/{path}/{name}{'.' * bool(found.route)}{found.path}"
            while key in arrays:  # two functions may each have their own `B`
                key += "'"
            arrays[key] = np.asarray(value_of(found.value))
    return {key: array for key, array in arrays.items() if array.dtype.kind in "biufc"}


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray | np.floating | Tensor) or hasattr(type(value), "to_numpy")


def variable_of(key: str) -> str:
    """`functions/0/rows` for `functions/0/rows.17`."""
    return re.sub(r"^(functions/[^/]*/[^.']*).*", r"\1", key, flags=re.DOTALL)


def fingerprints(arrays: Mapping[str, Array]) -> dict[str, Any]:
    """One for each variable. One for each array would give away a data set that is kept by rows."""
    groups = defaultdict(list)
    for key, array in arrays.items():
        groups[variable_of(key)].append(array)
    return {variable: _fingerprint(group) for variable, group in groups.items()}


def _fingerprint(arrays: list[Array]) -> dict[str, Any]:
    """The shape, sums that also depend on the order, and how far rounding may move those."""
    array = arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis=None)
    values = np.nan_to_num(array.real.astype(float) + 2.5 * array.imag, nan=np.pi).ravel()
    values = np.arcsinh(values)  # so that a huge element, such as a mask's, hides no other
    sums = [float(values @ np.cos(np.arange(values.size) * pace)) for pace in (0, 1, 2.5)]
    eps = max(np.finfo(a.dtype if a.dtype.kind in "fc" else float).eps for a in arrays)
    rounding = min(float(eps) ** 0.7, 1e-3)  # 1e-11 in float64, and 1e-5 in float32
    return {"shape": [*array.shape], "sums": sums, "rounding": rounding * np.abs(values).sum()}


def differing(model: Module, saved: Mapping[str, Any]) -> Iterator[str]:
    """The key of each saved fingerprint that the model's functions no longer match."""
    own = fingerprints(function_arrays(model)) if saved else {}
    for key, was in saved.items():
        # If the name has gone, the array may be one of that function's under a new name.
        path = key.split("/")[1]
        renamed = [now for k, now in own.items() if k not in saved and k.split("/")[1] == path]
        candidates = [own[key]] if key in own else renamed
        if candidates and not any(_is_close(was, now) for now in candidates):
            yield key


def _is_close(was: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    rounding = max(was["rounding"], now["rounding"])
    return was["shape"] == now["shape"] and np.allclose(was["sums"], now["sums"], 0, rounding)


def used_by_functions(model: Module) -> Iterator[tuple[str, str, Member]]:
    """Each such thing, with the path of the model's function and the name that leads to it."""
    held = list(walk(model))
    # `load` fills these in place. It replaces an array or a dict, and a function keeps the old one.
    inside = {id(m.value) for m in held if callable(m.value) or isinstance(m.value, Tensor)}
    for member in held:
        unvisited = [member.value] if callable(member.value) and not member.is_repeat else []
        seen: dict[int, object] = {}  # it keeps each value alive, and so each id its own
        while unvisited:
            for name, used in _used_by(unvisited.pop()):
                for found in walk(used, enters=lambda value: id(value) not in inside):
                    value = found.value
                    if id(value) not in inside and id(value) not in seen:
                        seen[id(value)] = value
                        if not isinstance(value, type):
                            yield member.path, name, found
                            unvisited += [value] * callable(value)


def _used_by(function: Any) -> Iterator[tuple[str, Any]]:
    """Each value that a function gets from anywhere but its caller, with a name for it."""
    if isinstance(function, Op):
        yield function.name, function.forward
    elif not isinstance(function, FUNCTIONS):
        yield from _used_by_class(type(function))
    elif isinstance(function, partial):
        yield name_of(function.func), (function.func, function.args, function.keywords)
    elif isinstance(function, MethodType):
        yield function.__name__, (function.__self__, function.__func__)
    elif isinstance(function, FunctionType):
        arguments = parameters_of(function, follow_wrapped=False)
        used = {name: argument.default for name, argument in arguments.items()}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            with suppress(ValueError):  # a cell may be empty
                used[name] = cell.cell_contents
        names = [] if is_ours(function) else [*_names_in(function.__code__)]
        used |= {key: function.__globals__.get(key) for how, key in names if how == "LOAD_GLOBAL"}
        yield from used.items()
        for name, value in used.items():  # the walk enters none of these, as in `config.B`
            if isinstance(value, type | ModuleType | Dataset):
                parts = ((part, vars(value).get(part)) for _, part in names)
                yield from ((f"{name}.{part}", each) for part, each in parts if _is_array(each))


def _used_by_class(kind: type) -> Iterator[tuple[str, Any]]:
    """What a call of its objects may use: what was made in its body, and the methods it names."""
    attributes = [pair for base in kind.__mro__[:-1] for pair in vars(base).items()]
    yield from ((name, value) for name, value in attributes if not hasattr(value, "__get__"))
    names = ["__call__", "forward"]
    for wanted in names:  # the list grows as it is walked
        for method in (value for name, value in attributes if name == wanted):
            method = getattr(method, "fget", getattr(method, "__func__", method))  # unwrap it
            if hasattr(method, "__code__"):
                yield from _used_by(method)
                names += set(method.__code__.co_names) - set(names)


def _names_in(code: CodeType) -> Iterator[tuple[str, str]]:
    """Each global and each attribute that some code reads, after the instruction that does so."""
    for each in dis.get_instructions(code):
        if each.opname in ("LOAD_GLOBAL", "LOAD_ATTR"):
            yield each.opname, each.argval
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
