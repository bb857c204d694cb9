"""`fit`'s step and its metrics, traced once and then replayed.

It works on copies of the parameters and the moments, which it writes back after each run of steps.
So nothing that a user can hold shares memory with it.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from ... import nn
from ...compiler.replay import Buffers, Program, program_for, run, zeros
from ...compiler.rewrites import EXACT, QUICKEST
from ...compiler.tracer import Tape, Tracer, Untraceable
from ...engine.backward import backpropagate
from ...engine.gradients.accumulation import set_gradients
from ...engine.op import Array
from ...engine.support.mode import using
from ...engine.support.random import generator
from ...engine.tensor import Tensor, wrap
from ...nn.support.mode import ForcedMode, evaluating
from ...optim.support.flat import Group, flush
from ..evaluation import Evaluator
from ..support.inputs import output_of
from ..support.preparation import Task

SETTINGS = "lr", "momentum", "betas", "eps", "weight_decay"
MOST_CALLS = 2000  # in one program. A longer one would take too long to compile


class _Vectors:
    """One group's parameters and moments as the rows of `state`, and its gradient."""

    def __init__(self, group: Group) -> None:
        self.group, self.t = group, group.t
        length = -(-group.size // 16) * 16  # so that each row starts on a cache line too
        self.state = zeros((1 + len(group.moments), length), group.dtype)[:, : group.size]
        self.values, self.moments = self.state[0], self.state[1:]
        self.gradient = zeros((group.size,), group.dtype)

    def by_parameter(self, vector: Array) -> dict[Tensor, Array]:
        parts = zip(self.group.params, self.group.slices)
        return {p: vector[at].reshape(p.shape) for p, at in parts}

    def load(self) -> None:
        group = self.group
        self.values[...], self.moments[...], self.t = group.read(), group.moments, group.t

    def store(self, set_grad: bool) -> None:
        self.group.moments[...] = self.moments
        self.group.advance(self.values.copy(), self.t)
        if set_grad:  # the last step's, for a callback to see
            set_gradients(self.by_parameter(self.gradient.copy()).items())


class Programs:
    """The programs for one model and optimizer. Each is traced when its shapes first come up."""

    def __init__(self, task: Task, groups: list[Group], held: list[Any]) -> None:
        self.task, self.optimizer = task, task.optimizer
        self.vectors = [_Vectors(group) for group in groups]
        self.values: dict[Tensor, Array] = {}
        self.gradients: dict[Tensor, Array] = {}
        for vectors in self.vectors:
            self.values |= vectors.by_parameter(vectors.values)
            self.gradients |= vectors.by_parameter(vectors.gradient)
        self.fixed = {t: t.numpy() for t in held if isinstance(t, Tensor) and t not in self.values}
        self.values |= self.fixed
        names = [name for name in SETTINGS if hasattr(self.optimizer, name)]
        self.settings: dict[str, list[float]] = {name: [] for name in names}
        self.draws = any(isinstance(layer, nn.Dropout) for layer in held)
        self.buffers = Buffers()
        self.programs: dict[Any, Any] = {}
        self.when_settings_change: Program = []

    def load(self) -> None:
        """Take the values that the model and the optimizer have now."""
        for name, numbers in self.settings.items():
            numbers[:] = map(float, np.ravel(getattr(self.optimizer, name)))
        self._apply_settings()
        for tensor, buffer in self.fixed.items():
            buffer[...] = tensor.value
        for vectors in self.vectors:
            vectors.load()

    def _apply_settings(self) -> None:
        for call in self.when_settings_change:
            call()

    def train(self, batches: Sequence[Array], set_grad: bool) -> bool:
        """Take a step for each batch. If one goes wrong, take none and return False."""
        random_state = generator().bit_generator.state if self.draws else None
        with suppress(ValueError):  # an eager step will answer, or explain
            steps = [self.programs.get(n) or self._trace_step(n) for n in map(len, batches)]
            for indices, (x, y, program) in zip(batches, steps):
                for vectors in self.vectors:
                    vectors.t += 1
                self.task.x.take(indices, 0, x, "clip")
                self.task.y.take(indices, 0, y, "clip")
                run(program)
                for vectors in self.vectors:
                    flush(vectors.moments, vectors.t)
            # A NaN or an infinity in any gradient stays in the state, so one look finds it.
            if all(np.isfinite(vectors.state).all() for vectors in self.vectors):
                for vectors in self.vectors:
                    vectors.store(set_grad)
                return True
        if random_state:
            generator().bit_generator.state = random_state
        return False

    def metrics(self) -> dict[str, float] | None:
        """The metrics; or None if something is wrong, which an eager pass will explain."""
        metrics = {}
        with suppress(ValueError), np.errstate(all="ignore"):
            for prefix, evaluator in self.task.evaluators.items():
                found = evaluator.joined([self._measure(evaluator, b) for b in evaluator.blocks])
                if not math.isfinite(found["loss"]):
                    return None
                metrics.update({prefix + name: value for name, value in found.items()})
            return metrics
        return None

    def _measure(self, evaluator: Evaluator, block: slice) -> tuple[float, Array, int]:
        samples, targets = evaluator.x[block], evaluator.y[block]
        key = samples.shape, samples.dtype, targets.shape, targets.dtype
        if key not in self.programs:
            self.programs[key] = self._trace_measure(evaluator, samples.copy(), targets.copy())
        x, y, program, loss, totals = self.programs[key]
        x[...], y[...] = samples, targets
        run(program)
        return loss.item(), totals.copy(), len(samples)

    # Tracing runs the ordinary code, on copies of the model and the optimizer that hold tracers.

    def _trace_step(self, n_samples: int) -> tuple[Array, Array, Program]:
        x, y = self.task.x[:n_samples].copy(), self.task.y[:n_samples].copy()
        with self._tracing(QUICKEST) as (tape, model, copies), using(recording=True):
            with ForcedMode(training=model):
                output = output_of(model, tape.input(x))
            with _unchecked(tape):
                loss: Any = self.task.loss_of(output, tape.input(y))
            steps = backpropagate(loss.node, np.ones((), loss.dtype))
            gradients: dict[Any, Array] = {node: g for node, g in steps if not node.op}
        if not all(copies[p].node in gradients for p in self.gradients):
            raise Untraceable("a parameter gets no gradient, and so must get no update")
        if "update" not in self.programs:
            self.programs["update"] = [call for v in self.vectors for call in self._trace_update(v)]
            self._apply_settings()
        results = [(gradients[copies[p].node], buffer) for p, buffer in self.gradients.items()]
        program = program_for(tape, results, self.buffers) + self.programs["update"]
        self.programs[n_samples] = x, y, program
        return x, y, program

    def _trace_update(self, vectors: _Vectors) -> Program:
        with Tape(QUICKEST, MOST_CALLS) as tape:
            copy = object.__new__(type(self.optimizer))
            vars(copy).update(vars(self.optimizer))
            for name, numbers in self.settings.items():
                reads = [partial(numbers.__getitem__, i) for i in range(len(numbers))]
                inputs = [*map(tape.setting, reads)]
                setattr(copy, name, inputs if name == "betas" else inputs[0])
            t = tape.number(partial(getattr, vectors, "t"))
            results: list[tuple[Tracer, Array]] = []
            for block in vectors.group.blocks:
                buffers = list(vectors.state[:, block])
                w, *moments = map(tape.input, buffers)
                w = copy.update(w, tape.input(vectors.gradient[block]), t, *moments)
                results += zip([w, *moments], buffers)
        return program_for(tape, results, self.buffers, self.when_settings_change)

    def _trace_measure(self, evaluator: Evaluator, x: Array, y: Array) -> tuple[Any, ...]:
        with self._tracing(EXACT) as (tape, model, _), evaluating():
            output = output_of(model, tape.input(x))
            with _unchecked(tape):
                results = evaluator.of(output, tape.input(y))[:2]
        buffers = [np.zeros(tracer.shape, tracer.dtype) for tracer in results]
        return x, y, program_for(tape, list(zip(results, buffers)), self.buffers), *buffers

    @contextmanager
    def _tracing(self, rewrites: Any) -> Iterator[tuple[Tape, Any, dict[Tensor, Tensor]]]:
        with Tape(rewrites, MOST_CALLS) as tape:
            copies = {tensor: wrap(tape.input(buffer)) for tensor, buffer in self.values.items()}
            for p in self.gradients:
                copies[p].requires_grad = True
            yield tape, _copy_of(self.task.model, copies), copies


def _copy_of(part: Any, copies: dict[Tensor, Tensor]) -> Any:
    if isinstance(part, nn.Module):
        copy = object.__new__(type(part))
        vars(copy).update({name: _copy_of(value, copies) for name, value in vars(part).items()})
        return copy
    if type(part) is list:
        return [_copy_of(item, copies) for item in part]
    return copies[part] if isinstance(part, Tensor) else part


@contextmanager
def _unchecked(tape: Tape) -> Iterator[None]:
    """Leave the loss's checks out of the program, as `fit` has made them on all the targets."""
    earlier = len(tape.effects)
    yield
    del tape.effects[earlier:]
