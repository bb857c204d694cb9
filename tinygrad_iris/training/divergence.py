"""Stopping a training run that has met a NaN or an infinity, before the weights are lost."""

import math
from collections.abc import Callable
from typing import NoReturn

import numpy as np

from ..engine.node import ancestry, clock
from ..engine.op import Array
from ..engine.random import generator
from ..engine.tensor import Tensor, assign
from ..introspect.anomaly import AnomalyError, detect_anomaly


class DivergenceGuard:
    """Runs each batch's backward pass, and lets no bad gradient through to the optimizer."""

    def __init__(self, params: list[Tensor], batch_loss: Callable[[Array, Array], Tensor]) -> None:
        self.params, self.batch_loss = params, batch_loss
        self.last_good = [p.value for p in params]
        self.is_first_batch, self.started = True, next(clock)

    def backward(self, x: Array, y: Array, epoch: int) -> None:
        """Set each parameter's gradient for this batch."""
        for p in self.params:
            p.grad = None
        random_state = generator().bit_generator.state
        loss = self.batch_loss(x, y)
        if self.is_first_batch:
            self._check_graph(loss)
        loss.backward()
        squares = [np.vdot(p.grad, p.grad) for p in self.params if p.grad is not None]
        if not math.isfinite(loss.item() + sum(squares)):
            generator().bit_generator.state = random_state  # so that dropout repeats itself
            self.fail(x, y, epoch, "loss or its gradient")
        self.last_good = [p.value for p in self.params]

    def _check_graph(self, loss: object) -> None:
        self.is_first_batch = False
        if not isinstance(loss, Tensor):
            raise TypeError(f"the loss must return a Tensor, not a {type(loss).__name__}")
        leaves = {
            node.keeper()
            for node in ancestry(loss.node)
            if not node.op and node.keeper and node.born < self.started
        }
        if strays := leaves - set(self.params):
            raise ValueError(
                f"a tensor of shape {strays.pop().shape} requires a gradient, but would be neither "
                "trained nor saved. Make it, or its layer, an attribute of the model, or freeze it."
            )

    def fail(self, x: Array, y: Array, epoch: int, what: str) -> NoReturn:
        """Run these rows again to find the op at fault, and leave the weights finite."""
        cause = "The gradient is too large to square."
        try:
            with detect_anomaly():
                self.batch_loss(x, y).backward()
        except AnomalyError as anomaly:
            cause = str(anomaly)
        if not all(np.isfinite(p.value).all() for p in self.params):
            for p, value in zip(self.params, self.last_good):
                assign(p, value)
        raise AnomalyError(
            f"in epoch {epoch}, the {what} stopped being finite. {cause}\n"
            "The weights are still finite. Try a lower learning rate, or standardise the inputs."
        )
