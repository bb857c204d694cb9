"""`Op`: a NumPy function, plus one derivative rule for each input.

A rule is `rule(g, out, *inputs, **options)`. Given `g`, the gradient of the op's output, it
returns the gradient of its input. It is plain NumPy, written once: on arrays it gives the first
derivative, and on Tensors it records a graph of its own, which gives all the higher ones.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arrays import Array, as_array, as_floats
from .dispatch import IMPLEMENTATIONS
from .guards import guard_forward, guard_options, guard_rules
from .mode import current_mode
from .node import Node, Rule
from .tensor import Tensor, constant

_NUMBERS = (float, int)
_blank, _fill = Node.__new__, Node.__init__  # looked up once, as every op needs both


class Op:
    """A differentiable function. The engine undoes broadcasting and checks each rule's shape.

    Give one rule for each input (None for one that has no gradient), or a single rule that
    returns a list with the gradients of all the inputs.

    >>> cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)
    >>> print(tg.grad(cube)(2.0), tg.grad(tg.grad(cube))(5.0))
    12.0 30.0
    """

    def __init__(
        self, name: str, forward: Callable[..., Array], *rules: Rule | None, trusted: bool = False
    ) -> None:
        self.name, self.trusted = name, trusted
        self.forward = forward if trusted else guard_forward(name, forward, len(rules))
        self.rules: Sequence[Rule | None] = rules if trusted else guard_rules(name, rules)
        self.variadic = len(rules) == 1 and not trusted

    def __call__(self, *inputs: Any, **options: Any) -> Tensor:
        """Compute the output and, if an input is tracked, record how."""
        args, tracked = [], False
        for given in inputs:
            if isinstance(given, Tensor):
                args.append(given._snapshot() if given._lent else given._value)
                tracked = tracked or given._tracked
            else:  # a Python number stays one, so that `x * 2.0` keeps the dtype of x
                args.append(given if isinstance(given, _NUMBERS) else as_array(given))
        if options and not self.trusted:
            options = guard_options(self.name, options)

        try:  # unpacking options takes time even when there are none
            out = self.forward(*args, **options) if options else self.forward(*args)
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            shapes = " and ".join(str(np.shape(arg)) for arg in args)
            raise ValueError(f"{self.name} of {shapes}: {error}") from error

        mode = current_mode()
        if tracked and mode.recording:
            result = _blank(Tensor)
            _fill(result, out, self, inputs, args, options)
        else:
            result = constant(as_floats(out))
        if mode.after_op:
            mode.after_op(self, args, options, result)
        return result

    def __repr__(self) -> str:
        return f"Op({self.name!r})"


def primitive(
    function: Any, *rules: Rule | None, forward: Rule | None = None, variadic: bool = False
) -> Op:
    """One of the library's own ops. They never write to their arguments, so they go unguarded.

    `function` is the NumPy function that the op stands for, or a name.
    """
    name = function if isinstance(function, str) else function.__name__
    op = Op(name, forward or function, *rules, trusted=True)
    op.variadic = variadic
    if isinstance(function, np.ufunc):
        IMPLEMENTATIONS[function] = op.__call__  # a bound method is quicker to call than an object
    return op


identity = primitive("identity", lambda g, out, x: g, forward=lambda x: x)


def as_recorded(tensor: Tensor, value: Array) -> Tensor:
    """`tensor` as it was when it held `value`. Gradients still reach the tensor itself."""
    if tensor._value is value:
        return tensor
    earlier = constant(value)
    if tensor._tracked:
        _fill(earlier, value, identity, (tensor,), (value,))
    return earlier
