"""Guards around a user's own op, so that no way of writing one can spoil the graph.

`g[x < 0] = 0` is a natural thing to put in a rule, but `g` may be another node's gradient too.
So a user's functions work on copies, and what they return is copied in turn.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np

from .arrays import Array, as_array, as_floats, map_nested
from .node import Rule, is_live, value_of
from .tensor import Tensor


def _copy(value: Any) -> Any:
    return np.copy(value) if isinstance(value, np.ndarray | Tensor) else value


def guard_options(name: str, options: dict[str, Any]) -> Any:
    """A copy of the options, which later changes to the caller's arrays can't reach."""

    def keep(value: object) -> object:
        if is_live(value):
            raise TypeError(f"the options of {name} get no gradient. Pass the tensor by position.")
        return _copy(value_of(value))

    return map_nested(keep, options)


def guard_forward(name: str, forward: Callable[..., Array], n_rules: int) -> Callable[..., Array]:
    def guarded(*args: Array, **options: Any) -> Array:
        if n_rules not in (1, len(args)):
            raise TypeError(f"{name} has {n_rules} rules, but needs one per input: {len(args)}")
        out = forward(*map(_copy, args), **options)
        if is_live(out):
            raise TypeError(f"{name} uses a tracked tensor that is not an input. Pass it as one.")
        return as_floats(as_array(value_of(out)))

    return guarded


def guard_rules(name: str, rules: Sequence[Rule | None]) -> list[Rule]:
    """A single rule comes back as a variadic one, which always returns a list."""

    def guard(position: int, rule: Rule | None) -> Rule:
        def guarded(g: Array, out: Array, *args: Array, **options: Any) -> Array:
            try:
                result = rule and rule(*map(_copy, (g, out, *args)), **options)
            except TypeError as error:
                raise TypeError(
                    f"in a rule of {name}: {error}\nA rule takes (g, out, *inputs, **options). For "
                    "jvp or a second derivative, each function in it needs a rule of its own."
                ) from error
            if len(rules) > 1:
                return _checked(result, g, position)
            shares = result if isinstance(result, list | tuple) else [result]
            if len(shares) != len(args):
                raise TypeError(
                    f"{name} has one rule and {len(args)} input(s), so the rule must return a list "
                    f"of {len(args)} gradient(s), not {len(shares)}. Or give one rule per input."
                )
            return [_checked(share, g, position) for position, share in enumerate(shares)]

        return wraps(rule)(guarded) if rule else guarded

    def _checked(share: object, g: Array, position: int) -> Array:
        if share is None:
            raise TypeError(
                f"{name} gives no gradient for input {position}, which is tracked. "
                "Return one from its rule, or detach() that input."
            )
        # A rule that calls tg.sigmoid returns a Tensor even when the pass runs on arrays.
        if isinstance(share, Tensor) and isinstance(g, Tensor):
            return share
        return as_array(value_of(share))

    return [guard(position, rule) for position, rule in enumerate(rules)]
