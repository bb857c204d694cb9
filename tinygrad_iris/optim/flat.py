"""Parameters laid end to end in one vector.

On a small network, starting a NumPy call costs more than its arithmetic. An update on one long
vector pays that once, and not once for each weight and bias.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from ..engine.op import Array
from ..engine.tensor import Tensor, assign, is_weight

# A long vector is updated in blocks, so that the temporary arrays stay small and in the cache.
_BLOCK = 32_768
_FLUSH_EVERY = 64


def checked_parameters(params: Iterable[Tensor]) -> list[Tensor]:
    """Each parameter once, or an error that says why these can't be optimized."""
    listed = [params] if isinstance(params, Tensor) or callable(params) else list(params)
    if not listed:
        raise ValueError("there are no parameters. Pass model.parameters(), or a list of tensors.")
    for position, p in enumerate(listed):
        if not isinstance(p, Tensor):
            raise TypeError(
                f"parameter {position} is a {type(p).__name__}, not a Tensor. "
                "Pass model.parameters(), or a list of tensors."
            )
        if not is_weight(p):
            origin = f"the result of {p.op.name}" if p.op else "a constant"
            raise ValueError(
                f"parameter {position} is {origin}, but only a leaf with requires_grad gets a "
                ".grad. Do any arithmetic first, as in Tensor(values * 0.01, requires_grad=True)."
            )
    return list(dict.fromkeys(listed))  # type: ignore[arg-type]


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
    """Parameters of one dtype that have had `t` updates each, with their optimizer's moments."""

    def __init__(self, params: Sequence[Tensor], t: int, moments: Sequence[Array]) -> None:
        super().__init__(params)
        self.t, self.dtype = t, params[0].dtype
        self.moments = np.concatenate(moments, axis=1, dtype=self.dtype)
        self._rows = tuple(self.moments)
        # The parts of the vector, for a rule that treats each element on its own.
        self.blocks = [slice(start, start + _BLOCK) for start in range(0, self.size, _BLOCK)]

    def step(self, g: Array, update: Callable[..., Array], parts: Sequence[slice]) -> None:
        w = self.read()
        if len(parts) == 1:
            g[:] = update(w, g, self.t + 1, *self._rows)
        else:  # each part of g is free for the new weights once it has been used
            for part in parts:
                g[part] = update(w[part], g[part], self.t + 1, *self.moments[:, part])
        self.write(g)
        self.t += 1
        flush(self.moments, self.t)


def flush(moments: Array, t: int) -> None:
    """A dead unit's moments decay into denormal numbers, which are slow to compute with."""
    if t % _FLUSH_EVERY == 0:
        moments[np.abs(moments) < np.finfo(moments.dtype).tiny * 2**20] = 0
