"""An op: a NumPy function, together with its derivative.

The *gradient* of a value is the derivative of the loss with respect to that value. It is an array
of the value's shape. An op has one *rule* for each input, where micrograd has `_backward`. A rule
is given `g`, the gradient of the op's output (the *upstream gradient*), then the output and the
inputs. It returns the gradient of that one input:

    exp = Op("exp", np.exp, lambda g, out, x: g * out)

In matrix terms, a rule multiplies `g` by the op's Jacobian, without ever building that matrix. So
books and other libraries call it a *vector-Jacobian product*, or VJP.

Users get `tg.Op`, a subclass in ops/user_ops.py that guards the graph against a faulty rule.

Next: ops/arithmetic.py, node.py, backward.py and tensor.py.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

Array = Any  # a NumPy array, or anything that acts like one
Rule = Callable[..., Array]
Options = Mapping[str, Any]  # keyword arguments, such as axis=0, which get no gradient


class Op:
    """A function `forward(*inputs, **options)`, and a `rule(g, out, *inputs, **options)` per input.

    Neither may write into its arguments, which other ops are using too.
    """

    def __init__(self, name: str, forward: Callable[..., Array], *rules: Rule) -> None:
        self.name, self.forward, self.rules = name, forward, rules

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        """On plain arrays, just compute. If an input is a Tensor, it records the call too."""
        for given in inputs:
            if hasattr(given, "_record"):  # a Tensor, which we can't import: tensor.py imports us
                return given._record(self, inputs, options)
        return self.compute(inputs, options)

    def compute(self, args: Sequence[Array], options: Options) -> Array:
        """The output for these arrays. If NumPy refuses them, say which op and which shapes."""
        try:
            return self.forward(*args, **options)
        except ValueError as error:
            if type(error) is not ValueError:  # leave a subclass, such as LinAlgError, catchable
                raise
            shapes = " and ".join(str(np.shape(arg)) for arg in args)
            raise ValueError(f"{self.name} of {shapes}: {error}") from error

    def vjps(
        self, wanted: Iterable[int], g: Array, out: Array, args: Sequence[Array], options: Options
    ) -> dict[int, Array]:
        """Run the rules of the inputs at the `wanted` positions, and return their gradients."""
        gradients = {}
        for position in wanted:
            gradients[position] = self.rules[position](g, out, *args, **options)
        return gradients

    def __repr__(self) -> str:
        """Its name, and where its first rule is written."""
        code = next((rule.__code__ for rule in self.rules if hasattr(rule, "__code__")), None)
        place = f", rule at {code.co_filename}:{code.co_firstlineno}" if code else ""
        return f"Op({self.name!r}{place})"
