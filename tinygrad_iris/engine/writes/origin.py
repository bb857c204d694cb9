"""How a tensor takes a write. One that is meant for a user's own tensor takes effect, or raises.

NumPy's `w[0]` is a view, so a write to it changes `w`. Ours is a new tensor, and such a write would
be lost. So each tensor knows its origin:

    origin          t += 1          t[i] = 1       t.data[i] = 1
    USER            in place        in place       in place
    PARAMETER       as USER, but the first two only under no_grad or when it is frozen
    OP              t = t + 1       in place       in place
    PART_OF_OP      t = t + 1       refused        in place
    PART_OF_USER    t = t + 1       refused        refused
    ROW_OF_USER     refused         refused        refused

On a tracked OP, `t[i] = 1` is an op itself, and under no_grad `t += 1` keeps the node: see
ops/assignment.py.

Python runs `w[i] += 1` as `t = w[i]; t += 1; w[i] = t`, so a part has to allow `+=`. The row in
`for row in w` is never put back, so it doesn't.
"""

from enum import Enum, auto
from typing import Any

import numpy as np

from ..op import Array

LOST_WRITE = (
    "indexing, reshaping or transposing makes a new tensor, so this would not change the original. "
    "Write to the original, as in x[i, j] = value or x[i] -= step (for a parameter, inside `with "
    "tg.no_grad():`). Or write to a copy, after s = s.copy()."
)


class Origin(Enum):
    USER = auto()  # from Tensor(), detach() or an untracked copy()
    PARAMETER = auto()  # it was given requires_grad=True, and may have been frozen since
    OP = auto()
    PART_OF_OP = auto()  # NumPy would have made it a view
    PART_OF_USER = auto()
    ROW_OF_USER = auto()

    def of_part(self) -> "Origin":
        return Origin.PART_OF_OP if self in (Origin.OP, Origin.PART_OF_OP) else Origin.PART_OF_USER

    def check_writable(self) -> None:
        if self in (Origin.PART_OF_USER, Origin.ROW_OF_USER):
            raise TypeError(LOST_WRITE)

    def guarded(self, data: Array) -> Array:
        """`data`, made read-only if a write to it would be lost."""
        if self in (Origin.PART_OF_USER, Origin.ROW_OF_USER):
            data = data.view(_ReadOnly)
            data.setflags(write=False)
        return data


class _ReadOnly(np.ndarray[Any, Any]):
    """A read-only array that says why it is, where NumPy would say only that it is."""

    def __setitem__(self, index: Any, value: Any) -> None:
        if not self.flags.writeable:
            raise TypeError(LOST_WRITE)
        super().__setitem__(index, value)

    def __array_ufunc__(self, *call: Any, **options: Any) -> Any:
        ufunc, method, *args = call  # NumPy's versions type the first two in ways that clash
        if "out" in options:
            if any(type(out) is _ReadOnly and not out.flags.writeable for out in options["out"]):
                raise TypeError(LOST_WRITE)
            options["out"] = tuple(map(_plain, options["out"]))
        return getattr(ufunc, method)(*map(_plain, args), **options)

    def __repr__(self) -> str:
        return repr(_plain(self))


def _plain(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, _ReadOnly) else value
