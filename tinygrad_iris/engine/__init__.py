"""The autodiff engine. Read op.py, ops/arithmetic.py, node.py, backward.py and tensor.py first."""

# Importing a file of ops is what teaches NumPy to use them on tensors.
from .ops import einsum, elementwise, linalg, moves, products, reductions

__all__ = ["einsum", "elementwise", "linalg", "moves", "products", "reductions"]
