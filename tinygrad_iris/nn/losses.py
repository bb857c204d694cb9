"""Losses: one number that says how wrong a batch of predictions is. None of them broadcasts."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine.op import Array, Op
from ..engine.ops.activations import log_softmax_op
from ..engine.tensor import Tensor
from .support import loss_checks  # each check returns the arguments as Tensors of fitting shapes
from .support.loss_checks import log_of  # `log(p)`, with no NaN where p and its target are both 0


def _nll(log_p: Array, targets: Array, axis: int | None, n: int) -> Array:
    """The negative log-likelihood, -sum(targets * log_p) / n."""
    # A class that is ruled out has log_p = -inf, which times its target of 0 would be NaN.
    return np.add.reduce(np.where(targets, log_p, 0) * targets, axis) / -n


nll = Op(
    "nll",
    _nll,
    lambda g, out, log_p, targets, axis, n: (g / -n)[..., None] * targets,
    lambda g, out, log_p, targets, axis, n: (g / -n)[..., None] * log_p,
)


def cross_entropy(
    scores: ArrayLike,
    labels: ArrayLike,
    from_logits: bool = True,
    *,
    weights: ArrayLike | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The "mean" or the "sum" of `-log softmax(scores)[label]`; or with "none", each sample's.

    `scores` are logits or, with `from_logits=False`, probabilities. `labels` are class indices,
    one-hot rows or rows of probabilities. `weights` says how much each class counts.

    >>> print(f"{tg.cross_entropy([[0.0, 0.0]], [1]):.4f}")
    0.6931
    """
    scores, one_hot, weights = loss_checks.classes(scores, labels, from_logits, weights)
    targets = one_hot if weights is None else one_hot * weights
    log_p = log_softmax_op(scores, axis=-1) if from_logits else log_of(scores, targets)
    if reduction != "mean":
        return _reduced(nll(log_p, targets, axis=-1, n=1), reduction)
    if weights is not None and np.shape(labels) != scores.shape:
        # As in PyTorch, class indices get a weighted mean.
        return nll(log_p, targets, axis=None, n=1) / targets.sum()
    return nll(log_p, targets, axis=None, n=scores.size // scores.shape[-1])  # n samples


def binary_cross_entropy(
    scores: ArrayLike, labels: ArrayLike, from_logits: bool = True, *, reduction: str = "mean"
) -> Tensor:
    """Cross-entropy for yes-or-no questions: one score, and one label from 0 to 1, for each.

    Unlike PyTorch's function of this name, it takes logits by default.

    >>> print(f"{tg.binary_cross_entropy([0.0, 800.0], [1, 1]):.4f}")
    0.3466
    """
    scores, y, are_logits = loss_checks.answers(scores, labels, from_logits, reduction)
    if are_logits:  # the last line with p = sigmoid(scores), in a form that can't overflow
        return _reduced(np.logaddexp(0, scores) - y * scores, reduction)
    p = scores
    return _reduced(-y * log_of(p, y) - (1 - y) * log_of(1 - p, 1 - y), reduction)


def mse_loss(predictions: ArrayLike, targets: ArrayLike, *, reduction: str = "mean") -> Tensor:
    """The mean squared error between two arrays of one shape.

    >>> tg.mse_loss([1.0, 2.0], [1.0, 4.0])
    Tensor(2.)
    """
    predictions, targets = loss_checks.values(predictions, targets)
    return _reduced(np.square(predictions - targets), reduction)


def _reduced(losses: Any, reduction: str) -> Tensor:
    if reduction == "mean":
        return losses.mean()
    if reduction == "sum":
        return losses.sum()
    if reduction == "none":
        return losses
    raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
