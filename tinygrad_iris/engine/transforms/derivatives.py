"""Derivatives of functions: `vjp`, and `grad`, `jacobian`, `hessian` and `jvp`.

Each one calls the function on fresh variables and runs the ordinary backward pass. When its result
may be differentiated in turn, it runs that pass on Tensors, so that the rules record a graph too.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np

from ..backward import backpropagate
from ..gradients.graph import topological_sort
from ..node import Node, counter
from ..numpy_api.arrays import FLOATS, as_floats
from ..numpy_api.dispatch import needs_grad, value_of
from ..op import Array, Options
from ..ops import user_ops
from ..ops.elementwise import identity
from ..support.mode import current_mode, using
from ..tensor import Tensor, as_tensor, wrap
from .arguments import Argnums, by_argnums, check_scalar, matching_arrays, positions_in
from .pytrees import arrays_in, unflatten

Function = Callable[..., Any]
_MOST_ELEMENTS = 10**9  # of a Jacobian


def vjp(f: Function, x: Any) -> tuple[Any, Function]:
    """Return `f(x)` and a function `pull_back(g)`, the vector-Jacobian product of all of `f`.

    Given a gradient `g` shaped like the output, it returns the gradient shaped like `x`. Each call
    is one backward pass. `x` and the output may be pytrees: dicts, lists or tuples of arrays.

    >>> out, pull_back = tg.vjp(lambda x: x**2, [1.0, 3.0])
    >>> pull_back([1.0, 10.0])
    array([ 2., 60.])
    """
    recording = Recording(f, 0, [x], {})
    outputs = [*map(_as_it_is_now, recording.outputs)]

    def pull_back(g: Any) -> Any:
        seeds = matching_arrays(g, recording.returned, "g must have the shape of the output")
        passes = [
            recording.pull_back(output, _cast(seed, output.dtype))
            for output, seed in zip(outputs, seeds)
        ]
        gradients = [reduce(add, contributions) for contributions in zip(*passes)]
        if any(map(needs_grad, seeds)):
            return unflatten(recording.structure, map(as_tensor, gradients))
        return recording.by_argument(gradients)

    return unflatten(recording.returned, map(recording.result, recording.outputs)), pull_back


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Turn `f`, which returns one number, into a function that returns `(value, gradient)`.

    >>> tg.value_and_grad(lambda x: np.sum(x**2))([1.0, 2.0])
    (array(5.), array([2., 4.]))
    """

    def value_and_gradient(*args: Any, **options: Any) -> tuple[Any, Any]:
        positions = positions_in(args, argnums)

        def of_chosen(chosen: dict[int, Any]) -> Any:
            return f(*(chosen.get(at, arg) for at, arg in enumerate(args)), **options)

        value, pull_back = vjp(of_chosen, {at: args[at] for at in positions})
        check_scalar(value)
        gradients = pull_back(np.ones(value.shape))  # the output's own gradient is 1
        results = value, by_argnums(gradients, positions, argnums)
        if _has_tracked(args, options):
            return unflatten(results, map(as_tensor, arrays_in(results).values()))
        return results

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """Turn `f`, which returns one number, into its gradient with respect to argument `argnums`.

    An argument may be a dict, list or tuple of arrays, and its gradient is one too. If `f` uses a
    tracked tensor, such as a model's parameter, the gradient is tracked, unless under `no_grad`.

    >>> print(tg.grad(np.sin)(0.0), tg.grad(tg.grad(lambda x: x**3))(2.0))
    1.0 12.0
    >>> tg.grad(lambda p: p["a"] * p["b"])({"a": 2.0, "b": 3.0})
    {'a': array(3.), 'b': array(2.)}
    """
    return lambda *args, **options: value_and_grad(f, argnums)(*args, **options)[1]


class Recording:
    """The graph of one call of `f`, with a variable for each array in the arguments `argnums`."""

    def __init__(
        self, f: Function, argnums: Argnums, args: Sequence[Any], options: Options
    ) -> None:
        mode, self.since, arguments = current_mode(), next(counter), list(args)
        positions = positions_in(args, argnums)
        with using(recording=True, nested=True):
            for at in set(positions):
                arguments[at] = unflatten(args[at], map(_variable, arrays_in(args[at]).values()))
            # The gradient has the structure of this, which is kept apart in case f changes its own.
            chosen = by_argnums(arguments, positions, argnums)
            self.variables = [*map(_as_it_is_now, arrays_in(chosen).values())]
            self.structure = unflatten(chosen, iter(self.variables))
            self.returned = f(*arguments, **options)
        self.outputs = [as_tensor(output) for output in arrays_in(self.returned).values()]

        # A tracked tensor that f was given, or that it captured, may want a gradient through ours.
        self.differentiable = mode.recording and any(
            node.sequence_number < self.since or (node.retained_by and not node.op)
            for node in self.nodes()
        )
        self.returns_tensors = self.differentiable or mode.nested or _has_tracked(args, options)

    def nodes(self) -> Iterator[Node]:
        """The nodes that f made on the way to its outputs, and the older ones that those use."""
        roots = [output.node for output in self.outputs if output.node]
        return (node for root in roots for node in topological_sort(root, self.since))

    def own(self, node: Node) -> Node:
        """A node without the parents that are older than this call, where a pass need not go."""
        inside = {at: p for at, p in node.parents.items() if p.sequence_number > self.since}
        return node if len(inside) == len(node.parents) else replace(node, parents=inside)

    def pull_back(self, output: Tensor, seed: Array) -> list[Array]:
        """`seed` times the Jacobian of `output`, for each variable."""

        def substitute(node: Node) -> Node:
            return self.own(on_tensors(node, self.differentiable))

        if self.differentiable or isinstance(seed, Tensor):
            return gradients_of(output, as_tensor(seed), self.variables, substitute)
        return gradients_of(output, seed, self.variables, self.own)

    def result(self, value: Array) -> Any:
        """`value` in the form that the caller gets."""
        if self.differentiable:
            return as_tensor(value)
        return Tensor(value_of(value)) if self.returns_tensors else np.array(value_of(value))

    def by_argument(self, values: Sequence[Array]) -> Any:
        """A result for each variable, arranged as the arguments were."""
        return unflatten(self.structure, map(self.result, values))


