"""Using a trained model: its predictions, and how good they are."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine.arrays import as_array
from ..engine.dispatch import value_of
from ..engine.mode import no_grad
from ..engine.op import Array
from ..engine.ops.activations import sigmoid, softmax
from ..engine.tensor import Tensor, as_tensor, wrap
from ..nn.losses import binary_cross_entropy, cross_entropy, ending_of, target_rows
from ..nn.module import Module
from .inputs import as_batch, examples, features, is_single_row

Loss = Callable[[Any, Any], Tensor]
_ROWS_AT_ONCE = 1024  # enough to hide the cost per call, and few enough to stay in the cache


def predict_proba(model: Module, x: ArrayLike) -> Array:
    """Each class's probability, for each row of `x` or for a single row.

    >>> tg.predict_proba(tg.nn.Sequential(), [0.0, 0.0])
    array([0.5, 0.5])
    """
    rows = features(model, x)
    single = is_single_row(model, rows)
    with in_mode(model.named_modules().values(), training=False):
        scores = outputs(model, rows[None] if single else rows)
    if scores.ndim > 1 and scores.shape[-1] > 1:
        are_probabilities = made_by("softmax", scores) or made_by("sigmoid", scores)
        _warn_of_hidden_softmax(scores)
        probabilities = (scores if are_probabilities else softmax(scores)).value
    elif made_by("sigmoid", scores):
        probabilities = np.column_stack([1 - scores.value, scores.value])
    else:
        raise ValueError(
            "this model has a single output, so no classes to choose from. For a regression, "
            "call model.eval()(x). For a yes-or-no model, add Sigmoid() as its last layer."
        )
    return probabilities[0] if single else probabilities


def predict(model: Module, x: ArrayLike) -> Array:
    """The number of the likeliest class, for each row of `x` or for a single row.

    >>> tg.predict(tg.nn.Sequential(), [[-1.0, 2.0], [3.0, 0.0]])
    array([1, 0])
    """
    return predict_proba(model, x).argmax(axis=-1)


def accuracy(scores: ArrayLike, labels: ArrayLike) -> float:
    """The share of rows that are right. `scores` may also be the predicted class numbers.

    >>> tg.accuracy([[0.1, 0.9], [0.8, 0.2]], [1, 1])
    0.5
    """
    predicted, truth = as_array(value_of(scores)), as_array(value_of(labels))
    if predicted.ndim > 1 and predicted.shape[-1] > 1:
        predicted, truth = predicted.argmax(-1), target_rows(truth, wrap(predicted)).argmax(-1)
    elif isinstance(scores, Tensor) and made_by("sigmoid", scores):
        predicted = predicted > 0.5
    if truth.ndim == 2 and truth.shape[1] > 1 and _is_one_hot(truth):
        truth = truth.argmax(axis=1)
    if predicted.squeeze().shape != truth.squeeze().shape or not truth.size:
        raise ValueError(
            f"predictions of shape {predicted.shape} don't fit labels of {truth.shape}"
        )
    if any(part.dtype.kind == "f" and (part % 1).any() for part in (predicted, truth)):
        raise ValueError("class numbers must be whole. For scores, give one column per class.")
    return int(np.count_nonzero(predicted.ravel() == truth.ravel())) / int(truth.size)


def evaluate(
    model: Module, x: ArrayLike, y: ArrayLike, loss: Loss = cross_entropy
) -> dict[str, float]:
    """The model's `loss` on these rows and, unless it is a regression, its `accuracy`."""
    x, y = examples(model, x, y)
    with in_mode(model.named_modules().values(), training=False):
        return measure(model, x, y, loss)


def measure(model: Module, x: Array, y: Array, loss: Loss) -> dict[str, float]:
    """`evaluate`, on rows that are checked already."""
    scores = outputs(model, x)
    if loss is cross_entropy:
        _warn_of_hidden_softmax(scores)
    with no_grad():
        metrics = {"loss": float(loss_of(scores, y, loss))}
    is_sigmoid, has_columns = made_by("sigmoid", scores), scores.ndim > 1 and scores.shape[-1] > 1
    if loss is binary_cross_entropy or (
        is_sigmoid and not has_columns and np.isin(y, (0, 1)).all()
    ):
        yes = scores.value > (0.5 if is_sigmoid else 0)
        metrics["accuracy"] = accuracy(yes.ravel(), y.ravel() > 0.5)
    elif has_columns and (loss is cross_entropy or _are_classes(y, scores)):
        metrics["accuracy"] = accuracy(scores, y)
    return metrics


def check_labels(model: Module, x: Array, y: Array, loss: Loss) -> None:
    """Raise now at a label that the loss would refuse only when its batch came up."""
    if loss in (cross_entropy, binary_cross_entropy):
        with in_mode(model.named_modules().values(), training=False), np.errstate(all="ignore"):
            scores = outputs(model, x[:1])
        loss_of(wrap(np.zeros((len(x), *scores.shape[1:]))), y, loss)


def loss_of(scores: Tensor, y: Array, loss: Loss) -> Tensor:
    """`loss(scores, y)`, with a last softmax or sigmoid counted once and `y` shaped to fit."""
    if loss is cross_entropy:
        return cross_entropy(scores, y, from_logits=not made_by("softmax", scores))
    if y.size == len(y) == scores.size:  # one target per row: a column and a vector mean the same
        y = y.reshape(scores.shape)
    if loss is binary_cross_entropy:
        return as_tensor(binary_cross_entropy(scores, y, not made_by("sigmoid", scores)))
    return loss(scores, y)


def outputs(model: Module, x: Array) -> Tensor:
    """`model(x)` with no graph, a block of rows at a time."""
    with no_grad():
        starts = range(0, len(x), _ROWS_AT_ONCE)
        blocks = [as_tensor(model(as_batch(x[start : start + _ROWS_AT_ONCE]))) for start in starts]
    if len(blocks) == 1:
        return blocks[0]
    for op, activation in ("softmax", softmax), ("sigmoid", sigmoid):
        if made_by(op, blocks[0]):  # join the logits, so that the whole still remembers them
            return activation(
                np.concatenate([value_of(ending_of(block).logits) for block in blocks])
            )
    return wrap(np.concatenate([block.value for block in blocks]))


@contextmanager
def in_mode(modules: Iterable[Module], training: bool) -> Iterator[None]:
    """Put modules in training or evaluation mode for one block."""
    switched = [vars(module) for module in modules if module.training != training]
    for attributes in switched:
        attributes["training"] = training
    try:
        yield
    finally:
        for attributes in switched:
            attributes["training"] = not training


def _warn_of_hidden_softmax(scores: Tensor) -> None:
    """Only the values can give a hand-written softmax away, and logits might match by chance."""
    rows = scores.value[:16]
    if ending_of(scores) is None and rows.min() > 0 and np.allclose(rows.sum(axis=-1), 1, 0, 1e-6):
        warnings.warn(
            "this model's outputs look like probabilities, but are taken for logits. If it ends "
            "in a softmax of your own, leave that out or use tg.softmax.",
            stacklevel=3,
        )


def _is_one_hot(y: Array) -> bool:
    return bool(((y == 0) | (y == 1)).all() and (y.sum(axis=-1) == 1).all())


def _are_classes(y: Array, scores: Tensor) -> bool:
    if y.shape == scores.shape:
        return _is_one_hot(y)
    return y.size * scores.shape[-1] == scores.size and bool(
        np.isin(y, range(scores.shape[-1])).all()
    )


def made_by(activation: str, scores: Tensor) -> bool:
    source = ending_of(scores)
    return source is not None and source.activation == activation
