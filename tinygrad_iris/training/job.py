"""A model's job, or task: classification, binary classification or regression.

`fit` settles that once, from the loss and the targets. What its output then means, for the loss,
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
from ..nn.losses import binary_cross_entropy, cross_entropy, mse_loss
from ..nn.support.loss_checks import final_activation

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


def unwrapped(loss: Loss) -> Loss:
    """The loss itself, if it was given options such as class weights by `partial`."""
    return loss.func if isinstance(loss, partial) else loss


def job_for(loss: Loss, output: Tensor, y: Array, assigned: str | None = None) -> str:
    """The job of a model whose first few outputs these are, if its targets are `y`."""
    loss = unwrapped(loss)
    if loss is cross_entropy:
        return "classes"
    if loss is binary_cross_entropy:
        return "answers"
    if assigned and loss is not mse_loss:  # a loss of the user's own settles nothing
        return assigned
    shape, is_own_loss = (len(y), *output.shape[1:]), loss is not mse_loss
    n_columns = shape[-1] if len(shape) > 1 else 1
    if n_columns > 1 and y.shape == shape:
        # Smoothed labels are probabilities too.
        are_probabilities = (y >= 0).all() and np.allclose(y.sum(axis=-1), 1)
        if is_one_hot(y) or (is_own_loss and are_probabilities):
            return "classes"
    elif n_columns > 1 and y.shape in (shape[:-1], (*shape[:-1], 1)):
        return "classes" if np.isin(y, np.arange(n_columns)).all() else "values"
    is_yes_or_no = ends_in("sigmoid", output) and np.isin(y, (0, 1)).all()
    return "answers" if is_yes_or_no and (n_columns == 1 or is_own_loss) else "values"


def job_by_last_layer(output: Tensor, is_unstandardized: bool) -> str:
    """The job of a model that `fit` hasn't trained, if its last layer settles that."""
    if source := final_activation(output):
        return "classes" if source.activation == "softmax" else "answers"
    if is_unstandardized:
        return "values"
    what = "its single output means" if output.size == len(output) else "its outputs mean"
    raise ValueError(
        f"fit didn't train this model, so predict can't tell what {what}. Say so first: "
        'model.job = "classes" for class numbers, model.job = "values" for the outputs themselves, '
        'or model.job = "answers" for a yes or a no from each.'
    )


def is_one_hot(y: Array) -> bool:
    return bool(((y == 0) | (y == 1)).all() and (y.sum(axis=-1) == 1).all())


def ends_in(activation: str, output: Tensor) -> bool:
    source = final_activation(output)
    return source is not None and source.activation == activation


def loss_of(output: Tensor, y: Array, loss: Loss) -> Any:
    """`loss(output, y)`, with a last softmax or sigmoid counted once and `y` shaped to fit."""
    if loss is cross_entropy:
        return cross_entropy(output, y, from_logits=not ends_in("softmax", output))
    if y.size == len(y) == output.size:  # with one target each, a column and a vector are the same
        y = y.reshape(output.shape)
    if loss is binary_cross_entropy:
        return binary_cross_entropy(output, y, from_logits=not ends_in("sigmoid", output))
    return loss(output, y if loss is mse_loss else y.copy())


def check_output(output: Tensor, loss: Loss) -> None:
    final_activation(output)  # which refuses a softmax of one output
    if loss is cross_entropy and output.ndim > 1:
        _warn_of_hidden_softmax(output)


def check_targets(output: Tensor, y: Array, loss: Loss) -> None:
    """Raise now at a target that the loss would refuse only when its batch came up."""
    if name_of(loss):
        loss_of(wrap(np.zeros((len(y), *output.shape[1:]), output.dtype)), y, loss)


# Metrics are added up block by block: first each block's totals, and then the metric of their sum.


def totals(job: str | None, output: Tensor, y: Array) -> Array:
    """How many are right, or each column's squared error. None if `y` doesn't fit the output."""
    if job == "classes" and output.shape[1:] in ((), (1,)):  # one output for two classes
        job = "answers"
    if job == "classes" and y.size * output.shape[-1] == output.size:
        return np.count_nonzero(_unrounded(output).argmax(axis=-1) == y.reshape(output.shape[:-1]))
    if job is None or y.size != output.size:
        return None
    if job == "classes":  # each right answer stands for a whole one-hot row of y
        right = _unrounded(output).argmax(axis=-1) == y.argmax(axis=-1)
        return np.count_nonzero(right) * y.shape[-1]
    if job == "answers":
        return np.count_nonzero(_says_yes(output) == (y.reshape(output.shape) > 0.5))
    errors = output.value.astype(np.float64) - y.reshape(output.shape)
    return np.square(errors).reshape(len(y), -1).sum(axis=0)


def metric_on(job: str | None, y: Array) -> Callable[[Array], dict[str, float]]:
    """The function from the sum of the totals over all of `y` to the job's metric."""
    if job != "values":
        return lambda right: {"accuracy": int(right) / y.size}
    columns = y.reshape(len(y), -1).astype(np.float64)
    varies = np.ptp(columns, axis=0) > 0
    spread = np.where(varies, columns.var(axis=0) * len(y), 1)
    # As in scikit-learn, a column that never varies scores 1 if it is met and 0 if it isn't.
    return lambda errors: {"r2": 1 - float(np.where(varies, errors / spread, errors > 0).mean())}


def _unrounded(output: Tensor) -> Array:
    """The logits if there are any, since two probabilities may have rounded to the same 0 or 1."""
    source = final_activation(output)
    return output.value if source is None or source.logits is None else source.logits().value


def _says_yes(output: Tensor) -> Array:
    return output.value > (0.5 if ends_in("sigmoid", output) else 0)


def probabilities(job: str | None, output: Tensor) -> Array:
    """A column for each class or each answer. A single answer gets two, for no and for yes."""
    if job == "values":
        raise ValueError("this model predicts values, which have no probabilities. Use tg.predict.")
    is_single = output.ndim == 1 or output.shape[-1] == 1
    if job == "answers" and not ends_in("sigmoid", output):
        output = sigmoid(output)
    if is_single and ends_in("sigmoid", output):
        yes = output.value.reshape(*output.shape[: max(output.ndim - 1, 1)], 1)
        return np.concatenate([1 - yes, yes], axis=-1)
    if is_single:
        raise ValueError(
            "this model has a single output, so no classes to choose from. If fit didn't train "
            "it, say what it gives: model.job = 'values', or 'answers' for yes-or-no."
        )
    _warn_of_hidden_softmax(output)
    return (output if final_activation(output) else softmax(output)).value


def decisions(job: str | None, output: Tensor) -> Array:
    """Class numbers, 0 or 1 for each answer, or the values themselves."""
    if job == "values":
        return output.value
    if job == "answers":
        return _says_yes(output).astype(np.int64)
    return probabilities(job, output).argmax(axis=-1)


def _warn_of_hidden_softmax(output: Tensor) -> None:
    """Only the values can give a hand-written softmax away, and logits might match by chance."""
    rows = output.value[:16]
    are_probabilities = rows.min() > 0 and np.abs(rows.sum(axis=-1) - 1).max() < 1e-6
    if are_probabilities and not final_activation(output):
        warnings.warn(
            "this model's outputs look like probabilities, but are taken for logits. If it ends "
            "in a softmax of your own, leave that out or use tg.softmax.",
            stacklevel=4,
        )
