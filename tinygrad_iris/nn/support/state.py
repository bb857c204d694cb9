"""A module's state: each array that it holds, by path, and how to put each one back."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ...engine.numpy_api.arrays import as_array, float_dtype
from ...engine.numpy_api.dispatch import needs_grad, value_of
from ...engine.op import Array
from ...engine.support.mode import current_mode
from ...engine.tensor import Tensor, assign, is_parameter
from .walk import PLAIN, HasAttributes, Member, contents, is_ours, walk

_FORMS: dict[str, Any] = {"tensor": Tensor, "array": np.array, "number": lambda value: value[()]}
_CONTAINERS: dict[str, Any] = {"dict": dict, "list": list, "tuple": tuple, "deque": deque}


class State(dict[str, Array]):
    """Arrays by path, with `notes` on the form and the place of each buffer.

    `forward` may have made a buffer, and a fresh model then lacks it.
    """

    def __init__(self, arrays: Mapping[str, Array], notes: Mapping[str, Any]) -> None:
        super().__init__(arrays)
        self.notes = dict(notes)


def is_scratch(member: Member) -> bool:
    """Whether its name starts with `_`, or it lies among a foreign object's private attributes."""
    is_private = False
    for holder, key in member.route:
        if isinstance(holder, HasAttributes):
            is_private = False
        elif kind_of(holder) == "attribute":
            is_private |= key.startswith("_")
    return is_private or str(member.route[-1][1]).startswith("_")


def is_state(member: Member) -> bool:
    value = member.value
    if is_parameter(value):
        return not member.is_repeat
    is_array = type(value) in (np.ndarray, np.memmap) and value.dtype.kind in "biuf"
    return (is_array or isinstance(value, Tensor | np.floating)) and not is_scratch(member)


def state_members(model: HasAttributes) -> dict[str, Member]:
    """What makes up the state: each parameter once, and each other array wherever it stands."""
    return {member.path: member for member in walk(model) if is_state(member)}


def state_of(model: HasAttributes) -> State:
    own = state_members(model)
    arrays = {path: np.array(value_of(member.value)) for path, member in own.items()}
    return State(arrays, {path: note_on(m) for path, m in own.items() if not is_parameter(m.value)})


def note_on(member: Member) -> dict[str, Any]:
    route = [[kind_of(h), key if type(key) is int else str(key)] for h, key in member.route]
    note = {"form": _form(member.value), "route": route}
    # A scaling layer's buffers are in the order of the columns that it was made from.
    columns = _is_in_our_layer(member) and vars(member.holder).get("columns")
    return note | {"columns": columns} if columns else note


def kind_of(holder: object) -> str:
    """How a holder takes a new item. Some, such as a set, can't put one in a given place."""
    if isinstance(holder, HasAttributes):
        return "attribute"
    for name, container in _CONTAINERS.items():
        if isinstance(holder, container):
            return name
    return "attribute" if hasattr(holder, "__dict__") or hasattr(holder, "__slots__") else "fixed"


def _form(value: object) -> str:
    if isinstance(value, Tensor):
        return "tensor"
    return "array" if isinstance(value, np.ndarray) else "number"


def checked_state(model: HasAttributes, state: Mapping[str, Any]) -> dict[str, Array]:
    """The arrays of `state` as `model` would take them, or an error if it can't take them all."""
    own, notes = state_members(model), getattr(state, "notes", {})
    if "class_names" in state and "class_names" not in own:
        raise TypeError(
            "this is what tg.load returns. To fill a model, write tg.load(path, model)."
        )
    if current_mode().nested and any(map(needs_grad, state.values())):
        raise TypeError(
            "load_state_dict copies values, so the gradient with respect to this state would be "
            "lost. Inside a transform, assign the tensors themselves, as in `layer.weight = w`."
        )
    values = {path: as_array(value_of(value)) for path, value in state.items()}
    by_identity = {id(own[path].value): value for path, value in values.items() if path in own}
    for path in own.keys() - values.keys():  # another name for an array that is there
        if id(own[path].value) in by_identity:
            values[path] = by_identity[id(own[path].value)]
    placeable = {p for p in notes if p not in own and has_place(model, notes[p]["route"])}
    extra = values.keys() - own.keys() - placeable
    if extra or own.keys() - values.keys():
        raise ValueError(
            f"the state is for another model: it lacks {sorted(own.keys() - values.keys())} and "
            f"adds {sorted(extra)}. Build the model as it was saved, and start the name of any "
            "scratch attribute with an underscore."
        )
    # A parameter or a library layer's buffer keeps its shape. All else becomes as it was saved.
    for path, member in own.items():
        if path not in notes or is_parameter(member.value) or _is_in_our_layer(member):
            if values[path].shape != member.value.shape:
                raise ValueError(
                    f"{path} has shape {values[path].shape} in the state, but {member.value.shape} "
                    "in the model. Build the model with the sizes that it was saved with."
                )
            if member.value.dtype.kind == "f":
                values[path] = values[path].astype(member.value.dtype)
    return values


