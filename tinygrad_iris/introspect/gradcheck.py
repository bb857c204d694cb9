"""`gradcheck`: compare gradients with finite differences, first op by op and then as a whole.

A check of the whole alone can't say which op is wrong, and it misses errors that cancel.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..engine.arrays import Array, as_array
from ..engine.backward import ancestry, backpropagate
from ..engine.mode import using
from ..engine.node import value_of
from ..engine.op import identity
from ..engine.random import generator
from ..engine.tensor import Tensor, as_tensor
from ..engine.transforms import as_tensors
from .differences import Verdict, judge, measure

Function = Callable[[], Tensor]  # it reads its leaves, whose values the checker changes
_GROUPS = 16  # a larger input is moved in this many groups of elements
# Where a function saturates, 1 - tanh**2 and the like are all rounding. So a slope under this,
# or under this share of the largest value if that is less, counts as 0.
_NEGLIGIBLE = 1e-9
_SEARCHED = 256  # a failing group is halved down to this size, and then tried element by element


class GradcheckError(AssertionError):
    """A gradient differs from finite differences. The message names the op at fault."""


class Report(NamedTuple):
    """What a passed check covered: the number of `ops`, and the `kinks` where no slope exists."""

    ops: int
    kinks: list[str]


class _Finding(NamedTuple):
    verdict: Verdict
    element: tuple[int, ...]
    claimed: float
    measured: float
    is_weighted: bool  # whether those two sum up several outputs


def gradcheck(
    f: Callable[..., Any],
    *arrays: Any,
    params: Iterable[Tensor] = (),
    order: int = 1,
    rtol: float = 1e-6,
) -> Report:
    """Check the gradients of `f(*arrays)`, by each array of floats and each of `params`.

    It works in float64, with a random gradient for the output. `order=2` checks second derivatives
    too. A kink, such as relu's at 0, is no error: it is reported, and a point nearby is checked.

    >>> tg.gradcheck(lambda x: np.sin(x) * tg.relu(x), [0.0, 1.0])
    Report(ops=3, kinks=['relu, input 0, element (0,)'])
    """
    inputs = [as_array(value_of(array)) for array in arrays]
    inputs = [Tensor(x, requires_grad=True) if x.dtype.kind == "f" else x for x in inputs]
    leaves = {f"argument {i}": x for i, x in enumerate(inputs) if isinstance(x, Tensor)}
    leaves |= {f"parameter {i} ({p.name})": p for i, p in enumerate(params)}
    if not leaves or any(p.op or not p.requires_grad for p in leaves.values()):
        raise ValueError("give arrays of floats (1.0, not 1), or params= that require a gradient")
    if order not in (1, 2):
        raise ValueError(f"order must be 1 or 2, not {order}. For more, check tg.grad(f).")
    random_state = generator().bit_generator.state

    def whole() -> Tensor:
        generator().bit_generator.state = random_state  # the same dropout every time
        return as_tensor(f(*(identity(x) if isinstance(x, Tensor) else x for x in inputs)))

    checker = _Checker(order, rtol)
    in_float64 = {leaf: leaf._value.astype(np.float64) for leaf in leaves.values()}
    try:
        with using(recording=True), np.errstate(all="ignore"), _holding(in_float64):
            output = whole()
            if np.isnan(output).any() or not np.array_equal(output, whole()):
                raise GradcheckError(
                    "f gives NaN here, or a new result each time, so it has no slope to measure. "
                    "Try detect_anomaly(), or draw the random numbers outside f."
                )
            nodes = [node for node in ancestry(output) if node.op not in (None, identity)]
            for node in nodes:
                checker.check_op(node)
            # At a kink, the chain rule itself may fail: relu(x) - relu(-x) gets slope 0 at 0.
            with _holding(checker.nudged(leaves.values()) if checker.kinks else {}):
                checker.check(whole, leaves, "f", hint=_LOST_GRADIENT)
    except ValueError as error:
        error.add_note("gradcheck moves each array of floats. Pass labels as integers.")
        raise
    finally:
        generator().bit_generator.state = random_state
    return Report(len(nodes), checker.kinks)


_LOST_GRADIENT = (
    " Each op's own rule is right, so look between the ops: for .detach(), .item(), .data or "
    "no_grad(), or for a NaN in a branch that np.where leaves out."
)


@contextmanager
def _holding(values: dict[Tensor, Array]) -> Iterator[None]:
    """Give leaves other values for one block."""
    earlier = {leaf: (leaf._value, leaf._lent) for leaf in values}
    try:
        for leaf, value in values.items():
            leaf._replace(value)
        yield
    finally:
        for leaf, state in earlier.items():
            leaf._value, leaf._lent = state


class _Checker:
    def __init__(self, order: int, rtol: float) -> None:
        self.order, self.rtol, self.rng = order, rtol, np.random.default_rng(0)
        self.kinks: list[str] = []

    def check_op(self, node: Tensor) -> None:
        """Apply the node's op to fresh leaves that hold its recorded inputs, and check that."""
        op, args, leaves = node.op, list(node._args), {}
        assert op is not None
        for position, given in enumerate(node._inputs):
            if isinstance(given, Tensor) and given.requires_grad:
                leaf = Tensor(args[position].astype(np.float64), requires_grad=True)
                args[position] = leaves[f"input {position}"] = leaf
        function, n_kinks = partial(op, *args, **node._options), len(self.kinks)
        try:
            self.check(function, leaves, op.name)
            # A wrong rule could hide behind a kink, on either side.
            for side in (1, -1) if len(self.kinks) > n_kinks else ():
                with _holding(self.nudged(leaves.values(), side)):
                    self.check(function, leaves, op.name)
        except (ValueError, TypeError, IndexError, AttributeError) as error:
            raise GradcheckError(f"the rule of {op.name} fails: {error}") from error

    def nudged(self, leaves: Iterable[Tensor], side: int = 1) -> dict[Tensor, Array]:
        return {x: x._value + side * 1e-3 * self.rng.uniform(0.1, 1, x.shape) for x in leaves}

    def check(
        self, function: Function, leaves: dict[str, Tensor], name: str, hint: str = ""
    ) -> None:
        """Raise at a wrong derivative of `function`, and note its kinks."""
        checks = [("gradient", function, leaves)]
        if self.order == 2:
            g = Tensor(self._weights(function()), requires_grad=True)
            gradient = partial(_gradient, function, g, list(leaves.values()))
            checks.append(("second derivative", gradient, leaves | {"the incoming gradient": g}))
        for kind, checked, variables in checks:
            for label, found in self._findings(checked, variables):
                place = f"{name}, {label}, element {found.element}"
                if found.verdict == "wrong":
                    basis = ", for a random sum of the outputs" if found.is_weighted else ""
                    raise GradcheckError(
                        f"wrong {kind} in {place}: backpropagation gives {found.claimed:.8g}, "
                        f"but finite differences give {found.measured:.8g}{basis}.{hint}"
                    )
                if not hint and place not in self.kinks[-2 * len(variables) :]:
                    self.kinks.append(place)

    def _weights(self, output: Tensor) -> Array:
        """A random gradient for the output. All ones would hide a wrong softmax, say."""
        signs = self.rng.choice([-1, 1], output.shape)
        return signs * self.rng.uniform(0.5, 1.5, output.shape) * np.isfinite(output)

    def _findings(self, function: Function, leaves: dict[str, Tensor]) -> Iterator[Any]:
        """For each leaf that has a wrong element or a kink, the worst of them."""
        output = function()
        weights = self._weights(output).astype(output.dtype)
        claims = backpropagate(output, weights), backpropagate(output, -weights)
        nodes = ancestry(output)
        results = [node._value for node in nodes if node.op not in (None, identity)]
        largest = max((np.abs(v[np.isfinite(v)]).max(initial=0) for v in results), default=0)
        noise = {"eps": max(float(np.finfo(node.dtype).eps) for node in nodes)}
        noise["floor"] = _NEGLIGIBLE * min(float(largest), 1)
        for label, leaf in leaves.items():
            up, down = (np.ravel(found.get(leaf, np.zeros(leaf.shape))) for found in claims)
            usable = np.isfinite(leaf._value).ravel()
            if np.isnan(output).any():  # the check of the whole will show whether that matters
                usable &= np.isfinite(up)
            # A rule must be linear in g. If it isn't, one sign of g may still come out right.
            for claim in [up] if np.array_equal(up, -down, equal_nan=True) else [up, -down]:
                probe = partial(self._probe, function, output, weights, noise, leaf, claim)
                if found := _worst(probe, np.flatnonzero(usable)):
                    yield label, found

    def _probe(
        self,
        function: Function,
        output: Tensor,
        weights: Array,
        noise: dict[str, float],
        leaf: Tensor,
        claim: Array,
        group: Array,
    ) -> _Finding:
        """Move some elements of `leaf` together, and judge the slope that `claim` predicts."""
        x, direction, counted = leaf._value, np.zeros(leaf.size), np.flatnonzero(weights)
        sizes = 2.0 ** np.maximum(np.frexp(x.ravel()[group])[1] - 1, 0)
        mix = (
            self.rng.choice([-1.5, -1.25, -1, 1, 1.125, 1.75], len(group)) if len(group) > 1 else 1
        )
        direction[group] = sizes * mix

        def moved(t: float) -> Array:
            with _holding({leaf: x + t * direction.reshape(x.shape)}):
                return function()._value.ravel()[counted].astype(np.float64)

        centre, weights = output._value.ravel()[counted], weights.ravel()[counted]
        slope_at = partial(measure, moved, centre, weights, **noise)
        claimed = float(claim[group] @ direction[group])
        verdict, measured = judge(claimed, slope_at, self.rtol)
        element = tuple(map(int, np.unravel_index(group[0], x.shape)))
        # If just one output moves, take its weight out, so that the slopes can be checked by hand.
        moving = weights[moved(1e-4) != centre] if verdict == "wrong" else []
        unit = sizes[0] * (moving[0] if len(moving) == 1 else 1)
        return _Finding(verdict, element, claimed / unit + 0, measured / unit + 0, len(moving) != 1)


