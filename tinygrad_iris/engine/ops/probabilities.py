"""The output of a softmax or a sigmoid, which remembers its logits.

A probability can round to 0 or 1 where its logit is still exact, so a loss goes back to the logits.
And a loss that takes a softmax itself must know when it is handed one. It asks `source_of`.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import same
from ..op import Array, Op, Options
from ..stand_in import is_stand_in, peek
from ..tensor import Tensor, is_weight, wrap
from ..trees import flattened, map_nested
from .elementwise import astype, identity
from .indexing import index, take
from .moves import REARRANGING
from .shapes import broadcast_to, concatenate, reshape, stack, transpose

_COPYING = {identity, astype}
_MOVING = {reshape, transpose, broadcast_to, index, take, concatenate, stack, *REARRANGING}


class Source(NamedTuple):
    activation: str  # "softmax" or "sigmoid"
    logits: Tensor | None  # None if a loss may not use them in the probabilities' place
    n_classes: int = 0  # how many elements each softmax ran over
    places: Array = None  # where each element stood, counted softmax by softmax; None if unmoved


class Probabilities(Tensor):
    """It passes its `Source` on to each result that only moves or copies its elements."""

    __slots__ = ("_source", "_made")
    _source: Source
    _made: Array  # the value that the source is true of

    def _apply(self, op: Op, inputs: Sequence[Any], options: Options) -> Tensor:
        result = super()._apply(op, inputs, options)
        if op in _COPYING or op in _MOVING:
            sources = [*map(_recorded_source, inputs)]
            kind = self._source.activation, self._source.n_classes
            if {s and (s.activation, s.n_classes) for s in sources} == {kind}:
                return _noted(result, _moved(op, inputs, sources, options))
        elif _is_unchanged(peek(result.value), peek(self._made), inputs):
            return _noted(result, self._source._replace(logits=None))
        return result

    def __reduce__(self) -> Any:
        source = _recorded_source(self)
        if source is None or is_weight(self):
            return super().__reduce__()
        return _noted, (wrap(self.value, self.node), source._replace(logits=None))

    def detach(self) -> Tensor:
        """The same value as a constant, which is still known for probabilities."""
        detached, source = super().detach(), _recorded_source(self)
        logits = source and source.logits
        logits = None if logits is None else logits.detach()
        return _noted(detached, source._replace(logits=logits)) if source else detached


def remembering_logits(op: Op, x: Tensor, **options: Any) -> Tensor:
    """`op(x)`, for softmax or sigmoid."""
    result = op(x, **options)
    logits = wrap(x.value, x.node if result.node else None)  # as x is now, whatever becomes of it
    logits.name, source = x.name, Source(op.name, logits)
    axis = options.get("axis")
    if axis is not None and x.ndim and np.ndim(axis) == 0:
        source = source._replace(n_classes=x.shape[axis])
        if axis % x.ndim != x.ndim - 1:
            in_order = _in_order(np.moveaxis(peek(x.value), axis, -1).shape)
            source = source._replace(places=np.moveaxis(in_order, -1, axis))
    return _noted(result, source) if source.n_classes or not options else result


def source_of(scores: Tensor) -> Source | None:
    """Where `scores` came from, if they are sigmoids, or each of their rows is a whole softmax."""
    source: Source | None = _recorded_source(scores)
    if source is None or source.n_classes <= 1 or source.places is None:
        return source
    if scores.shape[-1:] != (source.n_classes,):
        return None
    rows, classes = np.divmod(np.sort(source.places), source.n_classes)
    is_whole = (rows == rows[..., :1]) & (classes == np.arange(source.n_classes))
    return source if is_whole.all() else None


def _recorded_source(tensor: object) -> Any:
    if not (isinstance(tensor, Probabilities) and same(tensor.value, tensor._made)):
        return None
    wants_gradient = tensor.node and tensor.node.keeper  # going to the logits would pass it by
    return tensor._source._replace(logits=None) if wants_gradient else tensor._source


def _moved(op: Op, inputs: Sequence[Any], sources: Sequence[Source], options: Options) -> Source:
    """Do to the logits, and to the numbers of the elements, what `op` did to the probabilities."""
    source, logits = sources[0], [source.logits for source in sources]
    has_logits = all(each is not None for each in logits)
    source = source._replace(logits=op(*logits, **options) if has_logits else None)
    if op in _COPYING or not source.n_classes:
        return source
    if any(map(is_stand_in, flattened(options))):  # another index might mix the rows up
        source = source._replace(logits=None)
    numbers = [
        _in_order(given.shape) if each.places is None else each.places
        for given, each in zip(inputs, sources)
    ]
    return source._replace(places=op(*numbers, **map_nested(peek, options)))


def _in_order(shape: tuple[int, ...]) -> Array:
    return np.arange(math.prod(shape)).reshape(shape)


def _is_unchanged(result: Array, made: Array, inputs: Sequence[Any]) -> bool:
    """As after `p * 1`. A second tensor doesn't count: it may be a weight that only starts at 1."""
    if result.shape != made.shape or not result.size or result.flat[0] != made.flat[0]:
        return False
    return sum(isinstance(given, Tensor) for given in inputs) == 1 and np.array_equal(result, made)


def _noted(tensor: Tensor, source: Source) -> Tensor:
    noted = Probabilities.__new__(Probabilities)
    noted._start(tensor.value, tensor.node)
    noted._source, noted._made = source, tensor.value
    noted.name, noted._origin = tensor.name, tensor._origin
    return noted
