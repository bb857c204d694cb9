"""The checks that run beside `fit`'s loop, and the state in which the loop leaves the model."""

import math
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

import numpy as np

from ...engine.gradients.accumulation import gradients_in
from ...engine.gradients.graph import leaves_behind
from ...engine.node import counter
from ...engine.op import Array
from ...engine.support.mode import using
from ...engine.support.random import generator
from ...engine.tensor import assign
from ...introspect.anomaly import AnomalyError, detect_anomaly
from ...nn.support.mode import evaluating
from .inputs import as_batch
from .preparation import Task


class Guard:
    """It lets no bad gradient through, and no parameter go untrained without a word."""

    def __init__(self, task: Task) -> None:
        self.task, self.model, self.optimizer = task, task.model, task.optimizer
        self.started, self.epochs_done = next(counter), 0

    def __enter__(self) -> None:
        self.earlier_notes, self.model.fit_notes = self.model.fit_notes, self.task.notes
        self.earlier_modes = [(each, each.training) for _, each in self.model.named_modules()]
        self.model.eval()  # between epochs too, where a callback may use it
        self._snapshot()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.model.eval().zero_grad()
        if isinstance(error, KeyboardInterrupt):
            print(f"Interrupted after {self.epochs_done} whole epochs.", file=sys.stderr)
        if isinstance(error, ValueError | TypeError) and not self.epochs_done:
            self.model.fit_notes = self.earlier_notes  # the run was refused
            for module, was_training in self.earlier_modes:
                module.training = was_training

    def _snapshot(self) -> None:
        """Take note of the model and the optimizer as they are now."""
        self.trained = set(getattr(self.optimizer, "params", None) or self.model.parameters())
        self.last_finite = {p: p.value for p in self.trained}
        self.earlier_state = self.model.state_dict()

    def watch(self, batches: Iterable[Array]) -> Iterator[tuple[Any, Array]]:
        """Each batch's samples, by their indices. It notes what repeating the step would need."""
        self._snapshot()
        for indices in batches:
            self.indices, self.random_state = indices, generator().bit_generator.state
            yield self.task.batch(indices)

    def check(self, loss: Any) -> None:
        leaves = leaves_behind(loss.node)
        if untrained := {node: p for node, p in leaves.items() if p not in self.trained}:
            self._refuse(untrained)
        gradients = gradients_in(self.trained).values()
        if not math.isfinite(loss.item() + sum(np.vdot(g, g) for g in gradients)):
            generator().bit_generator.state = self.random_state  # so that dropout repeats itself
            self._fail(*self.task.batch(self.indices), "loss or its gradient")
        self.last_finite = {p: p.value for p in self.trained}

    def checked(self, metrics: dict[str, float]) -> dict[str, float]:
        for prefix, part in self.task.evaluators.items():
            if not math.isfinite(metrics[f"{prefix}loss"]):
                with evaluating(), using(recording=True):
                    self._fail(as_batch(part.x), part.y, f"{prefix}loss")
        self.epochs_done += 1
        return metrics

    def _refuse(self, untrained: dict[Any, Any]) -> None:
        """A leaf that the loss made for its own use, such as a tracked x, is no parameter."""
        paths = {p: path for path, p in self.model.named_parameters()}
        names = [
            paths.get(p) or f"a tensor of shape {p.shape} that would be neither trained nor saved"
            for node, p in untrained.items()
            if p in paths or (node.sequence_number < self.started and p is not None)
        ]
        if names:
            raise ValueError(
                "these parameters get a gradient, but aren't in the optimizer: "
                f"{', '.join(names)}. Was it made for another model, or before a layer was added? "
                "Make each layer an attribute of the model, and then make the optimizer. Or freeze "
                "what should stay, with requires_grad_(False)."
            )

    def _fail(self, x: Any, y: Array, what: str) -> NoReturn:
        """Compute the loss again to find the op at fault, and leave the model finite."""
        cause = "The gradient is too large to square."
        try:
            with detect_anomaly():
                self.task.loss_of(self.model(x), y).backward()
        except AnomalyError as anomaly:
            cause = str(anomaly)
        if not all(np.isfinite(p.value).all() for p in self.trained):
            for p, value in self.last_finite.items():
                assign(p, value)
        state = self.model.state_dict()  # a running mean may have been spoiled too
        spoiled = [path for path, value in state.items() if not np.isfinite(value).all()]
        state.update({path: self.earlier_state.get(path, state[path]) for path in spoiled})
        self.model.load_state_dict(state)
        raise AnomalyError(
            f"in epoch {self.epochs_done + 1}, the {what} stopped being finite. {cause}\n"
            "The parameters are still finite. Try a lower learning rate, or standardise the inputs."
        ) from None