def _as_it_is_now(tensor: Tensor) -> Tensor:
    """`tensor[i] = value` would move the tensor itself on to another node."""
    return wrap(tensor.value, tensor.node)


def _has_tracked(args: Sequence[Any], options: Options) -> bool:
    return any(getattr(arg, "requires_grad", False) for arg in (*args, *options.values()))


def _cast(seed: Any, dtype: Any) -> Array:
    seed = seed if needs_grad(seed) else as_floats(value_of(seed))
    return seed if seed.dtype == dtype else seed.astype(dtype)


def gradients_of(
    output: Tensor, seed: Array, tensors: Sequence[Tensor], substitute: Any = None
) -> list[Array]:
    """The gradient of `output` with respect to each of `tensors`. No `.grad` changes."""
    wanted = {tensor.node for tensor in tensors}
    hook = current_mode().backward_hook
    steps = backpropagate(output.node, seed, hook, substitute) if output.node else ()
    found: dict[Any, Array] = {node: g for node, g in steps if node in wanted}
    return [found[t.node] if t.node in found else np.zeros(t.shape, t.dtype) for t in tensors]


def on_tensors(node: Node, tracked: bool = True) -> Node:
    """A copy of a node with Tensors for its floats, each tied to the node that it came from."""

    def tensor(value: Array, source: Node | None) -> Array:
        is_floats = hasattr(value, "dtype") and value.dtype in FLOATS  # and not a mask or labels
        return wrap(value, source if tracked else None) if is_floats else value

    args = [tensor(arg, node.parents.get(position)) for position, arg in enumerate(node.args)]
    return replace(node, args=args, out=tensor(node.out, node))


def _variable(value: Any) -> Any:
    """A new node for an argument. Without it, nested derivatives would mix up their variables."""
    if not (isinstance(value, Tensor) and value.node):
        value = value.detach() if isinstance(value, Tensor) else wrap(as_floats(value))
        value.node = Node()  # a leaf, but no `.grad` is waiting for it
    variable = identity(value)
    variable.retain_grad()
    return variable


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """Turn `f` into its Jacobian, whose shape is the output's followed by the argument's.

    >>> tg.jacobian(lambda x: x * x[0])([2.0, 3.0])
    array([[4., 0.],
           [3., 2.]])
    """

    def jacobian_of_f(*args: Any, **options: Any) -> Any:
        recording = Recording(f, argnums, args, options)
        rows, columns = sum(map(np.size, recording.outputs)), sum(map(np.size, recording.variables))
        if rows * columns > _MOST_ELEMENTS:
            raise ValueError(
                f"this Jacobian would have {rows:,} × {columns:,} elements, and the limit is "
                f"{_MOST_ELEMENTS:,}. For its product with a vector, use tg.jvp or tg.grad."
            )
        blocks = (recording.by_argument(_blocks(recording, output)) for output in recording.outputs)
        return unflatten(recording.returned, blocks)

    return jacobian_of_f


def _blocks(recording: Recording, output: Tensor) -> list[Array]:
    """The Jacobian of one output with respect to each variable."""
    variables = recording.variables
    # A row costs one backward pass, and so does a column, once the pass itself is recorded.
    # Only the library's own rules are sure to allow that.
    few_columns = sum(variable.size + 4 for variable in variables) < output.size
    if few_columns and not any(isinstance(node.op, user_ops.Op) for node in recording.nodes()):
        transposed = _transposed(recording, output, tuple)
        blocks = [
            _stack([transposed.pull_back(gradient, seed)[0] for seed in _basis(gradient)], -1)
            for gradient in transposed.outputs
        ]
    else:
        rows = [recording.pull_back(output, seed) for seed in _basis(output)]
        blocks = [_stack([row[which] for row in rows], 0) for which in range(len(variables))]
    return [block.reshape(output.shape + v.shape) for block, v in zip(blocks, variables)]


def _transposed(recording: Recording, output: Tensor, then: Function) -> Recording:
    """The graph of the backward pass itself, as a function of its seed.

    That pass is `seed · J`, so a backward pass through it gives `J · v`: forward mode, with no new
    rules.
    """
    ones = np.ones(output.shape, output.dtype)
    transposed = Recording(lambda seed: then(recording.pull_back(output, seed)), 0, [ones], {})
    transposed.differentiable = recording.differentiable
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
    along = matching_arrays(v, x, "v must have the shape of x")
    recording = Recording(lambda x, *_: f(*x) if isinstance(x, tuple) else f(x), 0, [x, *along], {})
    recording.differentiable |= any(map(needs_grad, along))

    def tangent(output: Tensor) -> Any:
        transposed = _transposed(recording, output, lambda g: sum(map(np.sum, map(mul, g, along))))
        (product,) = transposed.outputs
        return recording.result(transposed.pull_back(product, np.ones((), product.dtype))[0])

    values = unflatten(recording.returned, map(recording.result, recording.outputs))
    return values, unflatten(recording.returned, map(tangent, recording.outputs))
