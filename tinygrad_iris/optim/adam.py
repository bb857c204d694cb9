"""Adam and AdamW, with the same results as PyTorch's."""

from collections.abc import Iterable

import numpy as np

from ..engine.op import Array
from ..engine.tensor import Tensor
from .support.checks import in_range
from .support.flat import FlatOptimizer, elementwise  # a subclass of Optimizer; see `update`


class Adam(FlatOptimizer):
    """Steps of up to about `lr` for each element, whatever its gradient (Kingma and Ba, 2015).

    >>> w = tg.Tensor([1.0, 1.0], requires_grad=True)
    >>> optimizer = tg.optim.Adam([w], lr=0.1)
    >>> (w * [1.0, 1000.0]).sum().backward()
    >>> optimizer.step()
    >>> w.data
    array([0.9, 0.9])
    """

    n_moments = 2

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(params, lr)
        self.betas = tuple(in_range("each of betas", beta, below=1) for beta in betas)
        self.eps, self.weight_decay = in_range("eps", eps), in_range("weight_decay", weight_decay)

    @elementwise  # so FlatOptimizer's `step` calls it once, on all the parameters laid end to end
    def update(self, w: Array, g: Array, t: int, *moments: Array) -> Array:
        """The paper's Algorithm 1."""
        (m, v), (beta1, beta2) = moments, self.betas
        if self.weight_decay:
            w, g = self._with_weight_decay(w, g)
        m *= beta1  # the first moment: a running mean of the gradient
        m += (1 - beta1) * g
        v *= beta2  # the second moment: a running mean of its square
        v += (1 - beta2) * g * g
        m_hat = m / (1 - beta1**t)  # bias correction: both start at 0, so at first are too small
        v_hat = v / (1 - beta2**t)
        return w - self.lr * m_hat / (np.sqrt(v_hat) + self.eps)

    def _with_weight_decay(self, w: Array, g: Array) -> tuple[Array, Array]:
        return w, g + self.weight_decay * w  # the gradient of an L2 penalty


class AdamW(Adam):
    """Adam whose weight decay shrinks the weights directly (Loshchilov and Hutter, 2019)."""

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)

    def _with_weight_decay(self, w: Array, g: Array) -> tuple[Array, Array]:
        return w * (1 - self.lr * self.weight_decay), g
