"""Keeping one steep batch from throwing the parameters far away."""

import math
from collections.abc import Iterable

import numpy as np

from ..engine.gradients.accumulation import gradients_in, scale_gradients
from ..engine.tensor import Tensor
from .support.checks import checked_parameters


def clip_grad_norm(params: Iterable[Tensor], max_norm: float) -> float:
    """Scale all the gradients down together, if their norm is over `max_norm`. Return that norm.

    >>> w = tg.Tensor([0.0, 0.0], requires_grad=True)
    >>> w.grad = [30, 40]
    >>> tg.optim.clip_grad_norm([w], 5), w.grad.round(3)
    (50.0, array([3., 4.]))
    """
    if not max_norm >= 0:
        raise ValueError(f"max_norm must be 0 or more, not {max_norm}")
    listed = checked_parameters([params] if isinstance(params, Tensor) else params)
    gradients = gradients_in(listed)
    # In float64, where the square of a float32 gradient that has exploded still fits.
    norm = math.hypot(*(np.linalg.norm(g.astype(np.float64).ravel()) for g in gradients.values()))
    if not math.isfinite(norm):
        raise FloatingPointError(
            f"the gradients' norm is {norm}, which no scaling can mend. detect_anomaly() shows why."
        )
    scale_gradients(gradients, min(float(max_norm) / (norm + 1e-6), 1))  # PyTorch's factor
    return norm
