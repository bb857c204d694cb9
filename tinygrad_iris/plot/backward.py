"""The figure of a graph, with its values and gradients."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike

from ..engine.gradients.graph import Step
from ..engine.gradients.sparse import to_dense
from ..engine.node import Node
from ..engine.op import Array
from ..engine.tensor import Tensor
from ..introspect.describe import brief, node_names, watched_pass
from .layout import FONT_SIZE, Box, lay_out
from .style import as_typed, figure_maker

_TITLE_HEIGHT, _MARGIN, _LEAST_WIDTH = 44, 20, 380  # in points
_MOST_INCHES = 60
_LEAF, _RESULT, _CONSTANT, _INK = "#FBE3B0", "#CFE6F5", "#EEEEEE", "#777777"
_GRADIENT = "#D55E00"


@figure_maker
def graph(
    loss: Tensor, seed: ArrayLike | None = None, max_nodes: int = 60, ax: Axes | None = None
) -> Axes:
    """The graph behind `loss`, up to `max_nodes` boxes from it. No `.grad` changes.

    Each use of a value is an edge, which shows its contribution to that value's gradient.
    """
    carried: dict[tuple[Node, int], str] = {}  # by the node that uses a value, and at which input

    def note(step: Step) -> None:
        if (step.node, step.position) in uses:
            carried[step.node, step.position] = brief(to_dense(step.contribution))

    steps = watched_pass(loss, seed, note)
    sources, uses, is_cut = _collect(loss, max_nodes)
    gradients, names = dict(steps), node_names(loss)
    fills = {box: _label(box, *source, names, gradients) for box, source in sources.items()}
    for use, (source, user) in uses.items():  # an edge runs through a label of its own
        source.users.append(Box(carried.get(use, ""), [user], source.is_main, is_on_edge=True))
    results = [box for box in fills if box.is_main]
    results.sort(key=lambda box: -sources[box][0].sequence_number)
    in_order = [*results, *(box for box in fills if not box.is_main)]
    boxes = lay_out([each for box in in_order for each in (*box.users, box)])

    title = "Values flow down the arrows. The gradient on each flows back up.\n"
    if is_cut:
        title += f"Cut short at {len(fills)} boxes. Raise max_nodes to see more."
    else:
        title += "Orange: leaves. Blue: results of ops. Grey: constants."
    return _draw(ax, boxes, fills, title)


def _collect(
    loss: Any, max_nodes: int
) -> tuple[dict[Box, tuple[Any, Array]], dict[Any, Any], bool]:
    """The boxes nearest to the loss, each with its node or constant and its value; the two ends of
    each edge, by its node and position; and whether there were more."""
    box_of = {loss.node: Box()}
    sources = {box_of[loss.node]: (loss.node, loss.node.out if loss.op else loss.value)}
    nodes = [loss.node]
    uses: dict[Any, tuple[Box, Box]] = {}
    for node in nodes:  # the list grows as it is walked, which makes this breadth-first
        for position, (given, value) in enumerate(zip(node.inputs, node.args)):
            source = node.parents.get(position, given)
            box = box_of.get(source) if isinstance(source, Node | Tensor) else None
            if (box is None and len(sources) >= max_nodes) or len(uses) >= 3 * max_nodes:
                return sources, uses, True
            if box is None:
                sources[box := Box()] = source, value
                if isinstance(source, Node | Tensor):
                    box_of[source] = box
                if isinstance(source, Node):
                    nodes.append(source)
            uses[node, position] = box, box_of[node]
    return sources, uses, False


def _label(
    box: Box, source: Any, value: Array, names: Mapping[Node, str], gradients: Mapping[Node, Any]
) -> str:
    """Write the box's text, and return its colour."""
    lines, fill = [f"value {brief(value)}"], _CONSTANT
    if isinstance(source, Node):
        name = f"{names[source]} = {source.op.name}" if source.op else names[source]
        lines.append(f"grad  {brief(gradients[source])}")
        box.is_main, fill = (True, _RESULT) if source.op else (False, _LEAF)
    else:
        name = (source.name if isinstance(source, Tensor) else None) or "constant"
    box.text = "\n".join([f"{name}  {np.shape(value)}" if np.ndim(value) else name, *lines])
    return fill


def _draw(ax: Axes | None, boxes: list[Box], fills: Mapping[Box, str], title: str) -> Axes:
    left, right = min(b.x - b.width / 2 for b in boxes), max(b.x + b.width / 2 for b in boxes)
    middle, width = (left + right) / 2, max(right - left + 2 * _MARGIN, _LEAST_WIDTH)
    height = max(box.top for box in boxes) + _TITLE_HEIGHT
    if ax is None:
        inches = np.array([width, height]) / 72
        ax = plt.figure(figsize=inches * min(1, _MOST_INCHES / inches.max())).add_axes((0, 0, 1, 1))
    room = np.array(ax.get_window_extent().size) * 72 / ax.figure.dpi
    size = FONT_SIZE * min(room[0] / width, room[1] / height)
    ax.set(xlim=(middle - width / 2, middle + width / 2), ylim=(0, height))
    ax.set_axis_off()
    ax.text(middle, height - _TITLE_HEIGHT / 2, title, ha="center", va="center", fontsize=size)

    font: dict[str, Any] = {"fontsize": size, "ha": "center", "va": "center", "ma": "left"}
    font |= as_typed("DejaVu Sans Mono")
    for box, fill in fills.items():
        frame = {"boxstyle": "round,pad=0.45", "facecolor": fill, "edgecolor": _INK}
        ax.text(box.x, box.top - box.height / 2, box.text, bbox=frame, color="black", **font)
    for box in boxes:
        if box.is_on_edge and box.text:
            ax.text(box.x, box.top - box.height / 2, box.text, color=_GRADIENT, **font)
        for user in box.users:
            head = "-" if user.is_on_edge else "-|>"
            style = {"arrowstyle": head, "mutation_scale": size, "color": _INK}
            ax.add_artist(FancyArrowPatch(path=Path(box.arrow_to(user)), **style))
    return ax
