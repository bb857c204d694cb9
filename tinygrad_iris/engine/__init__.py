"""The autodiff engine. Read op.py, node.py, backward.py and tensor.py first, then ops/."""

from . import copies, ops  # importing these is what teaches Tensor and NumPy to use them

__all__ = ["copies", "ops"]
