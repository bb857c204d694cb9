"""`explain`: the backward pass as a table, one step for each op."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple
from unicodedata import east_asian_width

import numpy as np
from numpy.typing import ArrayLike

from ..engine.gradients.graph import Step, broadcast_axes
from ..engine.gradients.sparse import to_dense
from ..engine.node import Node
from ..engine.tensor import Tensor
from .describe import brief, describe_rule, node_names, watched_pass

_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LEGEND = "Each step takes g, the gradient of an op's output, and hands a gradient to each input."


class Row(NamedTuple):
    step: str
    tensor: str
    shape: str
    rule: str
    gradient: str
    notes: tuple[str, ...] = ()


_HEADER = Row("step", "tensor", "shape", "rule", "gradient")
_NO_RULE = "(constant)", "", ()


@dataclass(frozen=True, repr=False)
class Explanation:
    """The table that `explain` returns. Print it, or let a notebook show it."""

    title: str
    legend: str
    rows: list[Row]
    footer: str

    def __repr__(self) -> str:
        rows = [_HEADER, *self.rows]
        widths = [max(display_width(row[i]) for row in rows) for i in range(4)]  # type: ignore[arg-type]
        lines = [self.title, self.legend, ""]
        for row in rows:
            padded = (cell + " " * (w - display_width(cell)) for cell, w in zip(row[:4], widths))
            lines.append("  ".join([*padded, row.gradient]).rstrip())
            lines += [" " * (widths[0] + 6) + note for note in row.notes]
        return "\n".join([*lines, self.footer]).rstrip()

    def _repr_html_(self) -> str:
        def tag(name: str, text: str, style: str = "") -> str:
            # A notebook looks for $math$ everywhere but in <code>.
            code = f'<code style="background:none;white-space:pre">{text.translate(_HTML)}</code>'
            return f'<{name} style="text-align:left;{style}">{code}</{name}>'

        lines = ["".join(tag("th", cell) for cell in (*_HEADER[:5], "note"))]
        for row in self.rows:
            style = "font-weight:bold;border-top:1px solid #999" if row.step else ""
            cells = *row[:5], "\n".join(row.notes)
            lines.append("".join(tag("td", cell, style) for cell in cells))
        table = "".join(f"<tr>{line}</tr>" for line in lines)
        heading = f"{tag('div', self.title)}<p>{self.legend}</p>"
        return f"{heading}<table>{table}</table><p>{self.footer}</p>"


def display_width(text: str) -> int:
    """How many columns `text` fills in a fixed-width font."""
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def explain(loss: Tensor, seed: ArrayLike | None = None, max_steps: int = 50) -> Explanation:
    """Run the backward pass from `loss`, and tell what each step did. No `.grad` changes.

    >>> x = tg.Tensor(3.0, requires_grad=True, name="x")
    >>> print(tg.explain(x * x))
    Backward pass from t1 = 9, in 1 step.
    Each step takes g, the gradient of an op's output, and hands a gradient to each input.
    <BLANKLINE>
    step  tensor               shape  rule   gradient
    1     t1 = multiply(a, b)  ()            g = 1
            a = x              ()     g * b  3
            b = x              ()     g * a  3
              added to an earlier path, making 6
    """
    # For each op that is shown: its gradient, and what each of its rules did.
    upstream: dict[Node, str] = {}
    downstream: dict[Node, dict[int, tuple[str, tuple[str, ...]]]] = defaultdict(dict)

    reached: set[Node] = set()

    def watch(step: Step) -> None:
        parent = step.node.parents[step.position]
        if step.node not in upstream and len(upstream) < max_steps:
            upstream[step.node] = brief(step.upstream)
        if step.node in upstream and step.position < max_steps:
            notes = tuple(_notes(step, is_second_path=parent in reached))
            downstream[step.node][step.position] = brief(to_dense(step.contribution)), notes
        reached.add(parent)

    root, *_ = [node for node, _ in watched_pass(loss, seed, watch)]
    names = node_names(loss)
    taken = {*names.values(), *(t.name for n in names for t in n.inputs if isinstance(t, Tensor))}
    rows: list[Row] = []
    for number, (node, g) in enumerate(upstream.items(), 1):
        rows += _rows(number, node, g, downstream[node], names, taken, max_steps)
    n_steps = sum(node.op is not None for node in names)
    cut = f"Cut short after {max_steps} of {n_steps} steps. Raise max_steps to see more."
    title = f"Backward pass from {names[root]} = {brief(root.out if root.op else loss.value)}"
    title += ", in 1 step." if n_steps == 1 else f", in {n_steps} steps."
    return Explanation(title, _renamed({}, taken, _LEGEND), rows, cut * (n_steps > max_steps))


def _notes(step: Step, is_second_path: bool) -> Iterator[str]:
    if step.vjp.shape != step.contribution.shape:
        axes = broadcast_axes(step.contribution.shape, step.vjp.shape)
        along = f"axis {axes[0]}" if len(axes) == 1 else f"axes {axes}"
        yield f"was broadcast to {step.vjp.shape}, so summed over {along}"
    if is_second_path:
        yield f"added to an earlier path, making {brief(to_dense(step.total))}"


def _rows(
    number: int,
    node: Node,
    g: str,
    downstream: Mapping[int, tuple[str, tuple[str, ...]]],
    names: Mapping[Any, str],
    taken: set[Any],
    most_inputs: int,
) -> Iterator[Row]:
    assert node.op is not None
    inputs = list(zip(node.inputs[:most_inputs], node.args))
    rules = [describe_rule(node.op, position) for position in range(len(inputs))]
    labels = [names.get(node.parents.get(at)) or _constant(*each) for at, each in enumerate(inputs)]
    # A rule's letter gives way to another if the user has given that name to some other tensor.
    used = {*taken, *re.findall(r"\w+", str(rules))}
    spare = (name for name in chain("uvwpqrs", map("u{}".format, count())) if name not in used)
    letters = {r: next(spare) for (r, _), label in zip(rules, labels) if r in taken - {label}}
    renamed = partial(_renamed, letters, taken)
    roles = renamed(", ".join(role for role, _ in rules)) if len(rules) <= 3 else "..."
    call = f"{names[node]} = {node.op.name}({roles})"
    yield Row(str(number), call, str(node.out.shape), "", f"{renamed('g')} = {g}")
    for position, ((role, formula), label) in enumerate(zip(rules, labels)):
        rule = (renamed(formula), *downstream[position]) if position in downstream else _NO_RULE
        yield Row("", f"  {renamed(role)} = {label}", str(np.shape(node.args[position])), *rule)
    if hidden := len(node.inputs) - len(inputs):
        yield Row("", f"  cut short: {hidden} more inputs", "", "", "")


def _constant(given: Any, value: Any) -> str:
    name = given.name if isinstance(given, Tensor) else None
    return name or (brief(value) if np.size(value) <= 2 else "array")


def _renamed(letters: Mapping[str, str], taken: set[Any], text: str) -> str:
    """`text` with other letters, and with other words for `g` and `out` if a tensor has those."""
    words = {old: new for old, new in [("g", "upstream"), ("out", "output")] if old in taken}
    return re.sub(r"\w+", lambda word: {**words, **letters}.get(word[0], word[0]), text)
