"""Layers that keep the values inside a deep network at a common scale."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine.tensor import Tensor
from .init import new_parameter
from .module import Module
from .support.layer_checks import checked_input, checked_sizes


class _Normalization(Module):
    """After a feature is normalised, a `weight` and a `bias` let it take any scale it needs."""

    def __init__(self, n_features: int, eps: float, dtype: DTypeLike) -> None:
        (self.n_features,) = checked_sizes(n_features=n_features)
        if not eps >= 0:
            raise ValueError(f"eps keeps a variance away from 0, so it can't be {eps}")
        self.eps = float(eps)
        self.weight = new_parameter(np.ones(n_features), dtype)
        self.bias = new_parameter(np.zeros(n_features), dtype)


class LayerNorm(_Normalization):
    """Give each sample mean 0 and variance 1, over its features (Ba, Kiros and Hinton, 2016).

    >>> tg.nn.LayerNorm(2, eps=0)([[10.0, 30.0]]).numpy()
    array([[-1.,  1.]])
    """

    def __init__(self, n_features: int, eps: float = 1e-5, dtype: DTypeLike = np.float64) -> None:
        super().__init__(n_features, eps, dtype)

    def forward(self, x: ArrayLike) -> Tensor:
        x = checked_input(self, x, self.n_features)
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = np.square(centred).mean(axis=-1, keepdims=True)
        return centred / np.sqrt(variance + self.eps) * self.weight + self.bias


class BatchNorm(_Normalization):
    """Give each feature mean 0 and variance 1, over the batch (Ioffe and Szegedy, 2015).

    It keeps running means of both in buffers, and uses those in evaluation mode or when frozen.

    >>> tg.nn.BatchNorm(1, eps=0)([[10.0], [30.0]]).numpy().ravel()
    array([-1.,  1.])
    """

    def __init__(
        self,
        n_features: int,
        momentum: float = 0.1,
        eps: float = 1e-5,
        dtype: DTypeLike = np.float64,
    ) -> None:
        super().__init__(n_features, eps, dtype)
        if not 0 <= momentum <= 1:
            raise ValueError(f"momentum is the newest batch's weight, from 0 to 1, not {momentum}")
        self.momentum = float(momentum)
        self.running_mean = Tensor(np.zeros(n_features, dtype))
        self.running_var = Tensor(np.ones(n_features, dtype))

    def forward(self, x: ArrayLike) -> Tensor:
        x = checked_input(self, x, self.n_features)
        if self.training and (self.weight.requires_grad or self.bias.requires_grad):
            others = tuple(range(x.ndim - 1))  # of an image, each pixel counts as a sample
            mean, variance = x.mean(axis=others), x.var(axis=others)
            self._update_buffers(mean.detach(), variance.detach(), x)
        else:
            mean, variance = self.running_mean, self.running_var
        return (x - mean) * (self.weight / np.sqrt(variance + self.eps)) + self.bias

    def _update_buffers(self, mean: Tensor, variance: Tensor, x: Tensor) -> None:
        n = x.size // self.n_features
        if n < 2:
            raise ValueError(
                f"in training, BatchNorm needs a batch of two rows or more, not shape {x.shape}. "
                "To use the model on one sample, call model.eval() first, or use tg.predict."
            )
        self.running_mean += self.momentum * (mean - self.running_mean)
        self.running_var += self.momentum * (variance * (n / (n - 1)) - self.running_var)