def _worst(probe: Callable[[Array], _Finding], elements: Array) -> _Finding | None:
    """Try the elements in groups, and then look inside the groups that aren't right."""
    groups = [elements[start::_GROUPS] for start in range(min(_GROUPS, len(elements)))]
    verdicts = [probe(group).verdict for group in groups]
    for verdict, few in ("wrong", _SEARCHED), ("kink", 1):
        if verdict not in verdicts:
            continue
        suspects = np.concatenate([g for g, v in zip(groups, verdicts) if v == verdict])
        while len(suspects) > few:
            first, second = np.array_split(suspects, 2)
            suspects = first if probe(first).verdict == verdict else second
        findings = [probe(element) for element in suspects[:, None]]
        if wrong := [found for found in findings if found.verdict == "wrong"]:
            return max(wrong, key=lambda w: np.nan_to_num(abs(w.claimed - w.measured), nan=np.inf))
        if verdict == "kink":
            return findings[0]._replace(verdict="kink")
    return None


def _gradient(function: Function, g: Tensor, leaves: Sequence[Tensor]) -> Tensor:
    """The gradients of `function`, as one tensor that can be differentiated again."""
    output = function()
    found = backpropagate(output, g.astype(output.dtype), recall=as_tensors)
    return as_tensor(np.concatenate([found.get(x, np.zeros(x.shape)) for x in leaves], axis=None))
