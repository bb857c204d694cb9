"""The output of a softmax or a sigmoid, which remembers its logits.

A probability can round to 0 or 1 where its logit is still exact, so a loss goes back to the logits.
And a loss that takes a softmax itself must know when it is handed one. It asks `source_of`.

A softmax's logits are kept as its logarithms. Like a sigmoid's logits, those match the
probabilities element by element, so whatever moves the one can be applied to the other.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..numpy_api.arrays import same
from ..op import Array, Op, Options
from ..support.mode import using
from ..support.tracing import concrete
from ..tensor import Tensor, is_parameter, wrap
from ..writes.copies import pickled
from .elementwise import astype, clip, identity
from .indexing import index, take
from .moves import REARRANGING
from .shapes import broadcast_to, concatenate, reshape, stack, transpose

_MOVING = {identity, astype, reshape, transpose, broadcast_to, index, take, concatenate, stack}
_MOVING |= {*REARRANGING}


class Source(NamedTuple):
    activation: str  # "softmax" or "sigmoid"
    n_classes: int  # how many elements each softmax ran over; 0 for a sigmoid
    logits: Callable[[], Tensor] | None  # None if a loss may not use them


class Probabilities(Tensor):
    """It passes its `Source` on to each result that only moves, copies or clips its elements."""

    __slots__ = ("_source", "_made", "_made_by")
    _source: Source
    _made: Array  # the value that the source is true of
    _made_by: object  # and its node

    def _record(self, op: Op, inputs: Sequence[Any], options: Options) -> Tensor:
        result = super()._record(op, inputs, options)
        if op in _MOVING:
            sources: list[Any] = [*map(source_of, inputs)]
            if {source and source[:2] for source in sources} != {self._source[:2]}:
                return result
            if not all(source.logits for source in sources):
                return _noted(result, self._source._replace(logits=None))
            moved = op(*(source.logits() for source in sources), **options)
            return _noted(result, self._source._replace(logits=lambda: moved))
        is_clipped = op is clip and inputs[0] is self and source_of(self)
        if is_clipped or _is_unchanged(concrete(result.value), concrete(self._made), inputs):
            return _noted(result, self._source._replace(logits=None))
        return result

    def __reduce__(self) -> Any:
        source = source_of(self)
        if source is None or is_parameter(self):
            return pickled(self, Tensor)
        return _noted, (wrap(self.value, self.node), source._replace(logits=None))

    def detach(self) -> Tensor:
        """The same value as a constant, which is still known for probabilities."""
        detached, source = super().detach(), source_of(self)
        if source and source.logits:
            logits = source.logits().detach()
            source = source._replace(logits=lambda: logits)
        return _noted(detached, source) if source else detached


def remembering_logits(op: Op, x: Tensor, log_op: Op | None = None, **options: Any) -> Tensor:
    """`op(x)`, for a sigmoid; or for a softmax, whose logarithms `log_op` gives."""
    result = op(x, **options)
    given = wrap(x.value, x.node if result.node else None)  # as x is now, whatever becomes of it
    given.name = x.name

    @cache  # most softmaxes never meet a loss, so they needn't pay for this
    def logits() -> Tensor:
        with using(recording=True):
            return log_op(given, **options) if log_op else given

    n_classes = 0
    if log_op:
        if options["axis"] is None or np.ndim(options["axis"]) or not x.ndim:
            return result  # it has no one axis of classes
        n_classes = x.shape[options["axis"]]
    return _noted(result, Source(op.name, n_classes, logits))


def source_of(tensor: object) -> Source | None:
    """The softmax or the sigmoid whose probabilities `tensor` holds, if any."""
    if not (isinstance(tensor, Probabilities) and same(tensor.value, tensor._made)):
        return None
    # Going to the logits would skip a `.grad` that is wanted, or an assignment.
    skips = tensor.node is not tensor._made_by or (tensor.node and tensor.node.retained_by)
    return tensor._source._replace(logits=None) if skips else tensor._source


def _is_unchanged(result: Array, made: Array, inputs: Sequence[Any]) -> bool:
    """As after `p * 1`. A second tensor doesn't count: it may be a parameter that starts at 1."""
    if result.shape != made.shape or not result.size or result.flat[0] != made.flat[0]:
        return False
    return sum(isinstance(given, Tensor) for given in inputs) == 1 and np.array_equal(result, made)


def _noted(tensor: Tensor, source: Source) -> Tensor:
    noted = Probabilities.__new__(Probabilities)
    noted._start(tensor.value, tensor.node)
    noted._source, noted._made, noted._made_by = source, tensor.value, tensor.node
    noted.name, noted._origin = tensor.name, tensor._origin
    return noted
