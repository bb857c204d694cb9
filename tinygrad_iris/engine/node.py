"""A node of the graph: a value, the record of how it was made, and its gradient.

One promise keeps every gradient right: an array that the graph has recorded never changes.
The library replaces arrays and never writes into them. Users do write, so `.data` and `.grad`
lend them a private copy, and a lent array is copied again whenever an op records it.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Shape, as_array
from .mode import current_mode

Rule = Callable[..., Array]
_clock = count()


class Operation(Protocol):
    """What a node needs to know of the `Op` that made it."""

    name: str
    forward: Callable[..., Array]
    rules: Sequence[Rule | None]
    variadic: bool
    trusted: bool

    def __call__(self, *inputs: Any, **options: Any) -> Any: ...


class Node:
    """The state of a `Tensor`. It points at its inputs, never back, so graphs free themselves."""

    # Slots make a node quick to build, and turn a typo like `x.require_grad = True` into an error.
    __slots__ = (
        *("_value", "_lent", "name", "_tracked", "_retains", "_born"),
        *("op", "_inputs", "_args", "_options", "_out"),
        *("_grad", "_grad_lent", "_grad_at", "_logits"),
        *("_line", "_is_part", "_frozen", "__weakref__"),
    )
    _grad_lent: bool
    _grad_at: Array  # the value that `.grad` was computed at
    # These three are set only where they apply, which keeps the common node cheap.
    _line: str  # the user's source line, under detect_anomaly
    _is_part: bool  # of another tensor, so that NumPy would have made it a view
    _frozen: bool  # it required a gradient once

    def __init__(
        self,
        value: Array,
        op: Operation | None = None,
        inputs: Sequence[Any] = (),
        args: Sequence[Array] = (),
        options: Mapping[str, Any] = {},
    ) -> None:
        self._value = value
        self._lent = False
        self.name: str | None = None
        self._tracked = op is not None
        self._retains = False
        self._born = next(_clock)
        # The record: `_out = op(*_inputs, **_options)`, where the inputs then held `_args`.
        self.op = op
        self._inputs = inputs
        self._args = args
        self._options = options
        self._out = value
        self._grad: Array = None
        self._logits: Any = None  # see ops/activations.py

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._value.shape  # type: ignore[no-any-return]

    @property
    def dtype(self) -> np.dtype[Any]:
        """float32 or float64."""
        return self._value.dtype  # type: ignore[no-any-return]

    @property
    def requires_grad(self) -> bool:
        """Whether gradients flow to this tensor. Set it on a leaf to freeze or thaw it."""
        return self._tracked

    @requires_grad.setter
    def requires_grad(self, tracked: bool) -> None:
        if self.op and not tracked:
            raise RuntimeError(
                f"this tensor is the result of {self.op.name}, and only a leaf can stop "
                "requiring a gradient. Use .detach() to get its value as a constant."
            )
        if self._tracked and not tracked:
            self._frozen = True
        self._tracked = bool(tracked)

    @property
    def data(self) -> Array:
        """The value as an array. Writing to it changes the tensor, but no recorded graph."""
        if not self._lent:
            self._value, self._lent = np.array(self._value), True
        return self._value

    @data.setter
    def data(self, value: ArrayLike) -> None:
        self._replace(self._conform(value, ".data"))

    @property
    def grad(self) -> Array:
        """The gradient that `backward()` has added up: an array like `.data`, or None."""
        if self._grad is not None and not self._grad_lent:
            self._grad, self._grad_lent = np.array(self._grad), True
        return self._grad

    @grad.setter
    def grad(self, value: ArrayLike | None) -> None:
        self._grad = None
        if value is not None:
            self._receive(self._conform(value, ".grad"))

    def _replace(self, value: Array) -> None:
        """Take a new value, which nobody will write to."""
        self._value, self._lent = value, False

    def _snapshot(self) -> Array:
        """The present value, in an array that will never change."""
        return self._value.copy() if self._lent else self._value

    def _receive(self, gradient: Array) -> bool:
        """Add to `.grad`. True the first time that the sum mixes two values of this tensor."""
        self._grad_lent = False
        if self._grad is None or not self._grad.any():
            self._grad, self._grad_at = gradient, self._snapshot()
            return False
        self._grad = self._grad + gradient
        if self._grad_at is None or self._holds(self._grad_at):
            return False
        self._grad_at = None
        return True

    def _holds(self, value: Array) -> bool:
        return value is self._value or np.array_equal(value, self._value, equal_nan=True)

    def _conform(self, value: object, role: str) -> Array:
        """A private copy of `value` with this tensor's shape and dtype."""
        array = as_array(value)
        if array.shape != self.shape:
            raise ValueError(f"{role} must have the tensor's shape {self.shape}, not {array.shape}")
        return array.astype(self.dtype, copy=False)


def value_of(value: object) -> Array:
    """The array inside a tensor, for reading only. Anything else is returned as it is."""
    return value._value if isinstance(value, Node) else value


def is_live(value: object) -> bool:
    """Whether treating `value` as a constant would lose a gradient."""
    return isinstance(value, Node) and value._tracked and current_mode().recording
