"""Losses: one number that says how wrong a batch of predictions is. None of them broadcasts."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine.arrays import as_array
from ..engine.op import Array, Op
from ..engine.ops.activations import log_softmax_op
from ..engine.ops.elementwise import in_dtype_of
from ..engine.ops.probabilities import Source, source_of
from ..engine.ops.reductions import Axis, aligned
from ..engine.stand_in import holds, peek
from ..engine.tensor import Tensor, as_tensor, wrap

_SLACK = 0.02  # how far rounding, or typing 0.33, may take a probability or a row's sum


def _surprise(log_p: Array, targets: Array, axis: Axis, n: int) -> Array:
    # A class that is ruled out has log p = -inf. Unless it is the target, it costs nothing.
    return np.add.reduce(np.where(targets, log_p, 0) * targets, axis) / -n


def _surprise_by_log_p(g: Array, _: Array, log_p: Array, targets: Array, axis: Axis, n: int) -> Any:
    """-g / n * targets"""
    return aligned(g, log_p, axis) / -n * targets


def _surprise_by_targets(g: Array, _: Array, log_p: Array, targets: Array, **how: Any) -> Array:
    """-g / n * log_p"""
    return _surprise_by_log_p(g, _, targets, log_p, **how)


# The negative log-likelihood: -sum(targets * log_p) / n.
nll = Op("nll", _surprise, _surprise_by_log_p, _surprise_by_targets)


def cross_entropy(
    scores: ArrayLike,
    labels: ArrayLike,
    from_logits: bool = True,
    *,
    weights: ArrayLike | None = None,
    reduction: str = "mean",
) -> Any:
    """The mean over the rows of `-log softmax(scores)[label]`; or their "sum", or "none" of these.

    `labels` are class numbers, one-hot rows or rows of probabilities. With `from_logits=False`,
    `scores` are probabilities already. `weights` says how much each class counts.

    >>> print(f"{tg.cross_entropy([[0.0, 0.0]], [1]):.4f}")
    0.6931
    """
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    scores = as_tensor(scores)
    logits = _logits("softmax", scores, from_logits)
    targets = target_rows(labels, scores)
    if weights is not None:
        targets = targets * _class_weights(weights, scores)
    if logits is None:
        log_p = _log_where_needed(_as_probabilities(scores), targets)
    else:
        log_p = log_softmax_op(logits, axis=-1)

    if reduction != "mean":
        return nll(log_p, targets, axis=-1 if reduction == "none" else None, n=1)
    if weights is not None and np.shape(labels) != scores.shape:  # a weighted mean, as PyTorch's
        return nll(log_p, targets, axis=None, n=1) / targets.sum()
    return nll(log_p, targets, axis=None, n=scores.size // scores.shape[-1])


def binary_cross_entropy(scores: ArrayLike, labels: ArrayLike, from_logits: bool = True) -> Any:
    """Cross-entropy for yes-or-no questions: one score, and one label from 0 to 1, for each.

    >>> print(f"{tg.binary_cross_entropy([0.0, 800.0], [1, 1]):.4f}")
    0.3466
    """
    scores = as_tensor(scores)
    if scores.shape == (*np.shape(labels), 1):
        labels = np.expand_dims(as_tensor(labels), -1)
    yes = _same_shape(labels, scores)
    _check_probabilities(yes, "labels", "Number the two classes 0 and 1.")
    logits = _logits("sigmoid", scores, from_logits)
    if logits is None:
        p, no = _as_probabilities(scores), 1 - yes
        return np.mean(-yes * _log_where_needed(p, yes) - no * _log_where_needed(1 - p, no))
    return np.mean(np.logaddexp(0, logits) - yes * logits)


def mse_loss(predictions: ArrayLike, targets: ArrayLike) -> Any:
    """The mean squared difference between two arrays of one shape.

    >>> tg.mse_loss([1.0, 2.0], [1.0, 4.0])
    Tensor(2.)
    """
    predictions = as_tensor(predictions)
    ending_of(predictions)
    return np.mean(np.square(predictions - _same_shape(targets, predictions)))


def ending_of(scores: Tensor) -> Source | None:
    """The softmax or sigmoid that a model's scores come from, if any."""
    source = source_of(scores)
    if source and source.n_classes == 1:
        raise ValueError(
            "these scores are a softmax of a single output, which is always 1 and can't learn. "
            "For one yes-or-no answer, end the model in Sigmoid() instead."
        )
    return source


