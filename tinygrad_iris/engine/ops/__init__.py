"""The library's ops, each with its value and its derivative side by side. Start at elementwise."""

from . import (
    activations,
    einsum,
    elementwise,
    indexing,
    linalg,
    moves,
    products,
    reductions,
    shapes,
    windows,
)

__all__ = ["activations", "einsum", "elementwise", "indexing", "linalg", "moves"]
__all__ += ["products", "reductions", "shapes", "windows"]
