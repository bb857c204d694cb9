"""A model's job: whether it gives classes, yes-or-no answers or values.

`fit` settles that once, from the loss and the targets. What its scores then mean, for the loss,
the metrics and the predictions, is all in this file.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..engine.op import Array
from ..engine.ops.activations import sigmoid, softmax
from ..engine.tensor import Tensor, wrap
from ..nn.losses import binary_cross_entropy, cross_entropy, ending_of, mse_loss

Loss = Callable[[Any, Any], Any]
USUAL_LOSS: dict[str, Loss] = {
    "classes": cross_entropy,
    "answers": binary_cross_entropy,
    "values": mse_loss,
}
LOSSES = {loss.__name__: loss for loss in USUAL_LOSS.values()}


def name_of(loss: Loss) -> str | None:
    """The name of one of the library's losses; None for any other."""
    return next((name for name, ours in LOSSES.items() if loss is ours), None)


def job_for(loss: Loss, scores: Tensor, y: Array) -> str:
    """The job of a model whose first few `scores` these are, if its targets are `y`."""
    loss = loss.func if isinstance(loss, partial) else loss  # as for class weights
    if loss is cross_entropy:
        return "classes"
    if loss is binary_cross_entropy:
        return "answers"
    shape, is_own_loss = (len(y), *scores.shape[1:]), loss is not mse_loss
    n_columns = shape[-1] if len(shape) > 1 else 1
    if n_columns > 1 and y.shape == shape:
        are_shares = (y >= 0).all() and np.allclose(y.sum(axis=-1), 1)  # as smoothed labels are
        if is_one_hot(y) or (is_own_loss and are_shares):
            return "classes"
    elif n_columns > 1 and y.shape in (shape[:-1], (*shape[:-1], 1)):
        return "classes" if np.isin(y, np.arange(n_columns)).all() else "values"
    is_yes_or_no = ends_in("sigmoid", scores) and np.isin(y, (0, 1)).all()
    return "answers" if is_yes_or_no and (n_columns == 1 or is_own_loss) else "values"


def is_one_hot(y: Array) -> bool:
    return bool(((y == 0) | (y == 1)).all() and (y.sum(axis=-1) == 1).all())


def ends_in(activation: str, scores: Tensor) -> bool:
    source = ending_of(scores)
    return source is not None and source.activation == activation


def loss_of(scores: Tensor, y: Array, loss: Loss) -> Any:
    """`loss(scores, y)`, with a last softmax or sigmoid counted once and `y` shaped to fit."""
    if loss is cross_entropy:
        return cross_entropy(scores, y, from_logits=not ends_in("softmax", scores))
    if y.size == len(y) == scores.size:  # one target per row: a column and a vector mean the same
        y = y.reshape(scores.shape)
    if loss is binary_cross_entropy:
        return binary_cross_entropy(scores, y, from_logits=not ends_in("sigmoid", scores))
    return loss(scores, y if loss is mse_loss else y.copy())


def check_scores(scores: Tensor, loss: Loss) -> None:
    ending_of(scores)  # which refuses a softmax of one output
    if loss is cross_entropy and scores.ndim > 1:
        _warn_of_hidden_softmax(scores)


def check_targets(scores: Tensor, y: Array, loss: Loss) -> None:
    """Raise now at a target that the loss would refuse only when its batch came up."""
    if name_of(loss):
        loss_of(wrap(np.zeros((len(y), *scores.shape[1:]), scores.dtype)), y, loss)


# Metrics are added up block by block: first a tally of each block, and then the metric of them all.


def tally(job: str | None, scores: Tensor, y: Array) -> Array:
    """The number of hits, or each column's squared error. None if `y` doesn't fit the scores."""
    if job == "classes" and scores.ndim > 1 and y.size * scores.shape[-1] == scores.size:
        return np.count_nonzero(_unrounded(scores).argmax(axis=-1) == y.reshape(scores.shape[:-1]))
    if job is None or y.size != scores.size:
        return None
    if job == "classes":  # each hit stands for a whole one-hot row of y
        hits = _unrounded(scores).argmax(axis=-1) == y.argmax(axis=-1)
        return np.count_nonzero(hits) * y.shape[-1]
    if job == "answers":
        return np.count_nonzero(_says_yes(scores) == (y.reshape(scores.shape) > 0.5))
    errors = scores.value.astype(np.float64) - y.reshape(scores.shape)
    return np.square(errors).reshape(len(y), -1).sum(axis=0)


def metric_on(job: str | None, y: Array) -> Callable[[Array], dict[str, float]]:
    """The function from the sum of the tallies over all of `y` to the job's metric."""
    if job != "values":
        return lambda hits: {"accuracy": int(hits) / y.size}
    columns = y.reshape(len(y), -1).astype(np.float64)
    varies = np.ptp(columns, axis=0) > 0
    spread = np.where(varies, columns.var(axis=0) * len(y), 1)
    # As in scikit-learn, a column that never varies scores 1 if it is met and 0 if it isn't.
    return lambda errors: {"r2": 1 - float(np.where(varies, errors / spread, errors > 0).mean())}


def _unrounded(scores: Tensor) -> Array:
    """The logits if there are any, since two probabilities may have rounded to the same 0 or 1."""
    source = ending_of(scores)
    return scores.value if source is None or source.logits is None else source.logits.value


def _says_yes(scores: Tensor) -> Array:
    return scores.value > (0.5 if ends_in("sigmoid", scores) else 0)


def probabilities(job: str | None, scores: Tensor) -> Array:
    """A column for each class or each answer. A single answer gets two, for no and for yes."""
    if job == "values":
        raise ValueError("this model predicts values, which have no probabilities. Use tg.predict.")
    is_single = scores.ndim == 1 or scores.shape[-1] == 1
    if job == "answers" and not ends_in("sigmoid", scores):
        scores = sigmoid(scores)
    if is_single and ends_in("sigmoid", scores):
        yes = scores.value.reshape(*scores.shape[: max(scores.ndim - 1, 1)], 1)
        return np.concatenate([1 - yes, yes], axis=-1)
    if is_single:
        raise ValueError(
            "this model has a single output, so no classes to choose from. If fit didn't train "
            "it, say what it gives: model.job = 'values', or 'answers' for yes-or-no."
        )
    _warn_of_hidden_softmax(scores)
    return (scores if ending_of(scores) else softmax(scores)).value


def decisions(job: str | None, scores: Tensor) -> Array:
    """Class numbers, 0 or 1 for each answer, or the values themselves."""
    if job == "values":
        return scores.value
    if job == "answers":
        return _says_yes(scores).astype(np.int64)
    return probabilities(job, scores).argmax(axis=-1)


def _warn_of_hidden_softmax(scores: Tensor) -> None:
    """Only the values can give a hand-written softmax away, and logits might match by chance."""
    rows = scores.value[:16]
    if not ending_of(scores) and rows.min() > 0 and np.abs(rows.sum(axis=-1) - 1).max() < 1e-6:
        warnings.warn(
            "this model's outputs look like probabilities, but are taken for logits. If it ends "
            "in a softmax of your own, leave that out or use tg.softmax.",
            stacklevel=4,
        )
