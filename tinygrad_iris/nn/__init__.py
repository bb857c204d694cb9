"""Models: `Module`, the layers built on it, and the losses."""

from .layers import Dropout, Linear, ReLU, Sequential, Sigmoid, Softmax, Standardize, Tanh
from .module import Module

__all__ = ["Module", "Sequential", "Linear", "Standardize", "Dropout"]
__all__ += ["ReLU", "Tanh", "Sigmoid", "Softmax"]
