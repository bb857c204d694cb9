"""Nonlinear conjugate gradients: for a smooth loss on all the rows, with no learning rate."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..engine.backward import backpropagate
from ..engine.gradients.accumulation import start_of_pass
from ..engine.op import Array
from ..engine.support.mode import using
from ..engine.tensor import Tensor
from .support.checks import checked_parameters
from .support.flat import FlatParameters

# The strong Wolfe conditions, on the directional derivative along a line. Sufficient decrease: the
# loss falls by this fraction of what the first derivative promised. Curvature: the derivative has
# shrunk to this fraction of the first.
_DECREASE, _CURVATURE = 1e-4, 0.1
_MAX_TRIALS = 60


class Result(NamedTuple):
    """How a search ended: its last `loss`, whether it `converged`, and a `message` on why."""

    loss: float
    converged: bool
    iterations: int
    message: str


class _Point(NamedTuple):
    w: Array
    loss: float
    gradient: Array


def conjugate_gradient(
    loss_fn: Callable[[], Tensor],
    params: Iterable[Tensor],
    max_iterations: int = 2000,
    tolerance: float | None = None,
) -> Result:
    """Minimise `loss_fn()` by changing `params`, with Polak and Ribière's directions.

    It has converged when no element of the gradient exceeds `tolerance` (1e-7, or 1e-4 in
    float32). If it stops short of that, it warns.

    >>> w = tg.Tensor([0.0, 0.0], requires_grad=True)
    >>> result = tg.optim.conjugate_gradient(lambda: np.sum((w - [1, 2]) ** 2), [w])
    >>> result.converged, w.data.round(6)
    (True, array([1., 2.]))
    """
    flat = FlatParameters([p for p in checked_parameters(params) if p.requires_grad])
    if not flat.params:
        raise ValueError("all the parameters are frozen. Unfreeze some with requires_grad_(True).")
    dtypes = {p.dtype for p in flat.params}
    if len(dtypes) > 1:
        raise ValueError("the parameters mix float32 and float64. Give them all one dtype.")
    if tolerance is None:
        tolerance = 1e-4 if dtypes == {np.dtype(np.float32)} else 1e-7
    measure = partial(_measure, loss_fn, flat)

    here = measure(flat.read().astype(np.float64))
    if not math.isfinite(here.loss + here.gradient.sum()):
        raise FloatingPointError(
            "the loss or its gradient is not finite at the start. detect_anomaly() shows why."
        )
    direction, step = -here.gradient, 1 / max(1.0, float(np.linalg.norm(here.gradient)))
    iterations, obstacle = 0, f"it reached max_iterations={max_iterations}"
    try:
        while np.abs(here.gradient).max() > tolerance and iterations < max_iterations:
            step, there = _line_search(measure, here, direction, step, np.finfo(*dtypes).eps)
            if there is here:
                obstacle = "no step lowered the loss"
                break
            old, new, d_old = here.gradient, there.gradient, here.gradient @ direction
            beta = max(0.0, new @ (new - old) / (old @ old))
            direction = beta * direction - new
            if new @ direction >= 0:  # not downhill: start afresh
                direction = -new
            step *= d_old / (new @ direction or d_old)  # expect the same fall in the loss
            here, iterations = there, iterations + 1
    finally:  # even after Ctrl-C, leave the best point and not a trial
        flat.write(here.w.astype(*dtypes))

    steepest = np.abs(here.gradient).max()
    if steepest <= tolerance:
        return Result(here.loss, True, iterations, f"converged in {iterations} iterations")
    message = (
        f"not converged: {obstacle}, with a gradient of {steepest:.2g} against a tolerance of "
        f"{tolerance:g}. Standardise the inputs, iterate longer, or use Adam if there are kinks."
    )
    warnings.warn(message, RuntimeWarning, stacklevel=2)
    return Result(here.loss, False, iterations, message)


def _measure(loss_fn: Callable[[], Tensor], flat: FlatParameters, w: Array) -> _Point:
    """The loss and its gradient at `w`. No `.grad` is touched."""
    # A trial step may overflow. The line search then takes a shorter one.
    with using(recording=True), np.errstate(all="ignore"):
        flat.write(w.astype(flat.params[0].dtype))
        loss = loss_fn()
        steps = backpropagate(*start_of_pass(loss, None)) if isinstance(loss, Tensor) else ()
        found = {node: g for node, g in steps if node.retained_by}
    if not any(p.node in found for p in flat.params):
        raise ValueError("loss_fn must compute a Tensor from the parameters each time it is called")
    gradients = [found[p.node] if p.node in found else np.zeros(p.shape) for p in flat.params]
    return _Point(w, loss.item(), np.concatenate(gradients, axis=None, dtype=np.float64))


def _line_search(
    measure: Callable[[Array], _Point], start: _Point, direction: Array, step: float, eps: float
) -> tuple[float, _Point]:
    """Find a step that meets Wolfe's conditions, between one too short and one too long.

    Each `d` is the directional derivative of the loss at one of those steps.
    """
    d_start = start.gradient @ direction
    rounding = 16 * eps * abs(start.loss)  # near the minimum, only the derivative can be trusted
    best, short, d_short, long, d_long = start, 0.0, d_start, math.inf, math.nan
    for _ in range(_MAX_TRIALS):
        point = measure(start.w + step * direction)
        d = point.gradient @ direction if np.isfinite(point.gradient).all() else math.nan
        fell = -math.inf < point.loss <= start.loss + _DECREASE * step * d_start + rounding
        if fell and abs(d) <= -_CURVATURE * d_start:
            return step, point
        if fell and d < 0:
            best, short, d_short = point, step, d
        else:
            long, d_long = step, d

        if long == math.inf:
            step *= 4
        else:  # aim where the derivative would cross 0, but keep clear of both ends
            fraction = d_short / (d_short - d_long) if d_long > 0 else 0.3
            step = short + min(max(fraction, 0.05), 0.95) * (long - short)
    return (short, best) if best.loss < start.loss - rounding else (0.0, start)
