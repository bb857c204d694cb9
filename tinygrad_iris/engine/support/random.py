"""The one source of randomness behind initialisation, shuffling and dropout."""

from __future__ import annotations

from functools import cache

import numpy as np

from ..op import Array
from .tracing import primitive


@cache  # made on first use, because importing np.random is slow
def generator() -> np.random.Generator:
    """The library's random number generator."""
    return np.random.default_rng()


def manual_seed(seed: int) -> None:
    """Make initialisation, shuffling and dropout repeatable.

    >>> tg.manual_seed(0)
    >>> first = tg.nn.Linear(2, 2).weight
    >>> tg.manual_seed(0)
    >>> np.array_equal(tg.nn.Linear(2, 2).weight, first)
    True
    """
    generator().bit_generator.state = np.random.default_rng(seed).bit_generator.state


@primitive  # so that a replay draws afresh
def uniform_like(x: Array) -> Array:
    """A number from 0 to 1 for each element of `x`."""
    return np.asarray(generator().random(x.shape))
