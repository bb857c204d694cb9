"""Stochastic gradient descent, with the same results as PyTorch's."""

from collections.abc import Iterable

from ..engine.op import Array
from ..engine.tensor import Tensor
from .support.checks import in_range
from .support.flat import FlatOptimizer, elementwise  # a subclass of Optimizer; see `update`


class SGD(FlatOptimizer):
    """Step against the gradient. With momentum, follow a decaying sum of the gradients instead.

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

    @elementwise  # so FlatOptimizer's `step` calls it once, on all the parameters laid end to end
    def update(self, w: Array, g: Array, t: int, *moments: Array) -> Array:
        (velocity,) = moments
        if self.weight_decay:
            g = g + self.weight_decay * w
        if self.momentum:
            velocity *= self.momentum
            velocity += g
            g = g + self.momentum * velocity if self.nesterov else velocity
        return w - self.lr * g
