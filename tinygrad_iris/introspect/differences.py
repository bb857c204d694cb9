"""Measuring a slope by central differences, together with how far to trust the measurement.

No one step size suits every function: a large step sees curvature, and a small one sees rounding.
So when the usual step disagrees with a rule, a whole ladder of steps gets a say.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from ..engine.op import Array

# Powers of two, so that x + step is exact.
_USUAL_STEP = 2.0**-17
_LADDER = [2.0**-power for power in range(8, 50, 3)]
_PRECISION = 0.01  # a measurement that is less sure than this share of a slope confirms nothing

Verdict = Literal["right", "kink", "wrong", "wrong at a kink", "unmeasured"]


class Slope(NamedTuple):
    value: float  # (f(x + h) - f(x - h)) / 2h
    gap: float  # between the slope on the left and the slope on the right
    noise: float  # what rounding f could add to either
    moved: bool  # whether f changed at all


def measure(
    f: Callable[[float], Array], centre: Array, weights: Array, h: float, eps: float, floor: float
) -> Slope:
    """The slope at 0 of `sum(weights * f(t))`, where `f(0)` is `centre`, to within `floor`."""
    rise, fall = f(h) - centre, centre - f(-h)
    changed = (rise != 0) | (fall != 0)
    moved = bool(changed.any())
    sizes = np.abs(weights) * (np.abs(centre) + np.abs(rise))
    noise = 4 * eps * float(sizes[changed].sum() if moved else sizes.max(initial=0)) / h
    right, left = float(weights @ rise) / h, float(weights @ fall) / h
    return Slope((right + left) / 2, abs(right - left), noise + floor, moved)


def judge(
    claim: float, slope_at: Callable[[float], Slope], rtol: float, scale: float, floor: float
) -> tuple[Verdict, float]:
    """Whether a claimed slope is the measured one, and what was measured.

    `scale` is the size of the other slopes that are claimed, and one under `floor` counts as 0.
    """
    precision = _PRECISION * scale + 2 * floor

    def error(slope: Slope) -> float:
        return abs(claim - slope.value) - rtol * abs(slope.value)

    usual = slope_at(_USUAL_STEP)
    agrees = error(usual) <= usual.noise <= precision
    if agrees and usual.gap <= 1e-3 * abs(usual.value) + 2 * usual.noise:
        return "right", usual.value

    slopes = [slope_at(step) for step in _LADDER]
    if scale <= floor:  # no measurement is within a share of 0, so the best one has to do
        precision += 16 * slopes[0].noise
    # The longest step has the least rounding, and one that leaves f as it is has none.
    surest = [slopes[0], *(slope for slope in slopes if not slope.moved and claim == 0)]
    agrees |= any(error(slope) <= slope.noise <= precision for slope in surest)
    if sum(slope.moved for slope in slopes) > 1:  # a step too small to change f says nothing
        slopes = [slope for slope in slopes if slope.moved]
    # Trust the step that agrees best with the one before it.
    doubts = {(a, b): abs(a.value - b.value) + b.noise for a, b in pairwise(slopes)}
    finite = [pair for pair, doubt in doubts.items() if math.isfinite(doubt)]
    if not finite:  # the edge of the function's domain
        return "kink", math.nan
    coarser, best = min(finite, key=lambda pair: doubts[pair] + pair[1].gap)
    # Curvature opens a gap too, but one that closes as the step shrinks.
    kink = best.gap > max(coarser.gap / 2, 1e-3 * abs(best.value), 4 * best.noise)
    # At a kink, any slope between the left one and the right one is fair.
    leeway = 4 * doubts[coarser, best] + 0.51 * best.gap
    fair = error(best) <= leeway
    # If more than rounding keeps the steps apart, then f jumps here, as a slope does at a kink.
    kink |= not agrees and leeway > max(precision, 64 * best.noise)
    agrees |= any(slope.moved and error(slope) <= 0 for slope in slopes)
    if agrees or (fair and (kink or leeway <= precision)):
        return "kink" if kink else "right", best.value
    if kink:
        return "wrong at a kink" if math.isfinite(claim) else "kink", best.value
    return "unmeasured" if fair else "wrong", best.value
