"""Checking the arguments of the losses, and bringing each into the one form that a loss needs."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...engine.numpy_api.arrays import as_array
from ...engine.ops.elementwise import in_dtype_of
from ...engine.ops.probabilities import Source, source_of
from ...engine.support.tracing import concrete, holds
from ...engine.tensor import Tensor, as_tensor, wrap

_TOLERANCE = 0.02  # how far rounding, or typing 0.33, may take a probability or a row's sum


def classes(
    scores: ArrayLike, labels: ArrayLike, from_logits: bool, weights: ArrayLike | None
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The scores, the labels as one-hot rows or probabilities, and the classes' weights."""
    scores = as_tensor(scores)
    logits = _logits("softmax", scores, from_logits)
    targets = target_rows(labels, scores)
    weights = None if weights is None else _class_weights(weights, scores)
    return _as_probabilities(scores) if logits is None else scores, targets, weights


def answers(scores: Any, labels: Any, from_logits: bool, reduction: str) -> tuple[Any, Any, bool]:
    """The logits if there are any or else the probabilities, the labels, and which of the two."""
    scores = as_tensor(scores)
    if scores.shape == (*np.shape(labels), 1) and reduction != "none":  # a column would broadcast
        labels = np.expand_dims(as_tensor(labels), -1)
    y = _same_shape(labels, scores)
    _check_probabilities(y, "labels", "Number the two classes 0 and 1.")
    logits = _logits("sigmoid", scores, from_logits)
    return (_as_probabilities(scores), y, False) if logits is None else (logits, y, True)


def values(predictions: ArrayLike, targets: ArrayLike) -> tuple[Tensor, Tensor]:
    predictions = as_tensor(predictions)
    final_activation(predictions)
    return predictions, _same_shape(targets, predictions)


def log_of(p: Tensor, targets: Tensor) -> Any:
    """`log(p)`: exact if a softmax remembers it, and 0 where both p and its target are 0."""
    source = source_of(p)
    if source and source.activation == "softmax" and source.logits:
        return source.logits()
    return np.log(np.where((p == 0) & (targets == 0), 1, p))


def final_activation(scores: Tensor) -> Source | None:
    """The softmax or the sigmoid that a model's scores come from, if any."""
    source = source_of(scores)
    if source and source.n_classes == 1:
        raise ValueError(
            "these scores are a softmax of a single output, which is always 1 and can't learn. "
            "For one yes-or-no answer, end the model in Sigmoid() instead."
        )
    return source


def target_rows(labels: ArrayLike, scores: Tensor) -> Any:
    """Labels in any of their forms, as one row of probabilities for each sample."""
    shape = scores.shape
    if not shape or shape[-1] < 2 or 0 in shape:
        raise ValueError(
            f"scores need the shape (batch, classes), with some samples and two or more classes, "
            f"not {shape}. For one output use binary_cross_entropy, or mse_loss for a regression."
        )
    given = labels.value if isinstance(labels, Tensor) else as_array(labels)
    if given.shape == shape:
        return _probability_rows(labels, scores)
    if given.shape not in (shape[:-1], (*shape[:-1], 1)):
        raise ValueError(
            f"labels of shape {given.shape} don't fit scores of shape {shape}. "
            f"Give class numbers of shape {shape[:-1]}, or one-hot rows of shape {shape}."
        )
    numbers, demand = _class_numbers(shape[-1])
    one_hot = given.reshape((*shape[:-1], 1)) == numbers
    if not holds(np.count_nonzero(one_hot) == given.size, demand):
        raise ValueError(
            f"{demand}, but one is {np.setdiff1d(concrete(given), numbers)[0]}. "
            "Number the classes from 0, with an output each."
        )
    targets = wrap(one_hot.astype(scores.dtype))
    targets.name = "one_hot"
    return targets


@lru_cache(maxsize=8)  # every step asks
def _class_numbers(n: int) -> tuple[Any, str]:
    return np.arange(n), f"with {n} classes, labels must be whole numbers from 0 to {n - 1}"


def _probability_rows(labels: ArrayLike, scores: Tensor) -> Any:
    targets = _same_shape(labels, scores)
    rows, demand = targets.value, "must be one-hot rows, or probabilities that sum to 1 in each row"
    are_valid = (rows.min() >= 0) & (abs(rows.sum(axis=-1) - 1).max() < _TOLERANCE)
    if not (targets.requires_grad or holds(are_valid, f"labels {demand}")):
        raise ValueError(
            f"labels with the scores' shape {scores.shape} {demand}. "
            "Give one class number per sample, or use another loss."
        )
    return targets


def _class_weights(weights: Any, scores: Tensor) -> Any:
    if hasattr(weights, "items"):  # a dict or a pandas Series, whose order needn't be the classes'
        by_class, numbers = dict(weights.items()), range(scores.shape[-1])
        if len(weights) != len(numbers) or by_class.keys() != set(numbers):
            raise ValueError(
                f"these weights are for the classes {list(by_class)}, but the classes are numbered "
                f"0 to {numbers[-1]}. Give one for each number, or a list in the classes' order."
            )
        weights = [by_class[number] for number in numbers]
    weights = in_dtype_of(scores, as_tensor(weights))
    demand = f"weights must be a number of 0 or more for each of the {scores.shape[-1]} classes"
    if weights.shape != scores.shape[-1:] or not holds((weights >= 0).all(), demand):
        raise ValueError(f"{demand}, not {concrete(weights.value)}")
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
    source = final_activation(scores)
    if source is None or source.activation != activation:
        return scores if from_logits else None
    if from_logits:
        raise ValueError(
            f"these scores come from {activation}, which the loss would apply a second "
            f"time. Pass from_logits=False, or leave the {activation} out."
        )
    return source.logits() if source.logits else None


def _as_probabilities(scores: Tensor) -> Any:
    """`scores`, moved back to 0 or 1 if they are just outside, and with their gradient kept."""
    _check_probabilities(scores, "scores", "For logits, leave from_logits=False out.")
    return scores - (scores.value - np.clip(scores.value, 0, 1))


def _check_probabilities(tensor: Tensor, role: str, cure: str) -> None:
    low, high, demand = tensor.value.min(), tensor.value.max(), f"the {role} must be from 0 to 1"
    if not holds(~((low < -_TOLERANCE) | (high > 1 + _TOLERANCE)), demand):
        raise ValueError(f"{demand}, but run from {concrete(low)} to {concrete(high)}. {cure}")
