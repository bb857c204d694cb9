"""NumPy's other products of vectors and matrices. Nearly all are built from `*` and `@`."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..numpy_api.dispatch import NoRule, implements
from ..op import Op
from .arithmetic import matmul, multiply
from .shapes import reshape

cross = Op(
    "cross", np.cross, lambda g, out, a, b: np.cross(b, g), lambda g, out, a, b: np.cross(g, a)
)


@implements(np.tensordot)
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    """Bring the summed axes together, and it is one matrix product."""
    of_a, of_b = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    of_a, of_b = normalize_axis_tuple(of_a, np.ndim(a)), normalize_axis_tuple(of_b, np.ndim(b))
    a, b = np.moveaxis(a, of_a, range(-len(of_a), 0)), np.moveaxis(b, of_b, range(len(of_b)))
    rows, summed = a.shape[: a.ndim - len(of_a)], b.shape[: len(of_b)]
    columns = b.shape[len(of_b) :]
    if a.shape[len(rows) :] != summed:
        raise ValueError(f"can't sum axes of lengths {a.shape[len(rows) :]} against {summed}")
    m, k, n = map(math.prod, (rows, summed, columns))
    return reshape(matmul(a.reshape((m, k)), b.reshape((k, n))), shape=rows + columns)


@implements(np.dot)
def _dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return multiply(a, b)
    return matmul(a, b) if np.ndim(b) <= 2 else _tensordot(a, b, (-1, -2))


@implements(np.inner)
def _inner(a: Any, b: Any) -> Any:
    return _dot(a, b) if np.ndim(a) == 0 or np.ndim(b) <= 1 else _tensordot(a, b, (-1, -1))


@implements(np.outer)
def _outer(a: Any, b: Any) -> Any:
    return multiply(np.reshape(a, (-1, 1)), np.ravel(b))


@implements(np.kron)
def _kron(a: Any, b: Any) -> Any:
    """Each axis of `a` gets the same axis of `b` after it, and then each such pair is merged."""
    n = max(np.ndim(a), np.ndim(b))
    of_a, of_b = ((1,) * (n - np.ndim(x)) + np.shape(x) for x in (a, b))
    a = np.reshape(a, [length for m in of_a for length in (m, 1)]) if np.ndim(a) else a
    b = np.reshape(b, [length for m in of_b for length in (1, m)]) if np.ndim(b) else b
    return reshape(multiply(a, b), shape=tuple(i * j for i, j in zip(of_a, of_b)))


@implements(np.trace)
def _trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return np.diagonal(a, offset, axis1, axis2).sum(axis=-1)


@implements(np.cross)
def _cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Any:
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis, axis, axis)
    a, b = np.moveaxis(a, axisa, -1), np.moveaxis(b, axisb, -1)
    if (a.shape[-1], b.shape[-1]) != (3, 3):
        raise NoRule("np.cross has a rule for vectors of three elements. Add a third that is 0.")
    return np.moveaxis(cross(a, b), -1, axisc)
