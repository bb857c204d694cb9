"""The checks between a batch's backward pass and the optimizer's step."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ..engine.grad_sum import gradient_of
from ..engine.node import ancestry, clock
from ..engine.tensor import Tensor, assign
from ..introspect.anomaly import AnomalyError, detect_anomaly
from ..nn.module import Module


class NotFinite(Exception):
    """A batch's loss or its gradient is NaN or infinite."""


class Guard:
    """It lets no bad gradient through, and no weight go untrained without a word."""

    def __init__(self, model: Module, optimizer: Any) -> None:
        self.model, self.optimizer, self.started = model, optimizer, next(clock)
        self.look()

    def look(self) -> None:
        """Take note of the model and the optimizer as they are now."""
        self.paths = {p: path for path, p in self.model.named_parameters().items()}
        self.trained = set(getattr(self.optimizer, "params", self.paths))
        self.last_good = {p: p.value for p in self.trained}
        self.earlier_state = self.model.state_dict()

    def check(self, loss: Any) -> None:
        leaves = [node for node in ancestry(loss.node) if node.keeper and not node.op]
        if strays := [node for node in leaves if node.keeper() not in self.trained]:  # type: ignore[misc]
            self._refuse(strays)
        gradients = map(gradient_of, self.trained)
        if not math.isfinite(loss.item() + sum(np.vdot(g, g) for g in gradients if g is not None)):
            raise NotFinite
        self.last_good = {p: p.value for p in self.trained}

    def _refuse(self, strays: list[Any]) -> None:
        """A leaf that the loss made for its own use, such as a tracked copy of x, is no weight."""
        self.paths |= {p: path for path, p in self.model.named_parameters().items()}
        names = [
            self.paths.get(node.keeper())
            or f"a tensor of shape {node.keeper().shape} that would be neither trained nor saved"
            for node in strays
            if node.keeper() in self.paths
            or (node.born < self.started and node.keeper() is not None)
        ]
        if names:
            raise ValueError(
                f"these weights get a gradient, but aren't in the optimizer: {', '.join(names)}. "
                "Was it made for another model, or before a layer was added? Make each layer an "
                "attribute of the model, and then make the optimizer. Or freeze what should stay, "
                "with requires_grad_(False)."
            )

    def fail(self, loss_again: Callable[[], Tensor], epoch: int, what: str) -> NoReturn:
        """Compute the loss again to find the op at fault, and leave the model finite."""
        cause = "The gradient is too large to square."
        try:
            with detect_anomaly():
                loss_again().backward()
        except AnomalyError as anomaly:
            cause = str(anomaly)
        if not all(np.isfinite(p.value).all() for p in self.trained):
            for p, value in self.last_good.items():
                assign(p, value)
        state = self.model.state_dict()  # a running mean may have been spoiled too
        spoiled = [path for path, value in state.items() if not np.isfinite(value).all()]
        state.update({path: self.earlier_state.get(path, state[path]) for path in spoiled})
        self.model.load_state_dict(state)
        raise AnomalyError(
            f"in epoch {epoch}, the {what} stopped being finite. {cause}\n"
            "The weights are still finite. Try a lower learning rate, or standardise the inputs."
        ) from None
