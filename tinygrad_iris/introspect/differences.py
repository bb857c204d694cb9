"""Measuring a derivative by central differences, and how far to trust the measurement.

No one step size suits every function: a large step sees curvature, and a small one sees rounding.
So when the usual step disagrees with a rule, a whole range of step sizes is tried.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from ..engine.op import Array

# Powers of two, so that x + step is exact.
_USUAL_STEP = 2.0**-17
_STEPS = [2.0**-power for power in range(8, 50, 3)]
_PRECISION = 0.01  # a measurement that is less sure than this fraction confirms nothing

Verdict = Literal["right", "kink", "wrong", "wrong at a kink", "unmeasured"]


class Difference(NamedTuple):
    value: float  # (f(x + h) - f(x - h)) / 2h
    gap: float  # between the one-sided differences on the left and on the right
    noise: float  # what rounding f could add to either
    moved: bool  # whether f changed at all


def measure(
    f: Callable[[float], Array], centre: Array, weights: Array, h: float, eps: float, floor: float
) -> Difference:
    """The derivative at 0 of `sum(weights * f(t))`, where `f(0)` is `centre`, to within `floor`."""
    rise, fall = f(h) - centre, centre - f(-h)
    changed = (rise != 0) | (fall != 0)
    moved = bool(changed.any())
    sizes = np.abs(weights) * (np.abs(centre) + np.abs(rise))
    noise = 4 * eps * float(sizes[changed].sum() if moved else sizes.max(initial=0)) / h
    right, left = float(weights @ rise) / h, float(weights @ fall) / h
    return Difference((right + left) / 2, abs(right - left), noise + floor, moved)


def judge(
    analytic: float,
    difference_at: Callable[[float], Difference],
    rtol: float,
    scale: float,
    floor: float,
) -> tuple[Verdict, float]:
    """Whether an analytic derivative is the measured one, and what was measured.

    `scale` is the size of the other analytic derivatives, and one under `floor` counts as 0.
    """
    precision = _PRECISION * scale + 2 * floor

    def error(each: Difference) -> float:
        return abs(analytic - each.value) - rtol * abs(each.value)

    usual = difference_at(_USUAL_STEP)
    agrees = error(usual) <= usual.noise <= precision
    if agrees and usual.gap <= 1e-3 * abs(usual.value) + 2 * usual.noise:
        return "right", usual.value

    differences = [difference_at(step) for step in _STEPS]
    if scale <= floor:  # no measurement is within a fraction of 0, so the best one has to do
        precision += 16 * differences[0].noise
    # The longest step has the least rounding, and one that leaves f as it is has none.
    surest = [differences[0], *(each for each in differences if not each.moved and analytic == 0)]
    agrees |= any(error(each) <= each.noise <= precision for each in surest)
    if sum(each.moved for each in differences) > 1:  # a step too small to change f says nothing
        differences = [each for each in differences if each.moved]
    # Trust the step that agrees best with the one before it.
    doubts = {(a, b): abs(a.value - b.value) + b.noise for a, b in pairwise(differences)}
    finite = [pair for pair, doubt in doubts.items() if math.isfinite(doubt)]
    if not finite:  # the edge of the function's domain
        return "kink", math.nan
    coarser, best = min(finite, key=lambda pair: doubts[pair] + pair[1].gap)
    # Curvature opens a gap too, but one that closes as the step shrinks.
    kink = best.gap > max(coarser.gap / 2, 1e-3 * abs(best.value), 4 * best.noise)
    # At a kink, any derivative between the left one and the right one is fair.
    leeway = 4 * doubts[coarser, best] + 0.51 * best.gap
    fair = error(best) <= leeway
    # If more than rounding keeps the steps apart, then f jumps here, as f' does at a kink.
    kink |= not agrees and leeway > max(precision, 64 * best.noise)
    agrees |= any(each.moved and error(each) <= 0 for each in differences)
    if agrees or (fair and (kink or leeway <= precision)):
        return "kink" if kink else "right", best.value
    if kink:
        return "wrong at a kink" if math.isfinite(analytic) else "kink", best.value
    return "unmeasured" if fair else "wrong", best.value
