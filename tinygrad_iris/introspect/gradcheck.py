"""`gradcheck`: compare gradients with finite differences, first op by op and then as a whole.

A check of the whole alone can't say which op is wrong, and it misses errors that cancel.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from ..engine.gradients.graph import topological_sort
from ..engine.node import Node
from ..engine.numpy_api.arrays import as_array
from ..engine.numpy_api.dispatch import value_of
from ..engine.op import Array
from ..engine.ops.elementwise import identity
from ..engine.support.mode import using
from ..engine.support.random import generator
from ..engine.tensor import Tensor, as_tensor, is_parameter
from ..engine.transforms.derivatives import gradients_of, on_tensors
from ..engine.transforms.pytrees import arrays_in, unflatten
from ..engine.writes.dry_run import dry_run, substituted
from .differences import Verdict, judge, measure

Function = Callable[[], Tensor]  # it reads its leaves, whose values the checker changes
_GROUPS = 16  # a larger input is moved in this many groups of elements
# Where a function saturates, 1 - tanh**2 and the like are all rounding. So a derivative under
# this, or under this fraction of the largest value if that is less, counts as 0.
_NEGLIGIBLE = 1e-9
_MIXES = -1.5, -1.25, -1, 1, 1.125, 1.75  # uneven steps, so that a group's errors don't cancel
_SEARCHED = 256  # a failing group is halved down to this size, and then tried element by element


class GradcheckError(AssertionError):
    """A gradient differs from finite differences. The message names the op at fault."""


class Report(NamedTuple):
    """What a passed check covered: the number of `ops`, and the `kinks` (no derivative)."""

    ops: int
    kinks: list[str]


class _Finding(NamedTuple):
    verdict: Verdict
    element: tuple[int, ...]
    analytic_value: float
    numerical: float
    is_weighted: bool  # whether those two sum up several outputs


def gradcheck(
    f: Callable[..., Any],
    *arrays: Any,
    params: Iterable[Tensor] = (),
    order: int = 1,
    rtol: float = 1e-6,
) -> Report:
    """Check the gradients of `f(*arrays)` with respect to its float arrays and `params`.

    It works in float64, with a random gradient for the output. `order=2` checks second derivatives
    too. A kink, such as relu's at 0, is no error: it is reported, and a point nearby is checked.

    >>> tg.gradcheck(lambda x: np.sin(x) * tg.relu(x), [0.0, 1.0])
    Report(ops=3, kinks=['relu, input 0, element (0,)'])
    """
    given = {path: as_array(value_of(array)) for path, array in arrays_in(arrays).items()}
    inputs = [Tensor(x, requires_grad=True) if x.dtype.kind == "f" else x for x in given.values()]
    labels = [f"argument {at}{''.join(f'[{key!r}]' for key in keys)}" for at, *keys in given]
    leaves = {label: x for label, x in zip(labels, inputs) if isinstance(x, Tensor)}
    params = list(params)
    leaves |= {f"parameter {i} ({p.name})": p for i, p in enumerate(params) if p.requires_grad}
    if not leaves or not all(map(is_parameter, params)):
        raise ValueError("give arrays of floats (1.0, not 1), or params= that require a gradient")
    if order not in (1, 2):
        raise ValueError(f"order must be 1 or 2, not {order}. For more, check tg.grad(f).")
    random_state = generator().bit_generator.state

    def whole() -> Tensor:
        generator().bit_generator.state = random_state  # the same dropout every time
        variables = (identity(x) if isinstance(x, Tensor) else x for x in inputs)
        outputs = [*map(as_tensor, arrays_in(f(*unflatten(arrays, variables))).values())]
        return outputs[0] if len(outputs) == 1 else as_tensor(np.concatenate(outputs, axis=None))

    checker = _Checker(order, rtol)
    in_float64 = {leaf: leaf.value.astype(np.float64) for leaf in leaves.values()}
    try:
        with (
            using(recording=True),
            np.errstate(all="ignore"),
            substituted(in_float64),
            dry_run() as read,
        ):
            whole()
        # f is called many times, and what it keeps, such as a running mean, must not show that.
        with using(recording=True), np.errstate(all="ignore"), substituted({**read, **in_float64}):
            output = whole()
            if np.isnan(output).any() or not np.array_equal(output, whole()):
                raise GradcheckError(
                    "f gives NaN here, or a new result each time, so there is nothing to measure. "
                    "Try detect_anomaly(), or draw the random numbers outside f."
                )
            nodes = _steps_to(output)
            for node in nodes:
                checker.check_op(node)
            # At a kink, the chain rule itself may fail: relu(x) - relu(-x) gets derivative 0 at 0.
            with substituted(checker.perturbed(leaves.values()) if checker.kinks else {}):
                checker.check(whole, leaves, "f", hint=_LOST_GRADIENT)
    except ValueError as error:
        error.add_note("gradcheck moves each array of floats. Pass labels as integers.")
        raise
    finally:
        generator().bit_generator.state = random_state
    return Report(len(nodes), checker.kinks)


_UNMEASURED = (
    "finite differences can't measure the {}, because rounding hides the derivative. Compute it in "
    "float64 throughout, with no rounding and no large constant added, or check fewer elements."
)
_LOST_GRADIENT = (
    " Each op's own rule is right, so look between the ops: for .detach(), .item(), .data or "
    "no_grad(), or for a NaN in a branch that np.where leaves out."
)


class _Checker:
    def __init__(self, order: int, rtol: float) -> None:
        self.order, self.rtol, self.rng = order, rtol, np.random.default_rng(0)
        self.kinks: list[str] = []

    def check_op(self, node: Any) -> None:
        """Apply the node's op to fresh leaves that hold its recorded inputs, and check that."""
        op, args, leaves = node.op, list(node.args), {}
        for position in node.parents:
            leaf = Tensor(args[position].astype(np.float64), requires_grad=True)
            args[position] = leaves[f"input {position}"] = leaf
        function = partial(op, *args, **node.options)

        def has_kink(side: int) -> bool:
            with substituted(self.perturbed(leaves.values(), side) if side else {}):
                return self.check(function, leaves, op.name)

        try:
            # A wrong rule could hide behind a kink, on either side. Kinks on both are a staircase.
            if has_kink(0) and has_kink(1) & has_kink(-1):
                raise GradcheckError(_UNMEASURED.format(f"gradient in {op.name}"))
        except (ValueError, TypeError, IndexError, AttributeError) as error:
            raise GradcheckError(f"the rule of {op.name} fails: {error}") from error

    def perturbed(self, leaves: Iterable[Tensor], side: int = 1) -> dict[Tensor, Array]:
        return {x: x.value + side * 1e-3 * self.rng.uniform(0.1, 1, x.shape) for x in leaves}

    def check(
        self, function: Function, leaves: dict[str, Tensor], name: str, hint: str = ""
    ) -> bool:
        """Raise at a wrong derivative of `function`. Note its kinks, and say if it has any."""
        checks, has_kink = [("gradient", function, leaves)], False
        if self.order == 2:
            g = Tensor(self._weights(function()), requires_grad=True)
            gradient = partial(_gradient, function, g, list(leaves.values()))
            checks.append(("second derivative", gradient, leaves | {"the upstream gradient": g}))
        for kind, checked, variables in checks:
            for label, found in self._findings(checked, variables):
                place = f"{name}, {label}, element {found.element}"
                if found.verdict == "wrong":
                    basis = ", for a random sum of the outputs" if found.is_weighted else ""
                    raise GradcheckError(
                        f"wrong {kind} in {place}: backpropagation gives "
                        f"{found.analytic_value:.8g}, but finite differences give "
                        f"{found.numerical:.8g}{basis}.{hint}"
                    )
                if found.verdict == "unmeasured":
                    raise GradcheckError(_UNMEASURED.format(f"{kind} in {place}"))
                has_kink = True
                if not hint and place not in self.kinks[-2 * len(variables) :]:
                    self.kinks.append(place)
        return has_kink

    def _weights(self, output: Tensor) -> Array:
        """A random gradient for the output. All ones would hide a wrong softmax, say."""
        signs = self.rng.choice([-1, 1], output.shape)
        return signs * self.rng.uniform(0.5, 1.5, output.shape) * np.isfinite(output)

    def _findings(self, function: Function, leaves: dict[str, Tensor]) -> Iterator[Any]:
        """For each leaf that has a wrong element or a kink, the worst of them."""
        output = function()
        weights = self._weights(output).astype(output.dtype)
        analytics = [gradients_of(output, g, list(leaves.values())) for g in (weights, -weights)]
        results = [node.out for node in _steps_to(output)]
        largest = max((np.abs(v[np.isfinite(v)]).max(initial=0) for v in results), default=0)
        noise = {"eps": max(float(np.finfo(v.dtype).eps) for v in [output, *results])}
        noise["floor"] = _NEGLIGIBLE * min(float(largest), 1)
        for (label, leaf), *both_signs in zip(leaves.items(), *analytics):
            up, down = map(np.ravel, both_signs)
            usable = np.isfinite(leaf.value).ravel()
            if np.isnan(output).any():  # the check of the whole will show whether that matters
                usable &= np.isfinite(up)
            # A rule must be linear in g. If it isn't, one sign of g may still come out right.
            for analytic in [up] if np.array_equal(up, -down, equal_nan=True) else [up, -down]:
                probe = partial(self._probe, function, output, weights, noise, leaf, analytic)
                if found := _worst(probe, np.flatnonzero(usable)):
                    yield label, found

    def _probe(
        self,
        function: Function,
        output: Tensor,
        weights: Array,
        noise: dict[str, float],
        leaf: Tensor,
        analytic: Array,
        group: Array,
    ) -> _Finding:
        """Move some elements of `leaf` together, and judge what `analytic` predicts for that."""
        x, direction, counted = leaf.value, np.zeros(leaf.size), np.flatnonzero(weights)
        sizes = 2.0 ** np.maximum(np.frexp(x.ravel()[group])[1] - 1, 0)
        mix = self.rng.choice(_MIXES, len(group)) if len(group) > 1 else 1
        direction[group] = sizes * mix

        def moved(t: float) -> Array:
            with substituted({leaf: x + t * direction.reshape(x.shape)}), suppress(LinAlgError):
                return function().value.ravel()[counted].astype(np.float64)
            return np.full(len(counted), np.nan)  # the step has left the function's domain

        centre, weights = output.value.ravel()[counted], weights.ravel()[counted]
        difference_at = partial(measure, moved, centre, weights, **noise)
        steepest = np.abs(analytic[np.isfinite(analytic)]).max(initial=0)
        scale = float(steepest * np.linalg.norm(direction))
        analytic_value = float(analytic[group] @ direction[group])
        verdict, numerical = judge(analytic_value, difference_at, self.rtol, scale, noise["floor"])
        if verdict == "wrong at a kink":
            # Where several outputs meet, as ties do in a sort, a right derivative needn't lie
            # between those on its two sides. The points nearby will tell.
            n_moving = np.count_nonzero((moved(1e-4) != centre) | (moved(-1e-4) != centre))
            verdict = "kink" if n_moving > 1 else "wrong"
        element = tuple(map(int, np.unravel_index(group[0], x.shape)))
        # If just one output moves, take its weight out, so that a reader can check the numbers.
        moving = weights[moved(1e-4) != centre] if verdict == "wrong" else []
        unit = sizes[0] * (moving[0] if len(moving) == 1 else 1)
        compared = analytic_value / unit + 0, numerical / unit + 0
        return _Finding(verdict, element, *compared, len(moving) != 1)


