"""Optimizers: they turn gradients into better parameters."""

from .clipping import clip_grad_norm
from .conjugate import Result, conjugate_gradient
from .descent import SGD, Adam, AdamW
from .optimizer import Optimizer

__all__ = ["Optimizer", "SGD", "Adam", "AdamW", "conjugate_gradient", "Result", "clip_grad_norm"]
