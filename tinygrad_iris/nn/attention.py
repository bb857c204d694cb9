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


class _Attention(Module):
    """Multi-head scaled dot-product attention (Vaswani and others, 2017)."""

    def __init__(self, n_features: int, n_heads: int = 1, dtype: DTypeLike = np.float64) -> None:
        self.n_features, self.n_heads = checked_sizes(n_features=n_features, n_heads=n_heads)
        if n_features % n_heads:
            raise ValueError(f"the heads split the features, so {n_heads} must divide {n_features}")
        layers = [Linear(n_features, n_features, dtype) for _ in range(4)]
        self.query, self.key, self.value, self.output = layers

    def _attend(self, x: Tensor, context: Tensor, mask: ArrayLike | None, causal: bool) -> Tensor:
        """softmax(q @ k.T / sqrt(width)) @ v, with queries from `x` and the rest from `context`."""
        width = self.n_features // self.n_heads
        q, k, v = (
            each.reshape(*each.shape[:2], self.n_heads, width).swapaxes(1, 2)
            for each in (self.query(x), self.key(context), self.value(context))
        )
        scores = (q / math.sqrt(width)) @ k.mT  # (batch, head, query, key)
        allowed = np.tri(x.shape[1], dtype=bool) if causal else np.ones(scores.shape[2:], bool)
        if mask is not None:
            allowed = allowed & checked_mask(mask, context)[:, None, None, :]
        has_keys = allowed.any(axis=-1, keepdims=True)  # a softmax over none would be NaN
        if causal or mask is not None:
            scores = scores + np.where(allowed | ~has_keys, 0, -np.inf).astype(x.dtype)
        mixed = softmax_op(scores, axis=-1) @ v
        if mask is not None:
            mixed = np.where(has_keys, mixed, 0)
        return self.output(mixed.swapaxes(1, 2).reshape(x.shape))


class SelfAttention(_Attention):
    """Each time step takes a weighted mean of all the steps; or with `causal`, of no later ones.

    In `layer(x, mask)`, the mask is (batch, time). False marks padding, to which no step attends.

    >>> tg.nn.SelfAttention(16, n_heads=4)(np.ones((5, 10, 16))).shape
    (5, 10, 16)
    """

    def __init__(
        self, n_features: int, n_heads: int = 1, causal: bool = False, dtype: DTypeLike = np.float64
    ) -> None:
        super().__init__(n_features, n_heads, dtype)
        self.causal = bool(causal)

    def forward(self, x: ArrayLike, mask: ArrayLike | None = None) -> Tensor:
        x = checked_sequences(self, x, self.query)
        return self._attend(x, x, mask, self.causal)


class CrossAttention(_Attention):
    """Each step of `x` takes a weighted mean of the steps of `context`, which the mask is for.

    >>> tg.nn.CrossAttention(16)(np.ones((5, 3, 16)), np.ones((5, 10, 16))).shape
    (5, 3, 16)
    """

    def forward(self, x: ArrayLike, context: ArrayLike, mask: ArrayLike | None = None) -> Tensor:
        x, context = (checked_sequences(self, each, self.query) for each in (x, context))
        if len(x) != len(context):
            raise ValueError(f"x {x.shape} and its context {context.shape} need one batch size")
        return self._attend(x, context, mask, causal=False)
