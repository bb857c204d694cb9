"""Using a trained model: its predictions, and how good they are."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine.arrays import as_array
from ..engine.dispatch import value_of
from ..engine.mode import no_grad
from ..engine.op import Array
from ..engine.tensor import Tensor, wrap
from ..introspect.anomaly import AnomalyError
from ..nn.losses import target_rows
from ..nn.module import Module, training_mode
from . import job
from .inputs import Intake, scores_of
from .job import Loss

_MOST_JOINED = 2**24  # scores


def predict(model: Module, x: ArrayLike) -> Array:
    """Class numbers, 0 or 1 for each answer, or values, by the model's job. It takes one row too.

    >>> tg.predict(tg.nn.Sequential(), [[-1.0, 2.0], [3.0, 0.0]])
    array([1, 0])
    """
    notes = model.fit_notes
    y_axes = 0 if notes.y_axes is None and notes.job == "answers" else notes.y_axes

    def decide(scores: Tensor) -> Array:
        decisions = job.decisions(notes.job, scores)
        if notes.job in (None, "classes") or y_axes is None or decisions.size != len(decisions):
            return decisions
        return decisions.reshape(-1, *[1] * y_axes)  # one number per row, shaped as y was

    if isinstance(x, Tensor) and notes.job != "values":  # a decision has no gradient to lose
        x = x.detach()
    return _for_each_row(model, x, decide)


def predict_proba(model: Module, x: ArrayLike) -> Array:
    """Each class's probability, or each answer's, for each row of `x` or for a single row.

    >>> tg.predict_proba(tg.nn.Sequential(), [0.0, 0.0])
    array([0.5, 0.5])
    """
    return _for_each_row(model, x, lambda scores: job.probabilities(model.job, scores))


def _for_each_row(model: Module, x: ArrayLike, read: Callable[[Tensor], Array]) -> Array:
    intake, results = Intake(model), []
    rows = intake.features(x)
    is_single = intake.is_single_row(rows)
    rows = rows[None] if is_single else rows
    with evaluating():
        for block in blocks(len(rows), intake.rows_at_once(rows)):
            scores = scores_of(model, rows[block])
            if not np.isfinite(scores.value).all() and len(bad := _rows_with_no_answer(scores)):
                raise AnomalyError(
                    f"the model's scores for row {block.start + bad[0]} hold NaN or an overflow. "
                    "Call the model under tg.detect_anomaly() to see where that began."
                )
            results.append(read(scores))
    return np.concatenate(results)[0] if is_single else np.concatenate(results)


def _rows_with_no_answer(scores: Tensor) -> Array:
    """A score of -inf only rules its class out, as long as another class is left."""
    best = scores.value.max(axis=-1) if scores.ndim > 1 else scores.value
    return np.nonzero(~np.isfinite(best))[0]


def accuracy(scores: ArrayLike, labels: ArrayLike) -> float:
    """The share of rows that are right. `scores` may also be the predicted class numbers.

    >>> tg.accuracy([[0.1, 0.9], [0.8, 0.2]], [1, 1])
    0.5
    """
    predicted, truth = as_array(value_of(scores)), as_array(value_of(labels))
    if predicted.ndim > 1 and predicted.shape[-1] > 1:
        if np.isnan(predicted).any():  # argmax would take it for the best score
            return math.nan
        predicted, truth = predicted.argmax(-1), target_rows(truth, wrap(predicted)).argmax(-1)
    elif isinstance(scores, Tensor) and job.ends_in("sigmoid", scores):
        predicted = predicted > 0.5
    if truth.ndim == 2 and truth.shape[1] > 1 and job.is_one_hot(truth):
        truth = truth.argmax(axis=1)
    if predicted.squeeze().shape != truth.squeeze().shape or not truth.size:
        raise ValueError(
            f"predictions of shape {predicted.shape} don't fit labels of {truth.shape}"
        )
    if any(part.dtype.kind == "f" and (part % 1).any() for part in (predicted, truth)):
        raise ValueError("class numbers must be whole. For scores, give one column per class.")
    return int(np.count_nonzero(predicted.ravel() == truth.ravel())) / int(truth.size)


def evaluate(
    model: Module, x: ArrayLike, y: ArrayLike, loss: Loss | None = None
) -> dict[str, float]:
    """The model's `loss` on these rows, and its `accuracy` or, for a regression, its `r2`.

    The loss is by default the one that `fit` used, or if that was your own, the job's usual one.
    """
    intake, notes = Intake(model), model.fit_notes
    x, y = intake.examples(x, y)
    loss = loss or job.LOSSES.get(notes.loss or "") or job.USUAL_LOSS[notes.job or "classes"]
    with evaluating():
        scores, its_job = scores_of(model, x[:2]), notes.job
        if its_job is None:  # it is taken for a classifier, as far as these targets allow
            its_job = job.job_for(loss, scores, y)
            its_job = None if its_job == "values" else its_job
        job.check_scores(scores, loss)
        return Measure(model, loss, its_job, x, y, intake.rows_at_once(x))()


class Measure:
    """The metrics of a model on some rows that are checked already. Call it while `evaluating`."""

    def __init__(
        self, model: Module, loss: Loss, its_job: str | None, x: Array, y: Array, rows_at_once: int
    ) -> None:
        self.model, self.loss, self.job, self.x, self.y = model, loss, its_job, x, y
        self.blocks = blocks(len(x), rows_at_once)
        self.metric = job.metric_on(its_job, y)

    def __call__(self) -> dict[str, float]:
        first = scores_of(self.model, self.x[self.blocks[0]])
        scores = chain([first], (scores_of(self.model, self.x[block]) for block in self.blocks[1:]))
        # A user's loss needn't be a mean over the rows, so it sees them all together if they fit.
        can_be_joined = len(self.blocks) > 1 and first.size * len(self.blocks) <= _MOST_JOINED
        if can_be_joined and not job.name_of(self.loss):
            return self.joined([self.of(np.concatenate(list(scores)), self.y)])
        return self.joined(self.of(s, self.y[block]) for s, block in zip(scores, self.blocks))

    def of(self, scores: Any, y: Array) -> tuple[Any, Array, int]:
        """For one block: the loss, the tally for the metric, and the number of rows."""
        return value_of(job.loss_of(scores, y, self.loss)), job.tally(self.job, scores, y), len(y)

    def joined(self, parts: Iterable[tuple[Any, Array, int]]) -> dict[str, float]:
        loss, tallies = 0.0, []
        for block_loss, tally, n_rows in parts:
            loss += float(np.asarray(block_loss).item()) * (n_rows / len(self.y))
            tallies.append(tally)
        metric = {} if tallies[0] is None else self.metric(sum(tallies))
        return {"loss": loss} | (dict.fromkeys(metric, loss) if math.isnan(loss) else metric)


def blocks(n_rows: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, n_rows, size)]


@contextmanager
def evaluating() -> Iterator[None]:
    """No graph and no training, in this thread alone."""
    with no_grad(), training_mode(on_for=None):
        yield
