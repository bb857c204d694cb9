"""The layer that turns tokens, such as the letters of a text, into vectors."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine.numpy_api.arrays import as_array
from ..engine.numpy_api.dispatch import value_of
from ..engine.support.random import generator
from ..engine.support.tracing import concrete, holds
from .init import new_parameter
from .module import Module
from .support.layer_checks import checked_sizes


class Embedding(Module):
    """A table with a learned vector for each token, from 0 to `n_tokens - 1`.

    >>> tg.nn.Embedding(100, 16)([[7, 0, 99]]).shape
    (1, 3, 16)
    """

    def __init__(self, n_tokens: int, n_features: int, dtype: DTypeLike = np.float64) -> None:
        self.n_tokens, self.n_features = checked_sizes(n_tokens=n_tokens, n_features=n_features)
        self.weight = new_parameter(generator().standard_normal((n_tokens, n_features)), dtype)

    def forward(self, tokens: ArrayLike) -> Any:
        given = as_array(value_of(tokens))
        is_valid = (given >= 0) & (given < self.n_tokens) & (given % 1 == 0)  # -1 would wrap round
        demand = f"tokens must be whole numbers from 0 to {self.n_tokens - 1}"
        if not holds(is_valid.all(), demand):
            wrong = concrete(given)[~concrete(is_valid)][0]
            raise ValueError(f"{demand}, but one is {wrong}. Renumber them, or raise n_tokens.")
        return np.take(self.weight, given.astype(np.int64), axis=0)
