"""Derivatives of functions: `grad`, `jacobian`, `hessian` and `jvp`.

Each one calls the function on fresh variables and runs the ordinary backward pass. When its result
may be differentiated in turn, it runs that pass on Tensors, so that the rules record a graph too.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from operator import mul
from typing import Any

import numpy as np

from . import user_ops
from .arrays import FLOATS, as_floats
from .backward import backpropagate
from .dispatch import is_live, value_of
from .mode import current_mode, using
from .node import Node, ancestry, clock
from .op import Array, Options
from .ops.elementwise import identity
from .tensor import Tensor, as_tensor, wrap
from .trees import arrays_in, refilled

Function = Callable[..., Any]
Argnums = int | Sequence[int]
_MOST_ELEMENTS = 10**9  # of a Jacobian


class Trace:
    """One recorded call of `f`, to be differentiated by each array in the arguments `argnums`."""

    def __init__(
        self, f: Function, argnums: Argnums, args: Sequence[Any], options: Options
    ) -> None:
        mode, self.since, arguments = current_mode(), next(clock), list(args)
        positions = positions_in(args, argnums)
        with using(recording=True, nested=True):
            for at in set(positions):
                arguments[at] = refilled(args[at], map(_variable, arrays_in(args[at]).values()))
            chosen = tuple(arguments[at] for at in positions)
            # The gradient has the structure of this, which is kept apart in case f changes its own.
            chosen = chosen if isinstance(argnums, Sequence) else chosen[0]
            self.variables: list[Tensor] = list(arrays_in(chosen).values())
            self.structure = refilled(chosen, iter(self.variables))
            self.returned = f(*arguments, **options)
        self.outputs = [as_tensor(output) for output in arrays_in(self.returned).values()]

        given = any(getattr(arg, "requires_grad", False) for arg in (*args, *options.values()))
        # A tracked tensor that f was given, or that it captured, may want a gradient through ours.
        self.differentiable = mode.recording and any(
            node.born < self.since or (node.keeper and not node.op) for node in self.nodes()
        )
        self.returns_tensors = self.differentiable or mode.nested or given

    def nodes(self) -> Iterator[Node]:
        """The nodes that f made on the way to its outputs, and the older ones that those use."""
        return (n for out in self.outputs if out.node for n in ancestry(out.node, self.since))

    def one_number(self) -> Tensor:
        """The output, if it can have a gradient."""
        if list(arrays_in(self.returned)) != [()]:
            kind = type(self.returned).__name__
            raise TypeError(f"a gradient needs a function that returns one number, not a {kind}")
        if self.outputs[0].size != 1:
            raise ValueError(
                "a gradient needs a function that returns one number, not shape "
                f"{self.outputs[0].shape}. Sum the result, or use tg.jacobian."
            )
        return self.outputs[0]

    def own(self, node: Node) -> Node:
        """A record without the parents that are older than this call, where a pass need not go."""
        inside = {at: parent for at, parent in node.parents.items() if parent.born > self.since}
        return node if len(inside) == len(node.parents) else replace(node, parents=inside)

    def pull_back(self, output: Tensor, seed: Array) -> list[Array]:
        """`seed` times the Jacobian of `output`, for each variable."""

        def recall(node: Node) -> Node:
            return self.own(on_tensors(node, self.differentiable))

        if self.differentiable or isinstance(seed, Tensor):
            return gradients_of(output, as_tensor(seed), self.variables, recall)
        return gradients_of(output, seed, self.variables, self.own)

    def result(self, value: Array) -> Any:
        """`value` in the form that the caller gets."""
        if self.differentiable:
            return as_tensor(value)
        return Tensor(value_of(value)) if self.returns_tensors else np.array(value_of(value))

    def by_argument(self, values: Sequence[Array]) -> Any:
        """A result for each variable, arranged as the arguments were."""
        return refilled(self.structure, map(self.result, values))


def gradients_of(
    output: Tensor, seed: Array, tensors: Sequence[Tensor], recall: Any = None
) -> list[Array]:
    """The gradient of `output` by each of `tensors`. No `.grad` changes."""
    wanted = {tensor.node for tensor in tensors}
    watch = current_mode().after_rule
    steps = backpropagate(output.node, seed, watch, recall) if output.node else ()
    found: dict[Any, Array] = {node: g for node, g in steps if node in wanted}
    return [found[t.node] if t.node in found else np.zeros(t.shape, t.dtype) for t in tensors]


def on_tensors(node: Node, tracked: bool = True) -> Node:
    """A node's record with Tensors for its floats, each tied to the node that it came from."""

    def dress(value: Array, source: Node | None) -> Array:
        is_floats = hasattr(value, "dtype") and value.dtype in FLOATS  # and not a mask or labels
        return wrap(value, source if tracked else None) if is_floats else value

    args = [dress(arg, node.parents.get(position)) for position, arg in enumerate(node.args)]
    return replace(node, args=args, out=dress(node.out, node))


def positions_in(args: Sequence[Any], argnums: Argnums) -> list[int]:
    """`argnums` as a list of valid positions, counted from the start."""
    positions = argnums if isinstance(argnums, Sequence) else [argnums]
    if not positions or not all(-len(args) <= position < len(args) for position in positions):
        raise ValueError(f"argnums={argnums} must pick from the {len(args)} positional argument(s)")
    return [position % len(args) for position in positions]


