"""Derivatives of functions: `grad`, `jacobian`, `hessian` and `jvp`.

Each one calls the function on fresh variables and runs the ordinary backward pass. When its result
may be differentiated in turn, it runs that pass on Tensors, so that the rules record a graph too.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from .arrays import FLOATS, Array
from .backward import ancestry, backpropagate
from .mode import current_mode, using
from .node import value_of
from .op import as_recorded, identity
from .tensor import Tensor, as_tensor, constant

Function = Callable[..., Any]
Argnums = int | Sequence[int]
_WHOLE = (int, np.integer)


class Trace:
    """One recorded call of `f`, to be differentiated by the arguments at `argnums`."""

    def __init__(
        self, f: Function, argnums: Argnums, args: Sequence[Any], options: Mapping[str, Any] = {}
    ) -> None:
        mode = current_mode()
        given = (*args, *options.values())
        self.returns_tensors = mode.nested or any(getattr(a, "_tracked", False) for a in given)
        self.differentiable = self.returns_tensors and mode.recording
        self.argnums, arguments = argnums, list(args)
        positions = positions_in(args, argnums)
        with using(recording=True, nested=True):
            for position in set(positions):
                arguments[position] = _variable(args[position])
            self.variables: list[Tensor] = [arguments[position] for position in positions]
            self.output = as_tensor(f(*arguments, **options))

    def pull_back(self, seed: Array) -> list[Array]:
        """`seed` times the Jacobian, for each variable."""
        recall = None
        if self.differentiable or isinstance(seed, Tensor):
            seed, recall = as_tensor(seed), partial(as_tensors, tracked=self.differentiable)
        since = min(variable._born for variable in self.variables)
        found = backpropagate(self.output, seed, since, recall)
        return [found[v] if v in found else np.zeros(v.shape, v.dtype) for v in self.variables]

    def result(self, value: Array) -> Any:
        """`value` in the form that the caller gets."""
        if self.differentiable:
            return as_tensor(value)
        return Tensor(value_of(value)) if self.returns_tensors else np.array(value_of(value))

    def results(self, values: Sequence[Array]) -> Any:
        """One result for each of `argnums`: a tuple if that is one."""
        results = tuple(map(self.result, values))
        return results[0] if isinstance(self.argnums, _WHOLE) else results


def positions_in(args: Sequence[Any], argnums: Argnums) -> list[int]:
    """`argnums` as a list of valid positions, counted from the start."""
    positions = [argnums] if isinstance(argnums, _WHOLE) else argnums
    if not positions or not all(-len(args) <= position < len(args) for position in positions):
        raise ValueError(f"argnums={argnums} must pick from the {len(args)} positional argument(s)")
    return [position % len(args) for position in positions]


def _variable(value: Any) -> Tensor:
    """A new node for an argument. Without it, nested derivatives would mix up their variables."""
    tracked = isinstance(value, Tensor) and value._tracked
    variable = identity(value if tracked else Tensor(value_of(value), requires_grad=True))
    variable.retain_grad()
    variable._logits = getattr(value, "_logits", None)
    return variable


def as_tensors(node: Tensor, tracked: bool = True) -> tuple[Array, list[Array]]:
    """A node's recorded output and inputs as Tensors. Masks and labels stay as they are."""

    def recall(given: object, value: Array) -> Array:
        if tracked and isinstance(given, Tensor):
            return as_recorded(given, value)
        return constant(value) if hasattr(value, "dtype") and value.dtype in FLOATS else value

    return recall(node, node._out), list(map(recall, node._inputs, node._args))


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Turn `f`, which returns one number, into a function that returns `(value, gradient)`.

    >>> tg.value_and_grad(lambda x: np.sum(x**2))([1.0, 2.0])
    (array(5.), array([2., 4.]))
    """

    def value_and_gradient(*args: Any, **options: Any) -> tuple[Any, Any]:
        trace = Trace(f, argnums, args, options)
        output = trace.output
        if output.size != 1:
            raise ValueError(
                f"a gradient needs a function that returns one number, not shape {output.shape}. "
                "Sum the result, or use tg.jacobian."
            )
        return trace.result(output), trace.results(trace.pull_back(np.ones_like(output._value)))

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """Turn `f`, which returns one number, into its gradient by the argument(s) at `argnums`.

    The result is a constant array, unless an argument is a tracked Tensor. So for a loss that
    holds a gradient, and must reach a model's weights through it, pass a tracked Tensor.

    >>> print(tg.grad(np.sin)(0.0), tg.grad(tg.grad(lambda x: x**3))(2.0))
    1.0 12.0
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
        output, variables = trace.output, trace.variables
        # A row costs one backward pass, and so does a column, once the pass itself is recorded.
        # Only the library's own rules are sure to allow that.
        few_columns = sum(variable.size + 4 for variable in variables) < output.size
        if few_columns and all(node.op.trusted for node in ancestry(output) if node.op):
            blocks = [_columns(trace, which) for which in range(len(variables))]
        else:
            rows = [trace.pull_back(seed) for seed in _basis(output)]
            blocks = [_stack([row[which] for row in rows], 0) for which in range(len(variables))]
        shapes = [output.shape + variable.shape for variable in variables]
        return trace.results([block.reshape(shape) for block, shape in zip(blocks, shapes)])

    return jacobian_of_f


