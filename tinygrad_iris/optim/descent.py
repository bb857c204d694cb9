"""SGD, Adam and AdamW. Each is one update rule, and gives PyTorch's numbers."""

from collections.abc import Iterable

import numpy as np

from ..engine.op import Array
from ..engine.tensor import Tensor
from .optimizer import Optimizer, in_range


class SGD(Optimizer):
    """Gradient descent. With momentum, it follows a running sum of the gradients.

    >>> w = tg.Tensor(1.0, requires_grad=True)
    >>> optimizer = tg.optim.SGD([w], lr=0.25)
    >>> (w * w).backward()
    >>> optimizer.step()
    >>> w.item()
    0.5
    """

    n_moments = 1

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float,
        momentum: float = 0.0,
        nesterov: bool = False,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(params, lr)
        if nesterov and not momentum:
            raise ValueError("nesterov=True needs a momentum, such as momentum=0.9")
        self.momentum, self.nesterov = in_range("momentum", momentum), bool(nesterov)
        self.weight_decay = in_range("weight_decay", weight_decay)

    def update(self, w: Array, g: Array, t: int, *moments: Array) -> Array:
        (velocity,) = moments
        if self.weight_decay:
            g = g + self.weight_decay * w
        if self.momentum:
            velocity *= self.momentum
            velocity += g
            g = g + self.momentum * velocity if self.nesterov else velocity
        return w - self.lr * g


class Adam(Optimizer):
    """Steps of about `lr` for each weight, however large its gradient (Kingma and Ba, 2015).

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

    def update(self, w: Array, g: Array, t: int, *moments: Array) -> Array:
        (m, v), (beta1, beta2) = moments, self.betas
        if self.weight_decay:
            w, g = self._decayed(w, g)
        m *= beta1  # the running mean of the gradient
        m += (1 - beta1) * g
        v *= beta2  # and of its square
        v += (1 - beta2) * g * g
        # Both start at 0, so early on they are too small. As in the paper's section 2, the
        # correction goes into the step size, which spares two passes over the arrays.
        m_bias, v_bias = 1 - beta1**t, (1 - beta2**t) ** 0.5
        step_size = self.lr * v_bias / m_bias
        return w - step_size * m / (np.sqrt(v) + self.eps * v_bias)

    def _decayed(self, w: Array, g: Array) -> tuple[Array, Array]:
        return w, g + self.weight_decay * w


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

    def _decayed(self, w: Array, g: Array) -> tuple[Array, Array]:
        return w * (1 - self.lr * self.weight_decay), g
