"""The library's ops, each with its value and its derivative side by side."""

from . import activations, elementwise, products, reductions, shapes

__all__ = ["activations", "elementwise", "products", "reductions", "shapes"]
