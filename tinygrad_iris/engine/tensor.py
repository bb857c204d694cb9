"""A tensor: a value, and the node that it came from. It is micrograd's `Value`, for whole arrays.

A tensor with a node is *tracked*. One without is what node.py calls a constant. Users write
`import tinygrad_iris as tg`, so examples call the class `tg.Tensor`.

Rules run long after their op, on the arrays in its node. So one promise keeps every gradient right:
an array that a tensor has held never changes. What comes from outside is copied, and a tensor gets
a new value by pointing to a new array.
"""

import weakref
from collections.abc import Sequence
from threading import Lock
from typing import Any

from numpy.typing import ArrayLike

from .arrays import as_array, as_floats  # each returns a checked, private copy of what it is given
from .backward import backpropagate
from .grad_sum import GradSum  # adds up `.grad`, and notices if you forget to reset it
from .habits import ArrayHabits  # a Recorder that turns `a * b` or `np.exp(a)` into an op's call
from .loans import Loan  # the writable copy behind `.data`
from .mode import current_mode  # this thread's settings, such as whether it is in `no_grad()`
from .node import Node
from .op import Array, Op, Options
from .writes import Origin  # whether the user made a tensor, or an op did

_adding_gradients = Lock()  # or two threads that add to one `.grad` would lose one of their sums


class Tensor(ArrayHabits):
    """An array that remembers how it was computed. It copies `data`.

    >>> x = tg.Tensor([1.0, 2.0], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    array([2., 4.])
    """

    # These are its only attributes, so a typo like `x.require_grad = True` is an error.
    __slots__ = ("_value", "node", "name", "_grad", "_loan", "_origin", "_frozen", "__weakref__")

    def __init__(self, data: ArrayLike, requires_grad: bool = False, name: str | None = None):
        self._start(as_floats(data), None)
        self.requires_grad, self.name, self._origin = requires_grad, name, Origin.USER

    def _start(self, value: Array, node: Node | None) -> None:
        value.setflags(False)  # no longer writable, so that a slip against the promise is an error
        self._value, self.node, self.name = value, node, None
        self._grad: GradSum | None = None
        self._loan: Loan | None = None
        self._origin = Origin.OP  # `t += 1` changes a USER's tensor in place, and rebinds any other
        self._frozen = False  # whether this is a weight whose training is paused

    # Forwards

    def _apply(self, op: Op, inputs: Sequence[Any], options: Options) -> "Tensor":
        """Run an op on `inputs`, of which this tensor is one, and record the step."""
        mode, args, parents = current_mode(), [], {}
        for position, given in enumerate(inputs):
            if isinstance(given, Tensor):
                args.append(given.value)
                if given.node and mode.recording:
                    parents[position] = given.node
            else:  # a Python number stays one, so that `x * 2.0` keeps the dtype of x
                args.append(given if isinstance(given, (int, float)) else as_array(given))

        node = Node(op, args, options, op.compute(args, options), parents, inputs)
        if mode.after_op:  # a tool such as `detect_anomaly` is watching
            mode.after_op(node)
        return wrap(node.out, node if parents else None)  # constants alone give a constant

    # Backwards

    def backward(self, seed: ArrayLike | None = None) -> None:
        """Take this tensor for the loss, and add each leaf's gradient to that leaf's `.grad`.

        A loss of several elements needs a `seed`: how much each element counts.
        """
        root, g = start_of_pass(self, seed)
        steps = backpropagate(root, g, watch=current_mode().after_rule)
        # The pass runs to its end first, so that an error in a rule changes no `.grad`.
        kept = [(node.keeper(), gradient) for node, gradient in steps if node.keeper]
        with _adding_gradients:
            for tensor, gradient in kept:
                if tensor is not None and tensor.requires_grad:  # not freed or frozen since
                    tensor._grad = GradSum(tensor._grad, gradient, at=tensor.value)  # old + new

    @property
    def grad(self) -> Array:
        """The gradient that `backward()` has added up: an array like `.data`, or None."""
        return None if self._grad is None else self._grad.writable(self.name)

    @grad.setter
    def grad(self, new: ArrayLike | None) -> None:
        self._grad = None if new is None else GradSum(None, _like(self, new, ".grad"), self.value)

    def retain_grad(self) -> None:
        """Have `backward()` fill in this tensor's `.grad`. Leaves ask for that by themselves."""
        if self.node:  # weakly, since the tensor points to the node, and a cycle would linger
            self.node.keeper = weakref.ref(self)

    @property
    def requires_grad(self) -> bool:
        """Whether this tensor is tracked. Set it on a leaf to *freeze* or thaw that weight."""
        return self.node is not None

    @requires_grad.setter
    def requires_grad(self, tracked: bool) -> None:
        if tracked and not self.node:
            self.node, self._origin, self._frozen = Node(), Origin.USER, False
            self.retain_grad()
        elif self.node and not tracked:
            if self.op:
                raise RuntimeError(
                    f"this tensor is the result of {self.op.name}, and only a leaf can stop "
                    "requiring a gradient. Use .detach() to get its value as a constant."
                )
            self.node, self._frozen = None, True  # a constant for now, but still a weight

    @property
    def op(self) -> Op | None:
        """The op that made this tensor; None for a leaf or a constant."""
        return self.node.op if self.node else None

    @property
    def inputs(self) -> tuple["Tensor", ...]:
        """The tensors that `.op` was applied to."""
        pairs = zip(self.node.inputs, self.node.args) if self.node else ()
        return tuple(given if isinstance(given, Tensor) else Tensor(arg) for given, arg in pairs)

    # The value. Users write `w.data -= 0.1 * w.grad`, and that must not break the promise. So
    # `.data` lends them a copy, and `.value` picks up whatever they have written into it. One such
    # write is refused, by `_origin`: `w[0].data[:] = 0` is meant for `w`, which it would not reach.

    @property
    def value(self) -> Array:
        """The present value, as a read-only array that will never change."""
        if loan := self._loan:  # it lasts for as long as the user holds the copy, and may write
            self._value, self._loan = loan.settle(self._value)
        return self._value

    @property
    def data(self) -> Array:
        """The value as an array. Writing to it changes the tensor, but no recorded graph."""
        self._loan = self._loan or Loan(self._value)
        return self._origin.guarded(self._loan.lend())

    @data.setter
    def data(self, new: ArrayLike) -> None:
        self._origin.check_writable()
        assign(self, _like(self, new, ".data"))

    def detach(self) -> "Tensor":
        """The same value as a constant: a tensor of its own, which tracks nothing."""
        detached = wrap(self.value)
        detached.name, detached._origin = self.name, Origin.USER
        return detached


