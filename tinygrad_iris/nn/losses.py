"""Losses: one number that says how wrong a batch of predictions is. None of them broadcasts."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine.arrays import Array, StandIn, as_array, peek
from ..engine.op import Op, primitive
from ..engine.ops.activations import log_softmax_op, logits_of, made_by, sigmoid_op, softmax_op
from ..engine.ops.elementwise import in_dtype_of
from ..engine.shortcuts import one_hot, sum_over
from ..engine.tensor import Tensor, as_tensor, constant

_SLACK = 0.02  # how far rounding, or typing 0.33, may take a probability or a row's sum


def _rows(x: Array) -> int:
    return x.size // x.shape[-1]  # type: ignore[no-any-return]


def _mean_surprise(log_p: Array, targets: Array) -> Array:
    total: Array = np.vdot(log_p, targets)
    if isinstance(total, np.floating) and math.isfinite(total):
        return -total / _rows(log_p)
    # A class that is ruled out has log p = -inf. Unless it is the target, it costs nothing.
    return -np.sum(np.where(targets == 0, 0, log_p) * targets) / _rows(log_p)


# The negative log-likelihood: -sum(targets * log_p), averaged over the rows.
nll = primitive(
    "nll",
    lambda g, out, log_p, targets: -g / _rows(targets) * targets,
    lambda g, out, log_p, targets: -g / _rows(targets) * log_p,
    forward=_mean_surprise,
)


def cross_entropy(scores: ArrayLike, labels: ArrayLike, from_logits: bool = True) -> Tensor:
    """The mean over the rows of `-log softmax(scores)[label]`.

    `labels` are class numbers, one-hot rows or rows of probabilities. With `from_logits=False`,
    `scores` are probabilities already.

    >>> print(f"{tg.cross_entropy([[0.0, 0.0]], [1]):.4f}")
    0.6931
    """
    scores = as_tensor(scores)
    targets = target_rows(labels, scores)
    logits = _logits(softmax_op, scores, from_logits)
    if logits is None:
        return nll(_log_where_needed(scores, targets), targets)
    return nll(log_softmax_op(logits, axis=-1), targets)


def binary_cross_entropy(scores: ArrayLike, labels: ArrayLike, from_logits: bool = True) -> Any:
    """Cross-entropy for yes-or-no questions: one score, and one label from 0 to 1, for each.

    >>> print(f"{tg.binary_cross_entropy([0.0, 800.0], [1, 1]):.4f}")
    0.3466
    """
    scores = as_tensor(scores)
    if scores.shape == (*np.shape(labels), 1):
        labels = np.expand_dims(labels, -1)
    yes = _same_shape(labels, scores)
    _check_probabilities(yes, "labels", "Number the two classes 0 and 1.")
    logits = _logits(sigmoid_op, scores, from_logits)
    if logits is None:
        no = 1 - yes
        return -np.mean(
            yes * _log_where_needed(scores, yes) + no * _log_where_needed(1 - scores, no)
        )
    return np.mean(np.logaddexp(0, logits) - yes * logits)


def mse_loss(predictions: ArrayLike, targets: ArrayLike) -> Any:
    """The mean squared difference between two arrays of one shape.

    >>> tg.mse_loss([1.0, 2.0], [1.0, 4.0])
    Tensor(2.)
    """
    predictions = as_tensor(predictions)
    return np.mean(np.square(predictions - _same_shape(targets, predictions)))


def target_rows(labels: ArrayLike, scores: Tensor) -> Tensor:
    """Labels in any of their forms, as one row of probabilities for each row of scores."""
    shape = scores.shape
    if not shape or shape[-1] < 2 or 0 in shape:
        raise ValueError(
            f"scores need the shape (rows, classes), with some rows and two or more classes, not "
            f"{shape}. For a single output use binary_cross_entropy, or mse_loss for a regression."
        )
    given = labels._value if isinstance(labels, Tensor) else as_array(labels)
    if given.shape == shape:
        return _probability_rows(labels, scores)
    if given.shape != shape[:-1]:
        if given.shape != (*shape[:-1], 1):
            raise ValueError(
                f"labels of shape {given.shape} don't fit scores of shape {shape}. "
                f"Give class numbers of shape {shape[:-1]}, or one-hot rows of shape {shape}."
            )
        given = given[..., 0]
    _check_class_numbers(given, shape[-1])
    targets = constant(one_hot(given, shape[-1], scores.dtype))
    targets.name = "one_hot"
    return targets


def _check_class_numbers(labels: Array, n_classes: int) -> None:
    if isinstance(labels, StandIn):
        known: Array = np.isin(labels, np.arange(n_classes))  # type: ignore[arg-type]
        known.require(f"labels must be from 0 to {n_classes - 1}")
        labels = labels.example
    low, high = _extremes(labels)
    if low < 0 or high >= n_classes or (labels.dtype.kind == "f" and (labels % 1).any()):
        raise ValueError(
            f"with {n_classes} classes, labels must be whole numbers from 0 to {n_classes - 1}, "
            f"but one is {np.setdiff1d(labels, range(n_classes))[0]}. Number the classes from 0, "
            "with an output each."
        )


def _probability_rows(labels: ArrayLike, scores: Tensor) -> Tensor:
    targets = _same_shape(labels, scores)
    rows = peek(targets._value)
    low, high = _extremes(sum_over(rows, -1))
    if not (
        targets._tracked or (_extremes(rows)[0] >= 0 and 1 - _SLACK < low <= high < 1 + _SLACK)
    ):
        raise ValueError(
            f"labels with the scores' shape {scores.shape} must be one-hot rows, or probabilities "
            "that sum to 1 in each row. Give one class number per row, or use another loss."
        )
    return targets


def _extremes(x: Array) -> tuple[float, float]:
    return x.item(x.argmin()), x.item(x.argmax())  # a third of the time of min and max


def _same_shape(given: ArrayLike, predictions: Tensor) -> Tensor:
    targets = as_tensor(given)
    if targets.shape != predictions.shape:
        raise ValueError(
            f"predictions of shape {predictions.shape} and targets of shape {targets.shape} must "
            "match, or each would be compared with all the others. Reshape one of them."
        )
    return in_dtype_of(predictions, targets)


def _logits(activation: Op, scores: Tensor, from_logits: bool) -> Tensor | None:
    """The logits that `scores` are or were made from; None if there are only probabilities."""
    if from_logits:
        if made_by(activation, scores):
            raise ValueError(
                f"these scores come from {activation.name}, which the loss would apply a second "
                f"time. Pass from_logits=False, or leave the {activation.name} out."
            )
        return scores
    logits = logits_of(activation, scores)
    if logits is None:
        _check_probabilities(scores, "scores", "For logits, leave from_logits=False out.")
    return logits


def _check_probabilities(tensor: Tensor, role: str, cure: str) -> None:
    low, high = _extremes(peek(tensor._value))
    if low < -_SLACK or high > 1 + _SLACK:
        raise ValueError(f"the {role} must be from 0 to 1, but run from {low} to {high}. {cure}")


def _log_where_needed(p: Tensor, weight: Tensor) -> Any:
    """`log(p)`, but 0 where both p and its weight are 0, so that their product is 0 and not NaN."""
    return np.log(np.where((p == 0) & (weight == 0), 1, p))
