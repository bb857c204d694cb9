"""An op: a NumPy function, together with its derivative.

The core of the engine is four files, to be read in this order:

    op.py        one step of a computation, and that step's slope
    node.py      the record of a step that was taken
    backward.py  the chain rule, which walks those records from the loss back to the weights
    tensor.py    the array that users compute with, and that makes the records

The *gradient* of a value says how fast the loss grows as that value grows. It is an array of the
value's shape. An op has one *rule* for each input. A rule is given `g`, the gradient of the op's
output, then the output and the inputs themselves. It returns that input's *share* of the gradient:

    exp = Op("exp", np.exp, lambda g, out, x: g * out)
    multiply = Op("multiply", np.multiply, lambda g, out, a, b: g * b, lambda g, out, a, b: g * a)

The folder ops/ is a list of such lines.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

Array = Any  # a NumPy array, or anything that acts like one
Rule = Callable[..., Array]
Options = Mapping[str, Any]  # arguments that get no gradient, such as axis=0


class Op:
    """A function `forward(*inputs, **options)`, and a `rule(g, out, *inputs, **options)` per input.

    Neither may write into its arguments, which other steps are using too.
    """

    def __init__(self, name: str, forward: Callable[..., Array], *rules: Rule) -> None:
        self.name, self.forward, self.rules = name, forward, rules

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        """On plain arrays, just compute. A Tensor among the inputs takes over, to keep a record."""
        for given in inputs:
            if isinstance(given, Recorder):  # that is, a Tensor
                return given._apply(self, inputs, options)
        return self.compute(inputs, options)

    def compute(self, args: Sequence[Array], options: Options) -> Array:
        """The output for these arrays. If NumPy refuses them, say which op and which shapes."""
        try:
            return self.forward(*args, **options)
        except ValueError as error:
            if type(error) is not ValueError:  # a more specific error may be one that callers catch
                raise
            shapes = " and ".join(str(np.shape(arg)) for arg in args)
            raise ValueError(f"{self.name} of {shapes}: {error}") from error

    def shares(
        self, wanted: Iterable[int], g: Array, out: Array, args: Sequence[Array], options: Options
    ) -> dict[int, Array]:
        """Run the rules of the inputs at the `wanted` positions, which may be a dict's keys."""
        return {position: self.rules[position](g, out, *args, **options) for position in wanted}

    def __repr__(self) -> str:
        return f"Op({self.name!r})"


class Recorder:
    """A base class of `Tensor`, so that an op can recognise one without importing tensor.py."""

    __slots__ = ()

    def _apply(self, op: Op, inputs: Sequence[Any], options: Options) -> Any:
        raise NotImplementedError
