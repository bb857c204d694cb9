"""The gradient of `x[index]`: zero everywhere, but for one patch.

Writing out those zeros for each `x[i]` would make a loop over the rows of `x` quadratic. So the
backward pass collects the patches, and lays them on one array when `x` has its turn.
"""

from typing import Any

import numpy as np

from .arrays import Array, Shape
from .shortcuts import add_at

Index = tuple[Any, ...]


class Patches:
    """A gradient shaped like `whole`, held as pieces and the places where they go."""

    def __init__(self, whole: Array, index: Index, piece: Array) -> None:
        self.shape, self.dtype = whole.shape, whole.dtype
        self.indices, self.pieces = [index], [piece]

    def __add__(self, other: Array) -> "Patches":
        # The backward pass keeps only the sum, so the lists can be extended in place.
        other = as_patches(other)
        self.indices += other.indices
        self.pieces += other.pieces
        return self


def as_patches(gradient: Array) -> Patches:
    """A whole array is one patch that covers everything."""
    return gradient if type(gradient) is Patches else Patches(gradient, (...,), gradient)


def assembled(gradient: Array) -> Array:
    """`gradient` as a whole array."""
    if type(gradient) is not Patches:
        return gradient
    return scatter(*gradient.pieces, indices=tuple(gradient.indices), shape=gradient.shape)


def scatter(*pieces: Array, indices: tuple[Index, ...], shape: Shape) -> Array:
    """Add each piece to an array of zeros, at its index."""
    for piece in pieces:
        if not isinstance(piece, np.ndarray | np.generic):  # let it record the call, as NumPy would
            return piece.__array_function__(
                scatter, (), pieces, {"indices": indices, "shape": shape}
            )
    total = np.zeros(shape, pieces[0].dtype)
    for index, piece in zip(indices, pieces):
        if any(isinstance(part, np.ndarray) and part.dtype != bool for part in index):
            add_at(total, index, piece)  # `+=` would count a repeated position only once
        else:
            total[index] += piece
    return total