def _variable(value: Any) -> Any:
    """A new node for an argument. Without it, nested derivatives would mix up their variables."""
    if not (isinstance(value, Tensor) and value.node):
        value = value.detach() if isinstance(value, Tensor) else wrap(as_floats(value))
        value.node = Node()  # a leaf with no keeper: no `.grad` is waiting for it
    variable = identity(value)
    variable.retain_grad()
    return variable


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Turn `f`, which returns one number, into a function that returns `(value, gradient)`.

    >>> tg.value_and_grad(lambda x: np.sum(x**2))([1.0, 2.0])
    (array(5.), array([2., 4.]))
    """

    def value_and_gradient(*args: Any, **options: Any) -> tuple[Any, Any]:
        trace = Trace(f, argnums, args, options)
        output = trace.one_number()
        gradients = trace.pull_back(output, np.ones(output.shape, output.dtype))
        return trace.result(output), trace.by_argument(gradients)

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """Turn `f`, which returns one number, into its gradient by the argument(s) at `argnums`.

    An argument may be a dict, list or tuple of arrays, and its gradient is one too. If `f` uses a
    tracked tensor, such as a model's weight, the gradient is tracked, unless under `no_grad`.

    >>> print(tg.grad(np.sin)(0.0), tg.grad(tg.grad(lambda x: x**3))(2.0))
    1.0 12.0
    >>> tg.grad(lambda p: p["a"] * p["b"])({"a": 2.0, "b": 3.0})
    {'a': array(3.), 'b': array(2.)}
    """
    return lambda *args, **options: value_and_grad(f, argnums)(*args, **options)[1]


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """Turn `f` into its Jacobian, whose shape is the output's followed by the argument's.

    >>> tg.jacobian(lambda x: x * x[0])([2.0, 3.0])
    array([[4., 0.],
           [3., 2.]])
    """

    def jacobian_of_f(*args: Any, **options: Any) -> Any:
        trace = Trace(f, argnums, args, options)
        rows, columns = (sum(t.size for t in side) for side in (trace.outputs, trace.variables))
        if rows * columns > _MOST_ELEMENTS:
            raise ValueError(
                f"this Jacobian would have {rows:,} × {columns:,} elements, and the limit is "
                f"{_MOST_ELEMENTS:,}. For its product with a vector, use tg.jvp or tg.grad."
            )
        blocks = (trace.by_argument(_blocks(trace, output)) for output in trace.outputs)
        return refilled(trace.returned, blocks)

    return jacobian_of_f


def _blocks(trace: Trace, output: Tensor) -> list[Array]:
    """The Jacobian of one output by each variable."""
    variables = trace.variables
    # A row costs one backward pass, and so does a column, once the pass itself is recorded.
    # Only the library's own rules are sure to allow that.
    few_columns = sum(variable.size + 4 for variable in variables) < output.size
    if few_columns and not any(isinstance(node.op, user_ops.Op) for node in trace.nodes()):
        transposed = _transposed(trace, output, tuple)
        blocks = [
            _stack([transposed.pull_back(gradient, seed)[0] for seed in _basis(gradient)], -1)
            for gradient in transposed.outputs
        ]
    else:
        rows = [trace.pull_back(output, seed) for seed in _basis(output)]
        blocks = [_stack([row[which] for row in rows], 0) for which in range(len(variables))]
    return [block.reshape(output.shape + v.shape) for block, v in zip(blocks, variables)]


def _transposed(trace: Trace, output: Tensor, then: Function) -> Trace:
    """A trace of the backward pass itself, by its seed. That pass is `seed · J`, which is linear,
    so a backward pass through it gives `J · v`: forward mode, with no new rules."""
    ones = np.ones(output.shape, output.dtype)
    transposed = Trace(lambda seed: then(trace.pull_back(output, seed)), 0, [ones], {})
    transposed.differentiable = trace.differentiable
    return transposed


def _basis(tensor: Tensor) -> Iterator[Array]:
    """Arrays like `tensor`, each with a single 1."""
    for element in range(tensor.size):
        unit = np.zeros(tensor.shape, tensor.dtype)
        unit.flat[element] = 1
        yield unit


def _stack(parts: list[Array], axis: int) -> Array:
    return np.stack(parts, axis) if parts else np.zeros(0)


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """Turn `f` into its second derivatives. For several arrays, they come as rows of blocks.

    >>> tg.hessian(lambda x: x[0] ** 2 * x[1])([3.0, 5.0])
    array([[10.,  6.],
           [ 6.,  0.]])
    """
    return jacobian(jacobian(f, argnums), argnums)


def jvp(f: Function, x: Any, v: Any) -> tuple[Any, Any]:
    """Return `f(x)` and its derivative in the direction `v`. Tuples stand for several arguments.

    >>> tg.jvp(lambda x: x**2, [1.0, 2.0], [1.0, 10.0])
    (array([1., 4.]), array([ 2., 40.]))
    """
    points, directions = arrays_in(x), arrays_in(v)
    shapes = [{path: np.shape(a) for path, a in tree.items()} for tree in (points, directions)]
    if shapes[0] != shapes[1]:
        wanted, given = (shape.get((), shape) for shape in shapes)
        raise ValueError(f"v must have the shape of x, {wanted}, not {given}")
    along = [directions[path] for path in points]
    trace = Trace(lambda x, *_: f(*x) if isinstance(x, tuple) else f(x), 0, [x, *along], {})
    trace.differentiable |= any(map(is_live, along))

    def tangent(output: Tensor) -> Any:
        transposed = _transposed(trace, output, lambda gs: sum(map(np.sum, map(mul, gs, along))))
        (product,) = transposed.outputs
        return trace.result(transposed.pull_back(product, np.ones((), product.dtype))[0])

    values = refilled(trace.returned, map(trace.result, trace.outputs))
    return values, refilled(trace.returned, map(tangent, trace.outputs))