def load_state(model: HasAttributes, state: Mapping[str, Any]) -> None:
    values, own = checked_state(model, state), state_members(model)
    notes = getattr(state, "notes", {})
    refilled: set[int] = set()
    made: dict[Any, Any] = {}  # so that two names for one array stay that
    for path, value in values.items():
        if path in own and is_parameter(own[path].value):
            own[path].value.data = value
            continue
        old = own[path].value if path in own else None
        note = notes.get(path) or note_on(own[path])
        key = (path if old is None else id(old), value.shape, value.tobytes())
        if key not in made:
            made[key] = _refilled(None if id(old) in refilled else old, value, note["form"])
            refilled.add(id(old))
        placed(model, note["route"], made[key])
        if path in own and _is_in_our_layer(own[path]) and "columns" in vars(own[path].holder):
            own[path].holder.columns = note.get("columns")


def convert_state(model: HasAttributes, dtype: Any) -> None:
    dtype = float_dtype(dtype)
    converted: dict[int, Array] = {}  # by id, so that two names for one array stay that
    for member in state_members(model).values():
        old = member.value
        if isinstance(old, Tensor):
            assign(old, old.value.astype(dtype))
            old.grad = old.grad  # which converts it too
        elif old.dtype.kind == "f":
            new = converted.setdefault(id(old), old.astype(dtype))
            placed(model, note_on(member)["route"], new)


def _is_in_our_layer(member: Member) -> bool:
    return isinstance(member.holder, HasAttributes) and is_ours(member.holder)


def _refilled(old: Any, value: Array, form: str) -> Any:
    """A tensor is filled if it can be. An array may be the caller's own, so it is replaced."""
    fits = form == "tensor" and isinstance(old, Tensor) and not old.requires_grad
    if fits and (old.shape, old.dtype) == (value.shape, value.dtype):
        with suppress(TypeError):  # a part of another tensor takes no write
            old.data = value
            return old
    return _FORMS[form](value)


def child(holder: Any, key: Any) -> tuple[Any, Any]:
    """The key that is written like `key`, and what `holder` has there or else None."""
    if isinstance(holder, list | tuple | deque):
        return key, holder[key] if key < len(holder) else None
    if isinstance(holder, dict) and key in holder:
        return key, holder[key]
    return next(((k, item) for k, item in contents(holder) if str(k) == str(key)), (key, None))


def has_place(holder: Any, route: Any) -> bool:
    """Whether each holder on the way is there, or is a container that can be made."""
    for kind, key in route:
        if isinstance(holder, PLAIN) and kind in _CONTAINERS:
            holder = _CONTAINERS[kind]()
        kinds = {kind, kind_of(holder)}
        if isinstance(holder, PLAIN) or not (len(kinds) == 1 or kinds == {"list", "tuple"}):
            return False
        holder = child(holder, key)[1]
    return True


def placed(holder: Any, route: Any, value: Any) -> Any:
    """`holder` with `value` at the end of `route`. A tuple has to be made anew."""
    if not route:
        return value
    (kind, key), *rest = route
    holder = _CONTAINERS[kind]() if isinstance(holder, PLAIN) else holder
    key, old = child(holder, key)
    new = placed(old, rest, value)
    if new is old:
        return holder
    if kind_of(holder) == "attribute":
        object.__setattr__(holder, key, new)  # a frozen dataclass has to be loaded too
        return holder
    items = list(holder) if isinstance(holder, tuple) else holder
    if isinstance(items, list | deque):
        items.extend([None] * (key + 1 - len(items)))
    items[key] = new
    return getattr(holder, "_make", tuple)(items) if isinstance(holder, tuple) else holder
