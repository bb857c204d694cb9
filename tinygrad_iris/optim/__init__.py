"""Optimizers: they turn gradients into better parameters."""

from functools import partial
from typing import TYPE_CHECKING

from ..engine.hints.errors import refuse_in_module
from .adam import Adam, AdamW
from .clipping import clip_grad_norm
from .conjugate import Result, conjugate_gradient
from .optimizer import Optimizer
from .sgd import SGD

__all__ = ["Optimizer", "SGD", "Adam", "AdamW", "conjugate_gradient", "Result", "clip_grad_norm"]

if not TYPE_CHECKING:  # a name that only PyTorch has gets an error that says what to write
    __getattr__ = partial(refuse_in_module, __name__, "optim")
