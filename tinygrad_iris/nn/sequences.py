"""Layers for sequences: tokens of shape (batch, time), and vectors of (batch, time, features)."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine.arrays import as_array
from ..engine.dispatch import value_of
from ..engine.ops.activations import sigmoid_op, softmax_op
from ..engine.random import generator
from ..engine.stand_in import holds, peek
from ..engine.tensor import Tensor
from .describe import RowShape
from .layers import Linear
from .module import Module
from .parts import as_input, sizes, weight


class Embedding(Module):
    """A table with a learned vector for each token, from 0 to `n_tokens - 1`.

    >>> tg.nn.Embedding(100, 16)([[7, 0, 99]]).shape
    (1, 3, 16)
    """

    def __init__(self, n_tokens: int, n_features: int, dtype: DTypeLike = np.float64) -> None:
        self.n_tokens, self.n_features = sizes(n_tokens=n_tokens, n_features=n_features)
        self.weight = weight(generator().standard_normal((n_tokens, n_features)), dtype)

    def forward(self, tokens: ArrayLike) -> Any:
        given = as_array(value_of(tokens))
        is_valid = (given >= 0) & (given < self.n_tokens) & (given % 1 == 0)  # -1 would wrap round
        demand = f"tokens must be whole numbers from 0 to {self.n_tokens - 1}"
        if not holds(is_valid.all(), demand):
            wrong = peek(given)[~peek(is_valid)][0]
            raise ValueError(f"{demand}, but one is {wrong}. Renumber them, or raise n_tokens.")
        return np.take(self.weight, given.astype(np.int64), axis=0)

    def _shape_after(self, shape: RowShape) -> RowShape:
        return *(shape or [None]), self.n_features


class RNN(Module):
    """Reads a sequence step by step: `h = tanh(x @ W + h @ U + b)` (Elman, 1990).

    It returns each step's state `h`. To go on from there, pass the last, `out[:, -1]`, as `state`.

    >>> tg.nn.RNN(4, 16)(np.ones((5, 10, 4))).shape
    (5, 10, 16)
    """

    def __init__(self, in_features: int, n_hidden: int, dtype: DTypeLike = np.float64) -> None:
        self.in_features, self.n_hidden = sizes(in_features=in_features, n_hidden=n_hidden)
        self.from_input = Linear(in_features, n_hidden, dtype)
        self.from_state = Linear(n_hidden, n_hidden, dtype)

    def forward(self, x: ArrayLike, state: ArrayLike | None = None) -> Any:
        steps, h = self._start(x, state)
        states = []
        for from_input in self.from_input(steps):  # the inputs' part needn't wait for its turn
            h = np.tanh(from_input + self.from_state(h))
            states.append(h)
        return np.stack(states, axis=1)

    def _start(self, x: ArrayLike, state: ArrayLike | None) -> tuple[Any, Any]:
        """The input with time as its first axis, and the first state: zeros, unless given."""
        x = _sequences(self, x, self.from_input)
        shape = len(x), self.n_hidden
        h = as_input(np.zeros(shape) if state is None else state, self.from_state.weight)
        if h.shape != shape:
            raise ValueError(f"the state needs the shape (batch, n_hidden), {shape}, not {h.shape}")
        return x.swapaxes(0, 1), h

    def _shape_after(self, shape: RowShape) -> RowShape:
        return None, self.n_hidden


class GRU(RNN):
    """An RNN with two gates, which let it keep its state for long (Cho and others, 2014).

    One resets the state before it is read, and the other keeps it in the new one's place.

    >>> tg.nn.GRU(4, 16)(np.ones((5, 10, 4))).shape
    (5, 10, 16)
    """

    def __init__(self, in_features: int, n_hidden: int, dtype: DTypeLike = np.float64) -> None:
        super().__init__(in_features, n_hidden, dtype)
        self.gates_from_input = Linear(in_features, 2 * n_hidden, dtype)
        self.gates_from_state = Linear(n_hidden, 2 * n_hidden, dtype)

    def forward(self, x: ArrayLike, state: ArrayLike | None = None) -> Any:
        steps, h = self._start(x, state)
        states = []
        for from_input, to_gates in zip(self.from_input(steps), self.gates_from_input(steps)):
            gates = sigmoid_op(to_gates + self.gates_from_state(h))
            reset, keep = gates[:, : self.n_hidden], gates[:, self.n_hidden :]
            new = np.tanh(from_input + reset * self.from_state(h))
            h = new + keep * (h - new)
            states.append(h)
        return np.stack(states, axis=1)


class SelfAttention(Module):
    """Each step takes a weighted mean of all the steps (Vaswani and others, 2017).

    With `causal=True`, a step can't look at later ones.

    >>> tg.nn.SelfAttention(16, n_heads=4)(np.ones((5, 10, 16))).shape
    (5, 10, 16)
    """

    def __init__(
        self, n_features: int, n_heads: int = 1, causal: bool = False, dtype: DTypeLike = np.float64
    ) -> None:
        self.n_features, self.n_heads = sizes(n_features=n_features, n_heads=n_heads)
        if n_features % n_heads:
            raise ValueError(f"the heads share the features, so {n_heads} must divide {n_features}")
        self.causal = bool(causal)
        self.query, self.key, self.value, self.output = (
            Linear(n_features, n_features, dtype) for _ in range(4)
        )

    def forward(self, x: ArrayLike) -> Tensor:
        x = _sequences(self, x, self.query)
        (batch, time, _), width = x.shape, self.n_features // self.n_heads
        q, k, v = (
            layer(x).reshape(batch, time, self.n_heads, width).swapaxes(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        scores = (q / math.sqrt(width)) @ k.mT  # (batch, head, who looks, who is looked at)
        if self.causal:
            scores = scores + np.where(np.tri(time), 0, -np.inf).astype(x.dtype)
        mixed = softmax_op(scores, axis=-1) @ v
        return self.output(mixed.swapaxes(1, 2).reshape(x.shape))

    def _shape_after(self, shape: RowShape) -> RowShape:
        return None, self.n_features


def _sequences(layer: Module, x: ArrayLike, first: Linear) -> Tensor:
    x = as_input(x, first.weight)
    if x.ndim != 3 or x.shape[2] != first.in_features or not x.shape[1]:
        raise ValueError(
            f"{layer!r} needs an input of shape (batch, time, {first.in_features}), with a step or "
            f"more, not {x.shape}. For one sequence pass x[None], and for one feature x[..., None]."
        )
    return x
