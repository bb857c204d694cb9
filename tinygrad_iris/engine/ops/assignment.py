"""Writes to a tracked result. `h[index] = value` makes a new array, and `h` moves on to that."""

from typing import Any

import numpy as np

from ..gradients.graph import topological_sort
from ..gradients.sparse import Index
from ..numpy_api.arrays import shaped_like
from ..numpy_api.dispatch import implements, value_of
from ..op import Array, Op
from ..support.tracing import primitive
from ..tensor import assign, wrap
from .indexing import kept_index
from .kernels import masked


@primitive
def assigned(x: Array, value: Array, index: Index) -> Array:
    out = np.array(x)
    out[index] = value
    return out


def _old_rule(g: Array, out: Array, x: Array, value: Array, index: Index) -> Array:
    """0 at the index, g elsewhere"""
    return setitem(g, 0, index=index)


def _value_rule(g: Array, out: Array, x: Array, value: Array, index: Index) -> Array:
    """g at the index"""
    picked = g[index]
    if any(np.ndim(part) and part.dtype != bool for part in index):
        # Of several writes to one element, only one stays. Numbering the writes shows which.
        writes = np.arange(picked.size).reshape(picked.shape)
        staying = assigned(np.zeros_like(x, dtype=int), writes, index=index)
        picked = masked(picked, staying[index] == writes)
    spare_axes = value.ndim - picked.ndim  # NumPy lets the value have more, of length 1
    return picked.reshape((1,) * spare_axes + picked.shape) if spare_axes > 0 else picked


setitem = Op("setitem", assigned, _old_rule, _value_rule)


@implements("setitem")
def _assign_to(tensor: Any, index: Any, value: Any) -> None:
    old = wrap(tensor.value, tensor.node)
    old.name = tensor.name
    new: Any = setitem(old, value, index=kept_index(index))
    # If the value was computed from the tensor, the graph would point back at it, in a cycle.
    for node in topological_sort(new.node, since=tensor.node.sequence_number):
        node.inputs = [old if given is tensor else given for given in node.inputs]
    new.node.retained_by, tensor.node.retained_by = tensor.node.retained_by, None
    tensor.node = new.node
    assign(tensor, new.value)


@implements("with_value")
def _with_value(tensor: Any, value: Any) -> Any:
    """What `h /= 2` gives under no_grad: the new value on the old node, as in PyTorch."""
    new = wrap(shaped_like(tensor, value_of(value), "the result of an in-place op"), tensor.node)
    new.name, new._origin = tensor.name, tensor._origin
    if tensor.node.retained_by:
        new.retain_grad()
    return new