def _columns(trace: Trace, which: int) -> Array:
    """A Jacobian by columns: they are the rows for `pull_back`, which is linear in its seed."""
    transposed = Trace(lambda seed: trace.pull_back(seed)[which], 0, [np.ones_like(trace.output)])
    transposed.differentiable = trace.differentiable
    return _stack([transposed.pull_back(seed)[0] for seed in _basis(transposed.output)], -1)


def _basis(tensor: Tensor) -> Any:
    """Arrays like `tensor`, each with a single 1."""
    for element in range(tensor.size):
        unit = np.zeros(tensor.shape, tensor.dtype)
        unit.flat[element] = 1
        yield unit


def _stack(parts: list[Array], axis: int) -> Array:
    return np.stack(parts, axis) if parts else np.zeros(0)


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """Turn `f` into its second derivatives. For several `argnums`, they come as rows of blocks.

    >>> tg.hessian(lambda x: x[0] ** 2 * x[1])([3.0, 5.0])
    array([[10.,  6.],
           [ 6.,  0.]])
    """
    if isinstance(argnums, _WHOLE):
        return jacobian(jacobian(f, argnums), argnums)
    rows = [jacobian(jacobian(f, argnum), argnums) for argnum in argnums]
    return lambda *args, **options: tuple(row(*args, **options) for row in rows)


def jvp(f: Function, x: Any, v: Any) -> tuple[Any, Any]:
    """Return `f(x)` and its derivative in the direction `v`. Tuples stand for several arguments.

    >>> tg.jvp(lambda x: x**2, [1.0, 2.0], [1.0, 10.0])
    (array([1., 4.]), array([ 2., 40.]))
    """
    points, directions = (x, v) if isinstance(x, tuple) else ((x,), (v,))
    shapes = [[np.shape(part) for part in parts] for parts in (points, directions)]
    if shapes[0] != shapes[1]:
        raise ValueError(f"v must have the shape of x, {shapes[0]}, not {shapes[1]}")
    n = len(points)
    trace = Trace(lambda *args: f(*args[:n]), range(n), [*points, *directions])

    # This is seed · J · v, so its gradient by the seed is J · v: forward mode, with no new rules.
    def along_v(seed: Tensor) -> Array:
        return sum(np.sum(g * part) for g, part in zip(trace.pull_back(seed), directions))

    transposed = Trace(along_v, 0, [np.ones_like(trace.output)])
    transposed.differentiable = trace.differentiable
    (tangent,) = transposed.pull_back(np.ones_like(transposed.output))
    return trace.result(trace.output), trace.result(tangent)
