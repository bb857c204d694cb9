"""Attention, on sequences of shape (batch, time, features)."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine.ops.activations import softmax_op
from ..engine.tensor import Tensor
from .layers import Linear
from .module import Module
from .support.layer_checks import checked_mask, checked_sequences, checked_sizes


class SelfAttention(Module):
    """Each time step takes a weighted mean of all the steps (Vaswani and others, 2017).

    This is multi-head scaled dot-product attention. With `causal=True`, a step can't attend to
    later ones. In `layer(x, mask)`, the mask is (batch, time), and False marks padding, to which no
    step attends.

    >>> tg.nn.SelfAttention(16, n_heads=4)(np.ones((5, 10, 16))).shape
    (5, 10, 16)
    """

    def __init__(
        self, n_features: int, n_heads: int = 1, causal: bool = False, dtype: DTypeLike = np.float64
    ) -> None:
        self.n_features, self.n_heads = checked_sizes(n_features=n_features, n_heads=n_heads)
        if n_features % n_heads:
            raise ValueError(f"the heads split the features, so {n_heads} must divide {n_features}")
        self.causal = bool(causal)
        self.query, self.key, self.value, self.output = (
            Linear(n_features, n_features, dtype) for _ in range(4)
        )

    def forward(self, x: ArrayLike, mask: ArrayLike | None = None) -> Tensor:
        x = checked_sequences(self, x, self.query)
        (batch, time, _), width = x.shape, self.n_features // self.n_heads
        q, k, v = (
            layer(x).reshape(batch, time, self.n_heads, width).swapaxes(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        scores = (q / math.sqrt(width)) @ k.mT  # (batch, head, query, key)
        allowed = np.tri(time, dtype=bool) if self.causal else np.ones((time, time), bool)
        if mask is not None:
            allowed = allowed & checked_mask(mask, x)[:, None, None, :]
        has_keys = allowed.any(axis=-1, keepdims=True)  # a softmax over none would be NaN
        if self.causal or mask is not None:
            scores = scores + np.where(allowed | ~has_keys, 0, -np.inf).astype(x.dtype)
        mixed = softmax_op(scores, axis=-1) @ v
        if mask is not None:
            mixed = np.where(has_keys, mixed, 0)
        return self.output(mixed.swapaxes(1, 2).reshape(x.shape))
