"""Optimizers: they turn gradients into better parameters."""

from .adam import Adam, AdamW
from .clipping import clip_grad_norm
from .conjugate import Result, conjugate_gradient
from .optimizer import Optimizer
from .sgd import SGD

__all__ = ["Optimizer", "SGD", "Adam", "AdamW", "conjugate_gradient", "Result", "clip_grad_norm"]
