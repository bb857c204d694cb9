"""Sparse gradients. The gradient of `x[i]` with respect to `x` is zero everywhere but at `i`.

Writing out those zeros for each `x[i]` would make a loop over the rows of `x` quadratic. So the
rule returns only the index and the values there. The dense array is made once, at the turn of `x`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..numpy_api.arrays import Shape
from ..op import Array
from ..ops.variadic import Variadic
from ..support.tracing import primitive

Index = tuple[Any, ...]


@dataclass(slots=True)
class SparseGradient:
    """The gradient of `x`, held as pieces and the indices where they go."""

    x: Array
    indices: list[Index]
    pieces: list[Array]
    n_elements: int  # in the pieces
    dense: Array = None  # the sum of the contributions that came as dense arrays

    shape = property(lambda self: self.x.shape)
    dtype = property(lambda self: self.x.dtype)

    def __add__(self, other: Array) -> "SparseGradient":
        if not isinstance(other, SparseGradient):
            dense = other if self.dense is None else self.dense + other
            return SparseGradient(self.x, self.indices, self.pieces, self.n_elements, dense)
        if self.n_elements > self.x.size:  # the pieces take more room than the dense array would
            return other + to_dense(self)
        # The backward pass keeps only the sum, so the lists can be extended in place.
        self.indices += other.indices
        self.pieces += other.pieces
        self.n_elements += other.n_elements
        return self


def add_gradients(total: Array, contribution: Array) -> Array:
    """`total + contribution`, where either may be sparse."""
    if isinstance(contribution, SparseGradient) and not isinstance(total, SparseGradient):
        return contribution + total
    return total + contribution


def to_dense(gradient: Array) -> Array:
    if not isinstance(gradient, SparseGradient):
        return gradient
    dense = scattered(*gradient.pieces, indices=tuple(gradient.indices), shape=gradient.shape)
    return dense if gradient.dense is None else gradient.dense + dense


@primitive
def scatter(*pieces: Array, indices: tuple[Index, ...], shape: Shape) -> Array:
    """Add each piece to an array of zeros, at its index."""
    total = np.zeros(shape, pieces[0].dtype)
    for index, piece in zip(indices, pieces):
        if any(isinstance(part, np.ndarray) and part.dtype != bool for part in index):
            np.add.at(total, index, piece)  # `+=` would count a repeated position only once
        else:
            total[index] += piece
    return total


# Scattering and indexing are each other's derivative.
scattered = Variadic(
    "scatter", scatter, lambda g, _, *pieces, indices, shape: [g[i] for i in indices]
)
