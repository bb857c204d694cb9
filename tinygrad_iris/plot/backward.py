"""The figure of a graph, with its values and gradients."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from numpy.typing import ArrayLike

from ..engine.arrays import Array
from ..engine.backward import Step
from ..engine.patches import assembled
from ..engine.tensor import Tensor
from ..introspect.describe import brief, node_names, watch_backward
from ..introspect.explain import display_width
from .style import as_typed

# Lengths are in points. With a fixed-width font, a box's size follows from its text.
_FONT, _LETTER, _LINE, _PADDING, _GAP = 9, 5.6, 11.5, 5, 22
_TITLE_HEIGHT, _LEAST_WIDTH, _MOST_INCHES = 34, 380, 60
_FILLS = {"leaf": "#FBE3B0", "op": "#CFE6F5", "constant": "#EEEEEE"}


@dataclass(eq=False)
class _Box:
    source: Any  # a tensor, or a constant as it was given
    value: Array
    users: list["_Box"] = field(default_factory=list)
    kind: str = "constant"
    text: str = ""
    depth: int = 0  # the longest path to the loss
    x: float = 0
    y: float = 0

    @property
    def width(self) -> float:
        return _LETTER * max(map(display_width, self.text.split("\n"))) + 2 * _PADDING

    @property
    def height(self) -> float:
        return _LINE * (self.text.count("\n") + 1) + 2 * _PADDING


def graph(
    loss: Tensor, seed: ArrayLike | None = None, max_nodes: int = 60, ax: Axes | None = None
) -> Axes:
    """The graph behind `loss`, up to `max_nodes` boxes from it. No `.grad` changes."""
    gradients: dict[Tensor, Array] = {}

    def keep(step: Step) -> None:
        gradients[step.node._inputs[step.position]] = step.total

    gradients[loss] = watch_backward(loss, seed, keep)
    boxes, is_cut = _collect(loss, max_nodes)
    names = node_names(loss)
    for box in boxes:
        _label(box, names, gradients)
    width, height = _place(boxes)

    title = "Values flow down the arrows, and gradients flow back up.\n"
    if is_cut:
        title += f"Cut short at {max_nodes} boxes. Raise max_nodes to see more."
    else:
        title += "Orange: leaves. Blue: results of ops. Grey: constants."
    if ax is None:
        inches = np.array([width, height]) / 72
        ax = plt.figure(figsize=inches * min(1, _MOST_INCHES / inches.max())).add_axes((0, 0, 1, 1))
    _draw(ax, boxes, title, width, height)
    return ax


def _collect(loss: Tensor, max_nodes: int) -> tuple[list[_Box], bool]:
    """The boxes nearest to the loss, and whether there were more."""
    boxes = [_Box(loss, loss._value)]
    box_of = {id(loss): boxes[0]}
    for box in boxes:  # the list grows as it is walked, which makes this breadth-first
        if not isinstance(box.source, Tensor):
            continue
        for given, value in zip(box.source._inputs, box.source._args):
            if not (isinstance(given, Tensor) and id(given) in box_of):
                if len(boxes) >= max_nodes:
                    return boxes, True
                box_of[id(given)] = _Box(given, value)
                boxes.append(box_of[id(given)])
            box_of[id(given)].users.append(box)
    return boxes, False


def _label(box: _Box, names: dict[Tensor, str], gradients: dict[Tensor, Array]) -> None:
    tensor, shape = box.source, np.shape(box.value)
    lines = [f"value {brief(box.value)}"]
    if isinstance(tensor, Tensor) and tensor in gradients:
        box.kind = "op" if tensor.op else "leaf"
        name = f"{names[tensor]} = {tensor.op.name}" if tensor.op else names[tensor]
        lines.append(f"grad  {brief(assembled(gradients[tensor]))}")
    else:
        name = (tensor.name if isinstance(tensor, Tensor) else None) or "constant"
    box.text = "\n".join([f"{name}  {shape}" if shape else name, *lines])


def _place(boxes: list[_Box]) -> tuple[float, float]:
    """Put each box in a row above all its users, near them and clear of its neighbours."""
    rows = defaultdict(list)
    for box in sorted(boxes, key=lambda b: b.source._born if b.kind == "op" else -1, reverse=True):
        box.depth = max((user.depth + 1 for user in box.users), default=0)
    for box in boxes:
        rows[box.depth].append(box)
    top = _GAP / 2
    for _, row in sorted(rows.items()):
        wishes = {box: sum(user.x for user in box.users) / max(len(box.users), 1) for box in row}
        edge = -np.inf
        for box in sorted(row, key=wishes.__getitem__):
            box.x = max(wishes[box], edge + box.width / 2)
            edge = box.x + box.width / 2 + _GAP / 2
        # Crowding pushed the row to the right. Move it back, so that the ops line up.
        anchors = [box for box in row if box.kind == "op"] or row
        drift = sum(box.x - wishes[box] for box in anchors) / len(anchors)
        tallest = max(box.height for box in row)
        for box in row:
            box.x, box.y = box.x - drift, top + tallest / 2
        top += tallest + _GAP
    left, right = min(b.x - b.width / 2 for b in boxes), max(b.x + b.width / 2 for b in boxes)
    width = max(right - left + 4 * _GAP, _LEAST_WIDTH)
    for box in boxes:
        box.x += width / 2 - (left + right) / 2
    return width, top + _TITLE_HEIGHT


def _draw(ax: Axes, boxes: list[_Box], title: str, width: float, height: float) -> None:
    room = np.array(ax.get_window_extent().size) * 72 / ax.figure.dpi
    scale = min(room[0] / width, room[1] / height)
    ax.set(xlim=(0, width), ylim=(0, height))
    ax.set_axis_off()
    ax.text(width / 2, height - _PADDING, title, ha="center", va="top", fontsize=_FONT * scale)
    font = {"fontsize": _FONT * scale, **as_typed("DejaVu Sans Mono")}
    for box in boxes:
        frame = {
            "boxstyle": "round,pad=0.45",
            "facecolor": _FILLS[box.kind],
            "edgecolor": "#555555",
        }
        ax.text(box.x, box.y, box.text, ha="center", va="center", ma="left", bbox=frame, **font)
        for user in dict.fromkeys(box.users):
            # An arrow that skips rows goes round by the side, clear of the boxes between.
            skips, side = box.depth - user.depth > 1, 1 if box.x > user.x else -1
            start = (
                (box.x + side * box.width / 2, box.y) if skips else (box.x, box.y - box.height / 2)
            )
            entry = np.clip(box.x - user.x, -user.width / 3, user.width / 3)
            end = (
                (user.x + side * user.width / 2, user.y)
                if skips
                else (user.x + entry, user.y + user.height / 2)
            )
            bend = f"arc3,rad={-side * 0.5 / (box.depth - user.depth) ** 0.5 if skips else 0}"
            style = {"arrowstyle": "-|>", "mutation_scale": 10 * scale, "color": "#555555"}
            ax.add_artist(
                FancyArrowPatch(start, end, connectionstyle=bend, shrinkA=0, shrinkB=0, **style)
            )
