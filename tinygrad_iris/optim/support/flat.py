"""The quick `step`, on parameters that are laid end to end in one vector.

On a small network, starting a NumPy call costs more than its arithmetic. An update on one long
vector pays that once, and not once for each weight and bias.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np

from ...engine.gradients.accumulation import note_step
from ...engine.op import Array
from ...engine.tensor import Tensor, assign
from ..optimizer import Optimizer
from .checks import checked_gradients
from .state import State

Update = TypeVar("Update", bound=Callable[..., Array])

# A long vector is updated in blocks, so that the temporary arrays stay small and in the cache.
_BLOCK = 32_768
_FLUSH_EVERY = 64
_ELEMENTWISE: set[object] = set()


class FlatParameters:
    """Reads and sets several parameters as one vector."""

    def __init__(self, params: Sequence[Tensor]) -> None:
        self.params = params
        edges = list(accumulate((p.size for p in params), initial=0))
        self.size, self.slices = edges[-1], [slice(*edge) for edge in pairwise(edges)]
        self._shapes = [p.shape for p in params]
        self._vector: Array = None
        self._views: list[Array] = [None] * len(params)

    def read(self) -> Array:
        for p, view in zip(self.params, self._views):
            if p.value is not view:
                return np.concatenate([p.value for p in self.params], axis=None)
        return self._vector  # nobody has touched them since `write`

    def write(self, vector: Array) -> None:
        self._vector, self._views = vector, []
        for p, at, shape in zip(self.params, self.slices, self._shapes):
            view = vector[at] if len(shape) == 1 else vector[at].reshape(shape)
            assign(p, view)
            self._views.append(view)


class Group(FlatParameters):
    """Parameters of one dtype and one step count. Their states' moments are views of its own."""

    def __init__(self, states: Mapping[Tensor, State]) -> None:
        super().__init__(list(states))
        self.states, self.dtype = list(states.values()), self.params[0].dtype
        self.t = self.states[0].t
        self.moments = np.concatenate([s.moments for s in self.states], axis=1, dtype=self.dtype)
        for state, at in zip(self.states, self.slices):
            state.moments = self.moments[:, at]
        self.blocks = [slice(start, start + _BLOCK) for start in range(0, self.size, _BLOCK)]
        self._rows = tuple(self.moments)

    def step(self, g: Array, update: Callable[..., Array]) -> None:
        w, t = self.read(), self.t + 1
        if len(self.blocks) == 1:
            g[:] = update(w, g, t, *self._rows)
        else:  # each block of g is free for the new values once it has been used
            for block in self.blocks:
                g[block] = update(w[block], g[block], t, *self.moments[:, block])
        self.advance(g, t)
        flush(self.moments, t)

    def advance(self, vector: Array, t: int) -> None:
        """Take `vector` for the parameters' values after step `t`."""
        self.write(vector)
        note_step(self.params, self.states)
        self.t = t
        for state in self.states:
            state.t = t


def elementwise(update: Update) -> Update:
    """Mark an `update` that treats each element on its own, and writes only to the moments."""
    _ELEMENTWISE.add(update)
    return update


class FlatOptimizer(Optimizer):
    """It gives the numbers of `Optimizer.step`, with one call of `update` for all parameters."""

    _layout: object = None  # what `_groups` were made for

    def step(self) -> None:
        if getattr(self.update, "__func__", None) not in _ELEMENTWISE:  # a subclass has its own
            self._layout = None
            return super().step()
        gradients = checked_gradients(self.params, self._states)
        for group in groups_of(self, gradients):
            pieces = [gradients[p].ravel() for p in group.params]
            group.step(np.concatenate(pieces, dtype=group.dtype), self.update)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict(state)
        self._layout = None

    def __getstate__(self) -> dict[str, Any]:
        """Copying or pickling turns views into separate arrays, so the groups are left behind."""
        return vars(self) | {"_layout": None, "_groups": []}


def groups_of(optimizer: Any, active: Collection[Tensor]) -> list[Group]:
    """The `active` parameters in as few vectors as can be. As a rule, that is one."""
    layout = [p in active and p.dtype.itemsize for p in optimizer.params]
    if layout != optimizer._layout:
        alike: dict[Any, dict[Tensor, State]] = defaultdict(dict)
        for p, state in optimizer._states.items():
            if p in active:
                alike[state.t, p.dtype][p] = state
        optimizer._groups, optimizer._layout = [*map(Group, alike.values())], layout
    return optimizer._groups


def flush(moments: Array, t: int) -> None:
    """A dead unit's moments decay into denormal numbers, which are slow to compute with."""
    if t % _FLUSH_EVERY == 0:
        moments[np.abs(moments) < np.finfo(moments.dtype).tiny * 2**20] = 0
