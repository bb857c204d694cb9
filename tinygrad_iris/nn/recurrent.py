"""Recurrent layers, on sequences of shape (batch, time, features)."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine.ops.activations import sigmoid_op
from .layers import Linear
from .module import Module
from .support.layer_checks import as_input, checked_sequences, checked_sizes


class RNN(Module):
    """Reads a sequence step by step: `h = tanh(x @ W + h @ U + b)` (Elman, 1990).

    It returns each step's hidden state `h`. To go on, pass the last, `out[:, -1]`, as `state`.

    >>> tg.nn.RNN(4, 16)(np.ones((5, 10, 4))).shape
    (5, 10, 16)
    """

    def __init__(self, in_features: int, n_hidden: int, dtype: DTypeLike = np.float64) -> None:
        self.in_features, self.n_hidden = checked_sizes(in_features=in_features, n_hidden=n_hidden)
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
        x = checked_sequences(self, x, self.from_input)
        shape = len(x), self.n_hidden
        h = as_input(np.zeros(shape) if state is None else state, self.from_state.weight)
        if h.shape != shape:
            raise ValueError(f"the state needs the shape (batch, n_hidden), {shape}, not {h.shape}")
        return x.swapaxes(0, 1), h


class GRU(RNN):
    """An RNN with two gates, which let it keep its state for long.

    The *reset gate* scales what the state adds to the candidate, and the *update gate* says how
    much of the old state stays. This is PyTorch's form, which resets after the product with the
    weights. Cho and others (2014), who proposed the GRU, reset before it.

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
            reset, update = gates[:, : self.n_hidden], gates[:, self.n_hidden :]
            candidate = np.tanh(from_input + reset * self.from_state(h))
            h = candidate + update * (h - candidate)
            states.append(h)
        return np.stack(states, axis=1)
