"""Using a trained model: its predictions, and how good they are."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine.numpy_api.arrays import as_array
from ..engine.numpy_api.dispatch import value_of
from ..engine.op import Array
from ..engine.tensor import Tensor, wrap
from ..introspect.anomaly import AnomalyError
from ..nn.module import Module
from ..nn.support.fit_notes import OWN_LOSS
from ..nn.support.loss_checks import target_rows
from ..nn.support.mode import evaluating
from . import job
from .job import Loss
from .support.inputs import InputSpec, blocks, output_of, refuse_tracked
from .support.probe import USUAL_BATCH, Probe

_MOST_JOINED = 2**24  # elements of output


def predict(model: Module, x: ArrayLike) -> Array:
    """Class numbers, 0 or 1 for each answer, or values, by the model's job. One sample will do.

    >>> tg.predict(tg.nn.Softmax(), [[-1.0, 2.0], [3.0, 0.0]])
    array([1, 0])
    """
    samples, is_single = _samples(model, x.detach() if isinstance(x, Tensor) else x)
    its_job, y_axes = model.job, model.fit_notes.y_axes
    if its_job is None:
        with evaluating():
            probe = Probe(model, samples)
        _refuse_non_finite(probe.output, 0)
        its_job = job.job_by_last_layer(probe.output, probe.target_scale() is not None)
    if its_job == "values":  # only a decision has no gradient to lose
        refuse_tracked(x, "x")
    y_axes = 0 if y_axes is None and its_job == "answers" else y_axes

    decisions = _for_each_sample(model, samples, partial(job.decisions, its_job))
    if its_job != "classes" and y_axes is not None and decisions.size == len(decisions):
        decisions = decisions.reshape(-1, *[1] * y_axes)  # one number per sample, shaped as y was
    return decisions[0] if is_single else decisions


def predict_proba(model: Module, x: ArrayLike) -> Array:
    """Each class's probability, or each answer's, for each sample of `x` or for a single one.

    >>> tg.predict_proba(tg.nn.Sequential(), [0.0, 0.0])
    array([0.5, 0.5])
    """
    samples, is_single = _samples(model, x)
    probabilities = _for_each_sample(model, samples, partial(job.probabilities, model.job))
    return probabilities[0] if is_single else probabilities


def _samples(model: Module, x: ArrayLike) -> tuple[Array, bool]:
    """`x` as a batch, and whether it was a single sample."""
    spec = InputSpec(model)
    samples = spec.features(x)
    return (samples[None], True) if spec.is_single_sample(samples) else (samples, False)


def _for_each_sample(model: Module, samples: Array, read: Callable[[Tensor], Array]) -> Array:
    results = []
    with evaluating():
        size = Probe(model, samples).block_size() if len(samples) > USUAL_BATCH else USUAL_BATCH
        for block in blocks(len(samples), size):
            output = output_of(model, samples[block])
            _refuse_non_finite(output, block.start)
            results.append(read(output))
    return np.concatenate(results)


def _refuse_non_finite(output: Tensor, first_row: int) -> None:
    if np.isfinite(output.value).all():
        return
    # A logit of -inf only rules its class out, as long as another class is left.
    best = output.value.max(axis=-1) if output.ndim > 1 else output.value
    rows = np.nonzero(~np.isfinite(best))[0]
    if len(rows):
        raise AnomalyError(
            f"the model's output for row {first_row + rows[0]} holds NaN or an overflow. "
            "Call the model under tg.detect_anomaly() to see where that began."
        )


def accuracy(scores: ArrayLike, labels: ArrayLike) -> float:
    """The fraction of samples that are right. `scores` may also be the predicted class numbers.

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
    """The model's `loss` on these samples, and its `accuracy` or, for a regression, its `r2`.

    The loss is by default the one that `fit` used. If that was your own, pass it again, or there
    is no "loss". For a model that `fit` hasn't trained, it is the job's usual one.
    """
    spec, notes = InputSpec(model), model.fit_notes
    x, y = spec.samples(x, y)
    if loss is None and notes.loss == OWN_LOSS:
        loss = _nan_or_zero
    loss = loss or job.LOSSES.get(notes.loss or "") or job.USUAL_LOSS[notes.job or "classes"]
    with evaluating():
        probe, its_job = Probe(model, x), notes.job
        if its_job is None:  # it is taken for a classifier, as far as these targets allow
            its_job = job.job_for(loss, probe.output, y)
            its_job = None if its_job == "values" else its_job
        job.check_output(probe.output, loss)
        metrics = Evaluator(model, loss, its_job, x, y, probe.block_size())()
    if loss is _nan_or_zero:
        del metrics["loss"]
    return metrics


def _nan_or_zero(output: Tensor, y: Array) -> float:
    """In a loss's place, this only makes the metric of a broken model NaN."""
    return math.nan if np.isnan(output).any() else 0.0


class Evaluator:
    """The metrics of a model on samples that are checked already. Call it in `evaluating`."""

    def __init__(
        self, model: Module, loss: Loss, its_job: str | None, x: Array, y: Array, block_size: int
    ) -> None:
        self.model, self.loss, self.job, self.x, self.y = model, loss, its_job, x, y
        self.blocks = blocks(len(x), block_size)
        self.metric = job.metric_on(its_job, y)

    def __call__(self) -> dict[str, float]:
        first = output_of(self.model, self.x[self.blocks[0]])
        outputs = chain([first], (output_of(self.model, self.x[b]) for b in self.blocks[1:]))
        # A user's loss needn't be a mean over the samples, so it sees them all at once if they fit.
        can_be_joined = len(self.blocks) > 1 and first.size * len(self.blocks) <= _MOST_JOINED
        if can_be_joined and not job.name_of(self.loss):
            return self.joined([self.of(np.concatenate(list(outputs)), self.y)])
        return self.joined(self.of(s, self.y[block]) for s, block in zip(outputs, self.blocks))

    def of(self, output: Any, y: Array) -> tuple[Any, Array, int]:
        """For one block: the loss, the totals for the metric, and the number of samples."""
        return value_of(job.loss_of(output, y, self.loss)), job.totals(self.job, output, y), len(y)

    def joined(self, parts: Iterable[tuple[Any, Array, int]]) -> dict[str, float]:
        loss, all_totals = 0.0, []
        for block_loss, totals, n_samples in parts:
            loss += float(np.asarray(block_loss).item()) * (n_samples / len(self.y))
            all_totals.append(totals)
        metric = {} if all_totals[0] is None else self.metric(sum(all_totals))
        return {"loss": loss} | (dict.fromkeys(metric, loss) if math.isnan(loss) else metric)
