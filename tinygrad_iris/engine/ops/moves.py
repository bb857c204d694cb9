"""NumPy's many ways to move, repeat and drop elements, nearly all with the same rule.

To learn where such a function puts each element, number the elements and run it on the numbers.
"""

import inspect
from typing import Any

import numpy as np

from ..gradients.sparse import scattered
from ..numpy_api.dispatch import NoRule, implements
from ..op import Array, Op
from ..support.calls import map_nested
from ..tensor import Tensor
from .elementwise import constant
from .shapes import as_part


def _moving(function: Any) -> Op:
    def rule(g: Array, out: Array, x: Array, args: tuple[Any, ...], **options: Any) -> Array:
        """g, back where each element came from"""
        options.pop("constant_values", None)  # what is filled in gets the spare number, 0
        sources = function(np.arange(1, x.size + 1).reshape(x.shape), *args, **options)
        gradients = scattered(g.ravel(), indices=((np.ravel(sources),),), shape=(x.size + 1,))
        return gradients[1:].reshape(x.shape)

    op = Op(function.__name__, lambda x, args, **options: function(x, *args, **options), rule)

    @implements(function)
    def move(x: Any = None, /, *args: Any, **options: Any) -> Any:
        if x is None:  # it was passed by name, and the functions have several names for it
            x = options.pop(next(iter(inspect.signature(function).parameters)))
        role = f"only the first argument of np.{op.name} is moved, and another"
        moved = op(x, **map_nested(lambda given: constant(given, role), {"args": args, **options}))
        return as_part(moved, x) if function in _VIEWS else moved

    return op


_VIEWS = np.flip, np.flipud, np.fliplr, np.rot90, np.diagonal
REARRANGING = [*map(_moving, (*_VIEWS, np.roll, np.repeat, np.tile, np.delete))]
diag, tril, triu, pad = map(_moving, (np.diag, np.tril, np.triu, np.pad))  # these add zeros too


@implements(np.pad)
def _pad(array: Tensor, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    moves = mode in ("constant", "edge", "wrap", "reflect", "symmetric")
    if not moves or options.get("reflect_type") == "odd":
        raise NoRule(
            f"np.pad with mode={mode!r} and {options} computes new values, and has no derivative "
            "rule. Compute them yourself, and join them on with np.concatenate."
        )
    kept = {"args": (pad_width, mode), **options}
    return pad(array, **map_nested(lambda given: constant(given, "np.pad's filling"), kept))


def _sort_rule(g: Array, out: Array, x: Array, axis: int) -> Array:
    """g, back in the order of x"""
    ranks = np.argsort(np.argsort(x, axis, kind="stable"), axis)
    return np.take_along_axis(g, ranks, axis)


sort = Op("sort", np.sort, _sort_rule)  # here the values decide the move, so numbers won't do


@implements(np.sort)
def _sort(a: Tensor, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    return sort(np.ravel(a), axis=0) if axis is None else sort(a, axis=axis)