def wrap(value: Array, node: Node | None = None) -> Tensor:
    """A tensor around an array that the library made. Nobody else holds it, so it needs no copy."""
    tensor = Tensor.__new__(Tensor)  # this skips `__init__`, which would copy
    tensor._start(value, node)
    return tensor


def assign(tensor: Tensor, value: Array) -> None:
    """Point a tensor to a new array, as an optimizer does. Its old one lives on in old nodes."""
    value.setflags(False)  # no longer writable
    tensor._value, tensor._loan = value, None


def start_of_pass(loss: Tensor, seed: ArrayLike | None) -> tuple[Node, Array]:
    """The node where a backward pass from `loss` starts, and its gradient: 1, unless given."""
    if not loss.node:
        raise RuntimeError(
            "this tensor tracks nothing, so it has no gradient. Compute it, outside no_grad(), "
            "from a leaf made with Tensor(..., requires_grad=True)."
        )
    if seed is not None:
        return loss.node, _like(loss, seed, "the seed")
    if loss.size != 1:
        raise ValueError(
            f"a gradient starts from one number, but this tensor has shape {loss.shape}. "
            "Reduce it with .sum() or .mean(), or pass a seed of that shape."
        )
    return loss.node, loss.dtype.type(1).reshape(loss.shape)


def _like(tensor: Tensor, given: object, role: str) -> Array:
    """A private copy of `given`, which must have the tensor's shape, in the tensor's dtype."""
    array = as_array(given)
    if array.shape != tensor.shape:
        raise ValueError(f"{role} must have the tensor's shape {tensor.shape}, not {array.shape}")
    return array.astype(tensor.dtype, copy=False)


# Two questions that layers, losses and optimizers ask of their arguments.


def as_tensor(value: object) -> Tensor:
    """`value` itself if it is a Tensor, or else a constant."""
    return value if isinstance(value, Tensor) else wrap(as_floats(value))


def is_weight(value: object) -> bool:
    """Whether `value` is a tensor to be trained: a leaf, or one that has been frozen."""
    return isinstance(value, Tensor) and (value.op is None if value.node else value._frozen)
