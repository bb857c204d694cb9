"""Laying out boxes and arrows in rows, so that no box covers another or lies under an arrow."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ..introspect.explain import display_width

# Lengths are in points. With a fixed-width font, a box's size follows from its text.
FONT_SIZE = 9
_LETTER, _LINE, _PADDING, _GAP = 5.6, 11.5, 4, 18


@dataclass(eq=False)
class Box:
    """Some text, with an arrow to each of `users`."""

    text: str = ""
    users: list["Box"] = field(default_factory=list)
    is_main: bool = False  # the main boxes are kept in line
    is_on_edge: bool = False  # a label that an arrow runs through or, with no text, a point on it
    row: int = 0  # counted from the bottom
    x: float = 0
    top: float = 0
    floor: float = 0  # of its row

    @property
    def width(self) -> float:
        return _LETTER * max(map(display_width, self.text.split("\n"))) + 2 * _PADDING

    @property
    def height(self) -> float:
        if self.is_on_edge:
            return _LINE if self.text else 0
        return _LINE * (self.text.count("\n") + 1) + 2 * _PADDING

    def arrow_to(self, user: "Box") -> list[tuple[float, float]]:
        """Straight down out of this row, and then across the gap to the next."""
        reach = 0 if user.is_on_edge else user.width / 3
        entry = min(max(self.x, user.x - reach), user.x + reach)
        return [(self.x, self.top - self.height), (self.x, self.floor), (entry, user.top)]


def lay_out(boxes: list[Box]) -> list[Box]:
    """Place boxes, each listed after its users, and return them with the points of long arrows."""
    for box in boxes:
        box.row = max((user.row + 1 for user in box.users), default=0)
    placed = [part for box in boxes for part in _with_waypoints(box)]
    rows = defaultdict(list)
    for box in placed:
        rows[box.row].append(box)
    floor = _GAP / 2
    for _, row in sorted(rows.items()):
        _spread(row)
        top = floor + max(box.height for box in row)
        for box in row:
            box.top, box.floor = top, floor
        floor = top + _GAP
    return placed


def _with_waypoints(box: Box) -> list[Box]:
    """An arrow that skips rows gets a place of its own in each of them."""
    waypoints = []
    for position, user in enumerate(box.users):
        for row in range(user.row + 1, box.row):
            waypoints.append(user := Box(users=[user], is_on_edge=True, row=row))
        box.users[position] = user
    return [box, *waypoints]


def _spread(row: list[Box]) -> None:
    """Put each box as near to its users as its neighbours allow."""
    targets = {box: sum(user.x for user in box.users) / max(len(box.users), 1) for box in row}
    edge = -np.inf
    for box in sorted(row, key=targets.__getitem__):
        box.x = max(targets[box], edge + box.width / 2)
        edge = box.x + box.width / 2 + _GAP / 2
    # Crowding pushed the row to the right. Move it back.
    anchors = [box for box in row if box.is_main] or row
    drift = sum(box.x - targets[box] for box in anchors) / len(anchors)
    for box in row:
        box.x -= drift
