"""`tg.Op`: a user's own op, guarded so that no way of writing one can spoil the graph.

`g[x < 0] = 0` is a natural thing to put in a rule, but `g` may be another node's gradient too.
So a user's functions work on copies, and what they return is checked and copied in turn.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import op
from ..gradients.graph import broadcast_axes
from ..numpy_api.arrays import as_array, as_floats
from ..numpy_api.dispatch import needs_grad, value_of
from ..op import Array, Options, Rule
from ..support.calls import map_nested
from ..support.tracing import is_traced
from ..tensor import Tensor, wrap


class Op(op.Op):
    """A differentiable function. The engine undoes broadcasting and checks each rule's shape.

    Give one `rule(g, out, *inputs, **options)` for each input (None for one that has no gradient),
    or a single rule that returns a list with the gradients of all the inputs.

    >>> cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)
    >>> print(tg.grad(cube)(2.0), tg.grad(tg.grad(cube))(5.0))
    12.0 30.0
    """

    def __init__(self, name: str, forward: Callable[..., Array], *rules: Rule | None) -> None:
        super().__init__(name, forward, *rules)  # type: ignore[arg-type]

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        """The output as a Tensor, even if no input is one."""
        if len(self.rules) not in (1, len(inputs)):
            raise TypeError(
                f"{self.name} has {len(self.rules)} rules, but needs one per input: {len(inputs)}"
            )
        return _ANY_TENSOR._record(self, inputs, map_nested(self._kept, options))

    def _kept(self, option: object) -> object:
        """An option, out of reach of later changes to the caller's arrays."""
        if needs_grad(option):
            raise TypeError(f"the options of {self.name} get no gradient. Pass it by position.")
        return _copy(value_of(option))

    def compute(self, args: Sequence[Array], options: Options) -> Array:
        out = super().compute([*map(_copy, args)], map_nested(_copy, options))
        if isinstance(out, tuple):
            raise TypeError(
                f"{self.name} returned a tuple, but an op has one output. Write an op for each, "
                "or compute the rest again in the rule."
            )
        if needs_grad(out):
            raise TypeError(f"{self.name} uses a tracked tensor that is not an input. Pass it too.")
        return as_floats(value_of(out))

    def vjps(
        self, wanted: Iterable[int], g: Array, out: Array, args: Sequence[Array], options: Options
    ) -> dict[int, Array]:
        def run(rule: Rule | None) -> Any:
            try:
                return rule and rule(*map(_copy, (g, out, *args)), **map_nested(_copy, options))
            except TypeError as error:
                raise TypeError(
                    f"in a rule of {self.name}: {error}\nA rule takes (g, out, *inputs, "
                    "**options). For jvp, a second derivative, or a tg.grad of tracked parameters "
                    "outside no_grad(), each function in it needs a rule of its own."
                ) from error

        if len(self.rules) > 1 or not wanted:
            return {i: self._checked(run(self.rules[i]), i, g, args[i]) for i in wanted}
        result = run(self.rules[0])
        gradients = result if isinstance(result, list | tuple) else [result]
        if len(gradients) != len(args):
            raise TypeError(
                f"{self.name} has one rule and {len(args)} input(s), so the rule must return a "
                f"list of {len(args)} gradient(s), not {len(gradients)}. Or give a rule per input."
            )
        return {i: self._checked(gradients[i], i, g, args[i]) for i in wanted}

    def _checked(self, gradient: Any, position: int, g: Array, arg: Array) -> Array:
        if gradient is None:
            raise TypeError(
                f"{self.name} gives no gradient for input {position}, which is tracked. "
                "Return one from its rule, or detach() that input."
            )
        # A rule that calls tg.sigmoid returns a Tensor even when the pass runs on arrays.
        if not (isinstance(gradient, Tensor) and isinstance(g, Tensor)):
            gradient = as_array(value_of(gradient))
        if not _is_broadcast(arg.shape, gradient.shape, g.shape):
            raise ValueError(
                f"the rule of {self.name} for input {position} returned shape {gradient.shape}. It "
                f"must return the input's shape {arg.shape}, or that shape as broadcast to the "
                f"output's {g.shape}."
            )
        return gradient


_ANY_TENSOR = wrap(np.zeros(()))


def _copy(value: Any) -> Any:
    if is_traced(value):
        return value.alias()
    return value.copy() if isinstance(value, np.ndarray | Tensor) else value


def _is_broadcast(shape: Any, stretched: Any, out_shape: Any) -> bool:
    """Without a look at the output, undoing a broadcast would hide a rule of the wrong shape."""
    if len(stretched) < len(shape):
        return False
    grown = [axis - len(stretched) for axis in broadcast_axes(shape, stretched)]  # from the end
    return all(
        (-axis > len(shape) or shape[axis] == 1)
        and (-axis <= len(out_shape) and out_shape[axis] == stretched[axis])
        for axis in grown
    )
