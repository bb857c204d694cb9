"""A tensor: a value, and the node that it came from. It is micrograd's `Value`, for whole arrays.

A tensor with a node is *tracked*: it requires a gradient. One without is a constant. Users write
`import tinygrad_iris as tg`, so examples call the class `tg.Tensor`.

Rules run long after their op, on the arrays in its node. So one invariant keeps every gradient
right: an array that a tensor has held never changes. What comes from outside is copied, and a
tensor gets a new value by pointing to a new array.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from .backward import backpropagate
from .gradients.accumulation import GradSum, adding, assigned_grad, retained, start_of_pass
from .gradients.graph import inputs_of
from .node import Node
from .numpy_api.array_protocol import ArrayProtocol  # the other ways to an op; see below
from .numpy_api.arrays import as_floats, as_operand, shaped_like  # each checks a value, and copies
from .op import Array, Op, Options
from .ops.arithmetic import add, divide, matmul, multiply, negative, power, subtract
from .support.mode import current_mode  # this thread's settings, such as `no_grad()`
from .writes.copy_on_write import WritableCopy, absorb_writes, writable_copy
from .writes.origin import Origin  # marks parameters, and says whether `.data` may be written


class Tensor(ArrayProtocol):
    """An array that remembers how it was computed. It copies `data`.

    >>> x = tg.Tensor([1.0, 2.0], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    array([2., 4.])
    """

    # These are its only attributes, so a typo like `x.require_grad = True` is an error.
    __slots__ = ("_value", "node", "name", "_grad", "_copy", "_origin", "_last_step", "__weakref__")

    def __init__(self, data: ArrayLike, requires_grad: bool = False, name: str | None = None):
        self._start(as_floats(data), None)
        self.name, self._origin = name, Origin.USER
        self.requires_grad = requires_grad

    def _start(self, value: Array, node: Node | None) -> None:
        value.setflags(False)  # write=False, so that breaking the invariant is an error
        self._value, self.node, self.name = value, node, None
        self._grad: GradSum | None = None  # the running sum behind `.grad`
        self._copy: WritableCopy | None = None  # see `data`
        self._origin = Origin.OP
        self._last_step = -1  # the sequence number at which an optimizer last updated it

    # The forward pass. An operator calls its op, and the op calls `_record`.

    def __add__(self, other: ArrayLike) -> Tensor:
        return add(self, other)

    def __sub__(self, other: ArrayLike) -> Tensor:
        return subtract(self, other)

    def __mul__(self, other: ArrayLike) -> Tensor:
        return multiply(self, other)

    def __truediv__(self, other: ArrayLike) -> Tensor:
        return divide(self, other)

    def __pow__(self, other: ArrayLike) -> Tensor:
        return power(self, other)

    def __matmul__(self, other: ArrayLike) -> Tensor:
        return matmul(self, other)

    def __neg__(self) -> Tensor:
        return negative(self)

    # `2 * x`, `x *= 2` and `np.multiply(2, x)` reach the same ops, by way of ArrayProtocol. It
    # also has NumPy hand `np.exp(x)` to an op in ops/elementwise.py, and it sends `x.sum()` and
    # `x.mean()` to ops/reductions.py, whose rules spread `g` back over the elements.

    def _record(self, op: Op, inputs: Sequence[Any], options: Options) -> Tensor:
        """Run an op on `inputs`, of which this tensor is one, and add the call to the graph."""
        mode, args, parents = current_mode(), [], {}
        for position, given in enumerate(inputs):
            if isinstance(given, Tensor):
                args.append(given.value)
                if given.node and mode.recording:
                    parents[position] = given.node
            else:
                args.append(as_operand(given, op))

        node = Node(op, args, options, op.compute(args, options), parents, inputs)
        if mode.forward_hook:  # a tool such as `detect_anomaly` is watching
            mode.forward_hook(node)
        return wrap(node.out, node if parents else None)  # none under no_grad, or from constants

    # The backward pass

    def backward(self, seed: ArrayLike | None = None) -> None:
        """Take this tensor for the loss, and add each leaf's gradient to that leaf's `.grad`.

        `seed` is the gradient of this tensor itself, which PyTorch calls `gradient`.
        """
        root, g = start_of_pass(self, seed)  # self.node, and the seed: 1 by default
        gradients = retained(backpropagate(root, g, current_mode().backward_hook))  # the leaves'
        with adding:  # a lock, so that no thread's sum is lost
            for tensor, gradient, notes in gradients:
                total = gradient if tensor._grad is None else tensor._grad.total + gradient
                tensor._grad = GradSum(tensor, total, notes)  # notes catch a forgotten zero_grad

    @property
    def grad(self) -> Array:
        """The gradient that `backward()` has added up: an array like `.data`, or None."""
        return None if self._grad is None else self._grad.writable(self.name)

    @grad.setter
    def grad(self, new: ArrayLike | None) -> None:
        self._grad = None if new is None else assigned_grad(self, new)

    def retain_grad(self) -> None:
        """Have `backward()` fill in this tensor's `.grad`. Leaves ask for that by themselves."""
        if self.node:  # weakly, since the tensor points to the node, and a cycle would linger
            self.node.retained_by = weakref.ref(self)

    @property
    def requires_grad(self) -> bool:
        """Whether this tensor is tracked. Set it to *freeze* or unfreeze a parameter."""
        return self.node is not None

    @requires_grad.setter
    def requires_grad(self, tracked: bool) -> None:
        if tracked and not self.node:
            self.node, self._origin = Node(), Origin.PARAMETER
            self.retain_grad()
        elif self.node and not tracked:
            if self.op:
                raise RuntimeError(
                    f"this tensor is the result of {self.op.name}, and only a leaf can stop "
                    "requiring a gradient. Use .detach() to get its value as a constant."
                )
            self.node = None  # a constant for now, but by its origin still a parameter

    @property
    def op(self) -> Op | None:
        """The op that made this tensor; None for a leaf or a constant."""
        return self.node.op if self.node else None

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        """The tensors that `.op` was applied to."""
        return inputs_of(self.node, wrap) if self.node else ()

    def detach(self) -> Tensor:
        """The same value as a constant, through which no gradient flows."""
        detached = wrap(self.value)
        detached.name, detached._origin = self.name, Origin.USER
        return detached

    # The value. Users write `w.data[0] = 1`, and that must not break the invariant. So `.data`
    # hands them a copy (copy on write). The library reads `.value`, which picks up their writes.

    @property
    def value(self) -> Array:
        """The present value, as a read-only array that will never change."""
        if self._copy:
            absorb_writes(self)
        return self._value

    @property
    def data(self) -> Array:
        """The value as an array. Writing to it changes the tensor, but no recorded graph."""
        return writable_copy(self)

    @data.setter
    def data(self, new: ArrayLike) -> None:
        self._origin.check_writable()  # a write to `w[0].data` would never reach `w`
        assign(self, shaped_like(self, new, ".data"))


def wrap(value: Array, node: Node | None = None) -> Tensor:
    """A tensor around an array that the library made. Nobody writes to it, so it needs no copy."""
    tensor = Tensor.__new__(Tensor)  # this skips `__init__`, which would copy
    tensor._start(value, node)
    return tensor


def assign(tensor: Tensor, value: Array) -> None:
    """Point a tensor to a new array, as an optimizer does. The old one lives on in old nodes."""
    value.setflags(False)  # write=False
    tensor._value, tensor._copy = value, None


def as_tensor(value: object) -> Tensor:
    """`value` itself if it is a Tensor, or else a constant."""
    return value if isinstance(value, Tensor) else wrap(as_floats(value))


def is_parameter(value: object) -> bool:
    """Whether `value` is a tensor that was given `requires_grad=True`, even if it is frozen now."""
    return isinstance(value, Tensor) and value._origin is Origin.PARAMETER
