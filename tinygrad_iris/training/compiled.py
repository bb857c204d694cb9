"""`fit`'s step and its metrics, traced once and then replayed.

It works on copies of the weights and the moments, which `load` takes from the model and the
optimizer and `store` gives back. So nothing that a user can hold shares memory with it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from .. import nn
from ..compiler.replay import Buffers, Program, program_for, run, zeros
from ..compiler.rewrites import EXACT, QUICKEST
from ..compiler.tracer import Symbol, Tape, Untraceable
from ..engine.mode import using
from ..engine.op import Array
from ..engine.random import generator
from ..engine.tensor import Tensor, wrap
from ..engine.transforms import gradients_of
from ..nn.module import training_mode
from ..optim.flat import Group, flush
from . import job
from .evaluation import Measure, evaluating
from .inputs import scores_of

SETTINGS = "lr", "momentum", "betas", "eps", "weight_decay"


class _Vectors:
    """One group's weights and moments as the rows of `state`, and its gradient."""

    def __init__(self, group: Group) -> None:
        self.group, self.t = group, group.t
        length = -(-group.size // 16) * 16  # so that each row starts on a cache line too
        self.state = zeros((1 + len(group.moments), length), group.dtype)[:, : group.size]
        self.moments, self.gradient = self.state[1:], zeros((group.size,), group.dtype)

    def by_weight(self, vector: Array) -> dict[Tensor, Array]:
        return {
            p: vector[at].reshape(p.shape) for p, at in zip(self.group.params, self.group.slices)
        }


class Compiled:
    """The programs for one model and optimizer. Each is traced when its shapes first come up."""

    def __init__(
        self, data: Measure, optimizer: Any, groups: list[Group], held: list[Any], structure: Any
    ) -> None:
        self.data, self.optimizer, self.structure = data, optimizer, structure
        self.held = held  # so that no other object can take one of the ids in `structure`
        self.vectors = [_Vectors(group) for group in groups]
        self.values: dict[Tensor, Array] = {}
        self.gradients: dict[Tensor, Array] = {}
        for vectors in self.vectors:
            self.values |= vectors.by_weight(vectors.state[0])
            self.gradients |= vectors.by_weight(vectors.gradient)
        self.fixed = {t: t.numpy() for t in held if isinstance(t, Tensor) and t not in self.values}
        self.values |= self.fixed
        self.settings: dict[str, list[float]] = {k: [] for k in SETTINGS if hasattr(optimizer, k)}
        self.draws = any(isinstance(layer, nn.Dropout) for layer in held)
        self.buffers = Buffers()
        self.programs: dict[Any, Any] = {}
        # Each group's state and step count, as they were when last found finite.
        self.checked: list[tuple[Array, int]] = []
        self.is_ahead = False  # of the model and the optimizer

    def load(self) -> None:
        for name, numbers in self.settings.items():
            numbers[:] = map(float, np.ravel(getattr(self.optimizer, name)))
        for tensor, buffer in self.fixed.items():
            buffer[...] = tensor.value
        for vectors in self.vectors:
            group = vectors.group
            vectors.state[0], vectors.moments[...], vectors.t = group.read(), group.moments, group.t
        self.checked = [(vectors.state.copy(), vectors.t) for vectors in self.vectors]

    def store(self) -> None:
        if self.is_ahead:
            for vectors, (state, t) in zip(self.vectors, self.checked):
                vectors.group.write(state[0].copy())
                vectors.group.moments[...], vectors.group.t = state[1:], t
            self.is_ahead = False
            for weight, gradient in self.gradients.items():  # the last step's, for a callback
                weight.grad = gradient

    def train(self, batches: Sequence[Array]) -> bool:
        """Take a step for each batch. If one goes wrong, take none and return False."""
        random_state = generator().bit_generator.state if self.draws else None
        with suppress(ValueError, Untraceable):  # the engine will answer, or explain
            for rows in batches:
                for vectors in self.vectors:
                    vectors.t += 1
                x, y, program = self.programs.get(len(rows)) or self._trace_step(len(rows))
                self.data.x.take(rows, 0, x, "clip")
                self.data.y.take(rows, 0, y, "clip")
                run(program)
                for vectors in self.vectors:
                    flush(vectors.moments, vectors.t)
            # A NaN or an infinity in any gradient stays in the state, so one look finds it.
            if all(np.isfinite(vectors.state).all() for vectors in self.vectors):
                self.is_ahead = True
                self.checked = [(vectors.state.copy(), vectors.t) for vectors in self.vectors]
                return True
        if random_state:
            generator().bit_generator.state = random_state
        return False

    def measure(self, measure: Measure) -> dict[str, float] | None:
        """The metrics; or None if something is wrong, which the engine will explain."""
        parts = []
        with suppress(ValueError, Untraceable):
            for block in measure.blocks:
                rows, targets = measure.x[block], measure.y[block]
                key = rows.shape, rows.dtype, targets.shape, targets.dtype
                x, y, program, loss, tally = self.programs.get(key) or self.programs.setdefault(
                    key, self._trace_measure(measure, rows.copy(), targets.copy())
                )
                x[...], y[...] = rows, targets
                run(program)
                parts.append((loss.item(), tally.copy(), len(rows)))
            return measure.joined(parts)
        return None

    # Tracing runs the ordinary code, on twins of the model and the optimizer that hold symbols.

    def _trace_step(self, n_rows: int) -> tuple[Array, Array, Program]:
        x, y = self.data.x[:n_rows].copy(), self.data.y[:n_rows].copy()
        with self._tracing(QUICKEST) as (tape, model, twins), using(recording=True):
            with training_mode(on_for=model.named_modules().values()):
                scores = scores_of(model, tape.input(x))
            with _unchecked(tape):
                loss = job.loss_of(scores, tape.input(y), self.data.loss)
            weights = [twins[weight] for weight in self.gradients]
            gradients = gradients_of(loss, np.ones((), loss.dtype), weights)
        if "update" not in self.programs:
            self.programs["update"] = [call for v in self.vectors for call in self._trace_update(v)]
        program = program_for(tape, list(zip(gradients, self.gradients.values())), self.buffers)
        self.programs[n_rows] = x, y, program + self.programs["update"]
        return self.programs[n_rows]

    def _trace_update(self, vectors: _Vectors) -> Program:
        with Tape(QUICKEST) as tape:
            twin = object.__new__(type(self.optimizer))
            vars(twin).update(vars(self.optimizer))
            for name, numbers in self.settings.items():
                inputs = [tape.number(partial(numbers.__getitem__, i)) for i in range(len(numbers))]
                setattr(twin, name, inputs if name == "betas" else inputs[0])
            t = tape.number(partial(getattr, vectors, "t"))
            results: list[tuple[Symbol, Array]] = []
            for block in vectors.group.blocks:
                buffers = list(vectors.state[:, block])
                w, *moments = map(tape.input, buffers)
                w = twin.update(w, tape.input(vectors.gradient[block]), t, *moments)
                results += zip([w, *moments], buffers)
        return program_for(tape, results, self.buffers)

    def _trace_measure(self, measure: Measure, x: Array, y: Array) -> tuple[Any, ...]:
        with self._tracing(EXACT) as (tape, model, _), evaluating():
            scores = scores_of(model, tape.input(x))
            with _unchecked(tape):
                results = measure.of(scores, tape.input(y))[:2]
        buffers = [np.zeros(symbol.shape, symbol.dtype) for symbol in results]
        return x, y, program_for(tape, list(zip(results, buffers)), self.buffers), *buffers

    @contextmanager
    def _tracing(self, rewrites: Any) -> Iterator[tuple[Tape, Any, dict[Tensor, Tensor]]]:
        with Tape(rewrites) as tape:
            twins = {tensor: wrap(tape.input(buffer)) for tensor, buffer in self.values.items()}
            for weight in self.gradients:
                twins[weight].requires_grad = True
            yield tape, _twin(self.data.model, twins), twins


def _twin(part: Any, twins: dict[Tensor, Tensor]) -> Any:
    if isinstance(part, nn.Module):
        twin = object.__new__(type(part))
        vars(twin).update({name: _twin(value, twins) for name, value in vars(part).items()})
        return twin
    if type(part) is list:
        return [_twin(item, twins) for item in part]
    return twins[part] if isinstance(part, Tensor) else part


@contextmanager
def _unchecked(tape: Tape) -> Iterator[None]:
    """Leave the loss's checks out of the program, as `fit` has made them on all the targets."""
    earlier = len(tape.effects)
    yield
    del tape.effects[earlier:]