def _worst(probe: Callable[[Array], _Finding], elements: Array) -> _Finding | None:
    """Try the elements in groups, and then look inside the groups that aren't right."""
    groups = [elements[start::_GROUPS] for start in range(min(_GROUPS, len(elements)))]
    verdicts = [probe(group).verdict for group in groups]
    for verdict, few in ("wrong", _SEARCHED), ("unmeasured", 1), ("kink", 1):
        if verdict not in verdicts:
            continue
        suspects = np.concatenate([g for g, v in zip(groups, verdicts) if v == verdict])
        while len(suspects) > few:
            first, second = np.array_split(suspects, 2)
            suspects = first if probe(first).verdict == verdict else second
        findings = [probe(element) for element in suspects[:, None]]
        if wrong := [found for found in findings if found.verdict == "wrong"]:
            return wrong[np.argmax([abs(w.analytic_value - w.numerical) for w in wrong])]
        if verdict != "wrong":
            return findings[0]._replace(verdict=verdict)
        if unmeasured := [found for found in findings if found.verdict == "unmeasured"]:
            return unmeasured[0]
    return None


def _gradient(function: Function, g: Tensor, leaves: Sequence[Tensor]) -> Tensor:
    """The gradients of `function`, as one tensor that can be differentiated again."""
    output = function()
    gradients = gradients_of(output, g.astype(output.dtype), leaves, on_tensors)
    return as_tensor(np.concatenate(gradients, axis=None))


def _steps_to(output: Tensor) -> list[Node]:
    nodes = topological_sort(output.node) if output.node else []
    return [node for node in nodes if node.op not in (None, identity)]
