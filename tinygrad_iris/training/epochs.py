"""What lies around `fit`'s step: checking the data, shuffling, measuring, and who runs it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..engine.mode import current_mode, using
from ..engine.op import Array
from ..engine.random import generator
from ..engine.tensor import Tensor
from ..nn.module import FitNotes, Module, training_mode
from ..nn.normalization import BatchNorm
from . import job
from .compilable import compiled_for
from .compiled import Compiled
from .evaluation import Measure, blocks, evaluating
from .guard import Guard, NotFinite
from .inputs import Intake, columns_of, scores_of
from .job import Loss

_STEPS_AT_ONCE = 64  # a replay is checked this often, and Ctrl-C loses no more


def settle(model: Module, loss: Loss, training: Any, validation: Any) -> dict[str, Measure]:
    """Check the data, and note the model's job. Return what to measure, by its prefix."""
    intake = Intake(model)
    x_columns = _columns(columns_of(training[0]), known=intake.notes.x_columns)
    y_columns = _columns(columns_of(training[1]), known=intake.notes.y_columns)
    intake.notes = FitNotes(x_columns=x_columns, y_columns=y_columns)
    x, y = intake.examples(*training)
    rows = {"": (x, y)}
    if validation is not None:
        rows["val_"] = intake.examples(validation[0], validation[1], role="validation ")
    with evaluating(), np.errstate(all="ignore"):
        for x_part, y_part in rows.values():
            scores = scores_of(model, x_part[:2])
            job.check_scores(scores, loss)
            for block in blocks(len(y_part), intake.rows_at_once(x_part)):
                job.check_targets(scores, y_part[block], loss)
    its_job = job.job_for(loss, scores, y)
    vars(model)["fit_notes"] = FitNotes(
        its_job, job.name_of(loss), x.ndim - 1, y.ndim - 1, x_columns, y_columns
    )
    return {
        prefix: Measure(model, loss, its_job, *part, intake.rows_at_once(part[0]))
        for prefix, part in rows.items()
    }


def _columns(given: list[str] | None, known: list[str] | None) -> list[str] | None:
    """The weights are used to the order that an earlier run saw, unless these are other columns."""
    return known if given is None or sorted(given) == sorted(known or []) else given


def training_loss(model: Module, x: Array, y: Array, loss: Loss) -> Tensor:
    """`loss(model(x), y)`."""
    result = job.loss_of(scores_of(model, x), y, loss)
    if not isinstance(result, Tensor):
        raise TypeError(f"the loss must return a Tensor, not a {type(result).__name__}")
    if not result.requires_grad:
        raise ValueError(
            "the loss depends on no weight that could be trained. If all are frozen, thaw some "
            "with requires_grad_(True). If not, look for a .detach() or .numpy() on the way."
        )
    return result


class Epochs:
    """Runs epochs, by replaying a compiled step where it can and by calling `step` where not."""

    def __init__(
        self,
        step: Callable[[Array, Array], None],
        guard: Guard,
        measures: dict[str, Measure],
        batch_size: int,
        compile: bool,
    ) -> None:
        self.step, self.guard, self.measures, self.batch_size = step, guard, measures, batch_size
        self.model, self.data = guard.model, measures[""]
        self.may_compile = compile and current_mode().after_op is None
        self.compiled: Compiled | None = None
        self.may_have_changed = True

    def train_and_measure(self, epoch: int) -> dict[str, float]:
        # The guard explains an overflow better than NumPy's warnings would.
        with np.errstate(all="ignore"):
            if self.may_have_changed:
                self._look()
            order = generator().permutation(len(self.data.x))
            for some in self.runs_of_batches:
                batches = [order[batch] for batch in some]
                if not (self.compiled and self.compiled.train(batches)):
                    self._train_on_the_engine(batches, epoch)
            metrics = {}
            for prefix, measure in self.measures.items():
                found = self.compiled and self.compiled.measure(measure)
                if not (found and math.isfinite(found["loss"])):
                    found = self._measure_on_the_engine(measure, epoch, prefix)
                metrics.update({prefix + name: value for name, value in found.items()})
        return metrics

    def hand_over(self, may_change: bool = False) -> None:
        """Bring the model and the optimizer up to date, for code that looks at them."""
        if self.compiled:
            self.compiled.store()
        self.may_have_changed |= may_change

    def _look(self) -> None:
        self.modules = list(self.model.named_modules().values())
        batches = blocks(len(self.data.x), self.batch_size)
        is_last_alone = len(batches) > 1 and len(self.data.x) % self.batch_size == 1
        if is_last_alone and any(isinstance(module, BatchNorm) for module in self.modules):
            batches[-2:] = [slice(batches[-2].start, None)]  # one row has no variance
        self.runs_of_batches = [batches[some] for some in blocks(len(batches), _STEPS_AT_ONCE)]
        if self.may_compile:
            self.compiled = compiled_for(self.data, self.guard.optimizer, self.compiled)
        self.may_have_changed = False

    def _train_on_the_engine(self, batches: Sequence[Array], epoch: int) -> None:
        self.hand_over()
        self.guard.look()
        with using(recording=True), training_mode(on_for=self.modules):
            for rows in batches:
                x, y = self.data.x.take(rows, axis=0), self.data.y.take(rows, axis=0)
                random_state = generator().bit_generator.state
                try:
                    self.step(x, y)
                except NotFinite:
                    generator().bit_generator.state = random_state  # so that dropout repeats itself
                    again = partial(training_loss, self.model, x, y, self.data.loss)
                    self.guard.fail(again, epoch, "loss or its gradient")
        if self.compiled:
            self.compiled.load()

    def _measure_on_the_engine(self, measure: Measure, epoch: int, prefix: str) -> dict[str, float]:
        self.hand_over()
        with evaluating():
            metrics = measure()
            if not math.isfinite(metrics["loss"]):
                again = partial(training_loss, self.model, measure.x, measure.y, measure.loss)
                with using(recording=True):
                    self.guard.fail(again, epoch, f"{prefix}loss")
        return metrics
