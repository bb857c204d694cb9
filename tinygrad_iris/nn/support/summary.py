"""A model as text: its outline, and the table of `summary`."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...engine.support.calls import parameters_of
from ...engine.support.text import Text
from ...engine.tensor import Tensor, is_parameter
from ...engine.transforms.pytrees import arrays_in
from .mode import evaluating, watching_calls
from .walk import HasAttributes, is_ours, walk

SampleShape = tuple[int | None, ...] | None  # None for a length or a shape that isn't known


def name_of(layer: Any) -> str:
    return getattr(layer, "__name__", type(layer).__name__)


def _kind(layer: object) -> str | None:
    """The library's class that a layer is, or extends. By name, as the layers import this file."""
    ours = (kind for kind in type(layer).__mro__ if kind.__module__.startswith("tinygrad_iris."))
    return next((kind.__name__ for kind in ours), None)


def outline(module: HasAttributes) -> str:
    """The module's settings on one line, and the layers inside it on a line each."""
    attributes = module._attributes()
    kinds = (int, float, str, tuple) if is_ours(module) else (int, float, str)
    names = [n for n in parameters_of(type(module)) if isinstance(attributes.get(n), kinds)]
    settings = [f"{name}={attributes[name]!r}" for name in names]
    inside = walk(module, enters=lambda value: value is module or not callable(value))
    lines = [
        f"{m.path}: {repr(m.value) if isinstance(m.value, HasAttributes) else name_of(m.value)}"
        for m in inside
        if m.route and callable(m.value)
    ]
    if not lines or (settings and is_ours(module)):
        return f"{type(module).__name__}({', '.join(settings)})"
    body = textwrap.indent("\n".join([*settings, *lines]), "  ")
    return f"{type(module).__name__}(\n{body}\n)"


def summarize(model: Any, inputs: Sequence[Any]) -> Text:
    declared = map(_written, _declared_shapes(model, None))
    shapes = _measured_shapes(model, inputs) if inputs else declared
    rows = [("Layer", "Output shape", "Parameters")]
    for (path, layer), shape in zip(_layers(model), shapes):
        rows.append((f"{path} {name_of(layer)}".strip(), shape, _count(layer)))
    rows.append(("Total", "", _count(model)))
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    return Text("\n".join(f"{a:{first}}  {b:{max(second, 14)}}  {c:>10}" for a, b, c in rows))


def _count(layer: object) -> str:
    sizes = (m.value.size for m in walk(layer) if is_parameter(m.value) and not m.is_repeat)
    return f"{sum(sizes):,}"


def _layers(model: Any) -> list[tuple[str, Any]]:
    """What gets a line in the summary: a Sequential's layers, or else the innermost modules."""
    if _kind(model) == "Sequential":
        return [(str(position), layer) for position, layer in enumerate(model.layers)]
    inside = [("", model)] if is_ours(model) else model.named_modules()
    innermost = [(path, each) for path, each in inside if len(each.named_modules()) == 1]
    return inside if len(inside) == 1 else innermost


def _written(shape: SampleShape) -> str:
    return f"(batch, {', '.join(str(length or '?') for length in shape or [None])})"


def _declared_shapes(model: Any, shape: SampleShape) -> Iterator[SampleShape]:
    for _, layer in _layers(model):
        shape = _shape_after(layer, shape if _kind(model) == "Sequential" else None)
        yield shape


def _shape_after(layer: Any, shape: SampleShape) -> SampleShape:
    """The shape of one sample of a layer's output, as far as its settings tell."""
    leading = (shape or ())[:-1]
    match _kind(layer):
        case "Sequential":
            return [shape, *_declared_shapes(layer, shape)][-1]
        case "Linear":
            return *leading, layer.out_features
        case "Standardize" | "Unstandardize":
            return *leading, layer.in_features
        case "BatchNorm" | "LayerNorm":
            return *leading, layer.n_features
        case "Conv2d":
            return None, None, layer.out_channels
        case "MaxPool2d" | "AvgPool2d":
            return None, None, shape[-1] if shape else None
        case "Embedding":
            return *(shape or [None]), layer.n_features
        case "RNN" | "GRU":
            return None, layer.n_hidden
        case "SelfAttention" | "CrossAttention":
            return None, layer.n_features
        case "ReLU" | "LeakyReLU" | "GELU" | "Tanh" | "Sigmoid" | "Softmax" | "Dropout":
            return shape
    return None


def _measured_shapes(model: Any, inputs: Sequence[Any]) -> Iterator[str]:
    """Run the model in evaluation mode, and write down what each layer gives."""
    inputs = [Tensor(x) if isinstance(x, np.ndarray) and x.dtype.kind == "f" else x for x in inputs]
    batch, seen = np.shape(inputs[0])[:1], defaultdict[int, list[str]](list)

    def written(out: Any) -> str:
        shapes = map(np.shape, arrays_in(out).values())
        return " and ".join(str(("batch", *s[1:]) if s and s[:1] == batch else s) for s in shapes)

    with evaluating(), watching_calls(lambda module, out: seen[id(module)].append(written(out))):
        if _kind(model) == "Sequential" and is_ours(model.forward):  # a function reports no call
            (x,) = inputs
            shapes = [written(x := layer(x)) for layer in model.layers]
        else:
            model(*inputs)
            calls = (dict.fromkeys(seen[id(layer)]) for _, layer in _layers(model))
            shapes = [", then ".join(each) or "not called" for each in calls]
    return (shape.replace("'", "") for shape in shapes)
