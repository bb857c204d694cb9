"""A model as text: its outline, and the table of `summary`."""

import inspect
import textwrap
from collections.abc import Iterable
from typing import Any

from ..engine.tensor import is_weight
from ..engine.text import Text
from .members import Owner, is_ours, members

RowShape = tuple[int | None, ...] | None  # None for a length, or a whole shape, that isn't known


def name_of(layer: Any) -> str:
    return getattr(layer, "__name__", type(layer).__name__)


def outline(module: Owner) -> str:
    """The module's settings on one line, and the layers inside it on a line each."""
    attributes = module._attributes()
    settings = [
        f"{name}={attributes[name]!r}"
        for name in inspect.signature(type(module)).parameters
        if isinstance(attributes.get(name), int | float | str)
    ]
    inside = members(module, enters=lambda value: value is module or not callable(value))
    lines = [
        f"{m.path}: {m.value!r}" if isinstance(m.value, Owner) else f"{m.path}: {name_of(m.value)}"
        for m in inside
        if m.route and callable(m.value)
    ]
    if not lines or (settings and is_ours(module)):
        return f"{type(module).__name__}({', '.join(settings)})"
    body = textwrap.indent("\n".join([*settings, *lines]), "  ")
    return f"{type(module).__name__}(\n{body}\n)"


def table(model: Owner, layers: Iterable[tuple[str, Any, RowShape]]) -> Text:
    rows = [("Layer", "Output shape", "Parameters")]
    for path, layer, shape in layers:
        lengths = ", ".join(str(length or "?") for length in shape or [None])
        rows.append((f"{path} {name_of(layer)}".strip(), f"(batch, {lengths})", _count(layer)))
    rows.append(("Total", "", _count(model)))
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    return Text("\n".join(f"{a:{first}}  {b:{max(second, 14)}}  {c:>10}" for a, b, c in rows))


def _count(layer: object) -> str:
    return (
        f"{sum(m.value.size for m in members(layer) if is_weight(m.value) and not m.is_repeat):,}"
    )
