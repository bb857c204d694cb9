"""The autodiff engine. Read op.py, ops/arithmetic.py, node.py, backward.py and tensor.py first."""

# Importing a file of ops is what teaches NumPy to use them on tensors.
from .ops import assignment, einsum, elementwise, linalg, moves, products, reductions

__all__ = ["assignment", "einsum", "elementwise", "linalg", "moves", "products", "reductions"]