def target_rows(labels: ArrayLike, scores: Tensor) -> Any:
    """Labels in any of their forms, as one row of probabilities for each row of scores."""
    shape = scores.shape
    if not shape or shape[-1] < 2 or 0 in shape:
        raise ValueError(
            f"scores need the shape (rows, classes), with some rows and two or more classes, not "
            f"{shape}. For a single output use binary_cross_entropy, or mse_loss for a regression."
        )
    given = labels.value if isinstance(labels, Tensor) else as_array(labels)
    if given.shape == shape:
        return _probability_rows(labels, scores)
    if given.shape not in (shape[:-1], (*shape[:-1], 1)):
        raise ValueError(
            f"labels of shape {given.shape} don't fit scores of shape {shape}. "
            f"Give class numbers of shape {shape[:-1]}, or one-hot rows of shape {shape}."
        )
    one_hot = given.reshape((*shape[:-1], 1)) == np.arange(shape[-1])
    demand = f"with {shape[-1]} classes, labels must be whole numbers from 0 to {shape[-1] - 1}"
    if not holds(np.count_nonzero(one_hot) == given.size, demand):
        raise ValueError(
            f"{demand}, but one is {np.setdiff1d(peek(given), range(shape[-1]))[0]}. "
            "Number the classes from 0, with an output each."
        )
    targets = wrap(one_hot.astype(scores.dtype))
    targets.name = "one_hot"
    return targets


def _probability_rows(labels: ArrayLike, scores: Tensor) -> Any:
    targets = _same_shape(labels, scores)
    rows, demand = targets.value, "must be one-hot rows, or probabilities that sum to 1 in each row"
    are_valid = (rows.min() >= 0) & (abs(rows.sum(axis=-1) - 1).max() < _SLACK)
    if not (targets.requires_grad or holds(are_valid, f"labels {demand}")):
        raise ValueError(
            f"labels with the scores' shape {scores.shape} {demand}. "
            "Give one class number per row, or use another loss."
        )
    return targets


def _class_weights(weights: ArrayLike, scores: Tensor) -> Any:
    weights = in_dtype_of(scores, as_tensor(weights))
    demand = f"weights must be a number of 0 or more for each of the {scores.shape[-1]} classes"
    if weights.shape != scores.shape[-1:] or not holds((weights >= 0).all(), demand):
        raise ValueError(f"{demand}, not {peek(weights.value)}")
    return weights


def _same_shape(given: ArrayLike, predictions: Tensor) -> Any:
    targets = as_tensor(given)
    if targets.shape != predictions.shape:
        raise ValueError(
            f"predictions of shape {predictions.shape} and targets of shape {targets.shape} must "
            "match, or each would be compared with all the others. Reshape one of them."
        )
    return in_dtype_of(predictions, targets)


def _logits(activation: str, scores: Tensor, from_logits: bool) -> Tensor | None:
    """The logits that `scores` are or were made from; None if there are only probabilities."""
    source = ending_of(scores)
    if source is None or source.activation != activation:
        return scores if from_logits else None
    if from_logits:
        raise ValueError(
            f"these scores come from {activation}, which the loss would apply a second "
            f"time. Pass from_logits=False, or leave the {activation} out."
        )
    return source.logits


def _as_probabilities(scores: Tensor) -> Any:
    """`scores`, moved back to 0 or 1 if they are just outside, and with their gradient kept."""
    _check_probabilities(scores, "scores", "For logits, leave from_logits=False out.")
    return scores - (scores.value - np.clip(scores.value, 0, 1))


def _check_probabilities(tensor: Tensor, role: str, cure: str) -> None:
    low, high, demand = tensor.value.min(), tensor.value.max(), f"the {role} must be from 0 to 1"
    if not holds(~((low < -_SLACK) | (high > 1 + _SLACK)), demand):
        raise ValueError(f"{demand}, but run from {peek(low)} to {peek(high)}. {cure}")


def _log_where_needed(p: Tensor, weight: Tensor) -> Any:
    """`log(p)`, but 0 where both p and its weight are 0, so that their product is 0 and not NaN."""
    return np.log(np.where((p == 0) & (weight == 0), 1, p))
