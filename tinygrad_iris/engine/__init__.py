"""The autodiff engine. Read op.py, node.py, backward.py and tensor.py first, then ops/."""

from . import ops as ops  # importing the ops is what teaches Tensor and NumPy to use them
