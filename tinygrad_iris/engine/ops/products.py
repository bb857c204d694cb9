"""Matrix products. For `out = a @ b`, the gradients are `g @ b.T` and `a.T @ g`."""

import math
from typing import Any

import numpy as np

from ..arrays import Array
from ..dispatch import implements
from ..node import value_of
from ..op import primitive
from .elementwise import multiply


def _matmul(a: Array, b: Array) -> Array:
    try:
        return a @ b
    except ValueError:
        raise ValueError(
            "the first needs as many columns as the second has rows, and any axes before those "
            "must broadcast. Is a transpose missing?"
        ) from None


def _matmul_by_left(g: Array, out: Array, a: Array, b: Array) -> Array:
    """g @ b.T"""
    if b.ndim == 1:
        return g[..., None] * b
    if a.ndim == 1:
        return (b @ g[..., None])[..., 0]
    return g @ _flipped(b)


def _matmul_by_right(g: Array, out: Array, a: Array, b: Array) -> Array:
    """a.T @ g"""
    if a.ndim == 1:
        return g * a if b.ndim == 1 else a[:, None] * g[..., None, :]
    if b.ndim == 1:
        return (g[..., None, :] @ a)[..., 0, :]
    if b.ndim == 2 < a.ndim:  # one tall product, and not one per batch that are then summed
        rows = math.prod(a.shape[:-1])
        a, g = a.reshape((rows, a.shape[-1])), g.reshape((rows, g.shape[-1]))
    return _flipped(a) @ g


def _flipped(matrices: Array) -> Array:
    return matrices.T if matrices.ndim == 2 else matrices.swapaxes(-1, -2)


matmul = primitive(np.matmul, _matmul_by_left, _matmul_by_right, forward=_matmul)

# A whole layer as one node. On small matrices, `dot` starts up faster than `@`.
linear = primitive(
    "linear",
    lambda g, out, x, weight, bias: g.dot(weight.T),
    lambda g, out, x, weight, bias: x.T.dot(g),
    lambda g, out, x, weight, bias: g,
    forward=lambda x, weight, bias: np.dot(x, weight) + bias,
)


@implements(np.dot)
def _dot(a: Any, b: Any) -> Any:
    a_axes, b_axes = np.ndim(value_of(a)), np.ndim(value_of(b))  # skips the dispatch
    if a_axes == 0 or b_axes == 0:
        return multiply(a, b)
    if a_axes == 1 or b_axes <= 2:
        return matmul(a, b)
    # Here dot pairs each row of a with each matrix of b, where matmul would match their batches.
    *rows, columns = np.shape(a)
    return matmul(np.reshape(a, (*rows, *[1] * (b_axes - 1), columns)), b)[..., 0, :]


@implements(np.outer)
def _outer(a: Any, b: Any) -> Any:
    return multiply(np.reshape(a, (-1, 1)), np.ravel(b))
