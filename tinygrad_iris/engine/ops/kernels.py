"""Quicker forms of the NumPy calls that hold a large network back."""

from functools import reduce
from operator import mul

import numpy as np

from ..op import Array

_SMALL = 1024  # elements; on fewer, a look for infinities costs more than it saves


def masked(g: Array, mask: Array) -> Array:
    """`g` where `mask` is true, and 0 elsewhere.

    A product is many times quicker than `np.where`, but would turn an infinity into NaN.
    """
    is_large = type(g) is type(mask) is np.ndarray and (g.size > _SMALL or mask.size > _SMALL)
    if is_large and np.isfinite(g).all():
        # In the memory order of the forward pass, which the next rule's arrays have too.
        out = np.empty_like(mask, g.dtype) if mask.shape == g.shape else None
        return np.multiply(g, mask, out=out)
    return np.where(mask, g, 0)


def raised(a: Array, b: Array) -> Array:
    """`a ** b`. For a small whole `b`, multiplying is many times quicker than NumPy's power."""
    if type(b) in (int, float) and b in (3, 4, 5):  # and not a tensor's value
        return reduce(mul, [a] * int(b))
    return a**b
