"""A node of the *computation graph*: the record of one call, `out = op(*args, **options)`.

Each node points to its *parents*, the nodes that its inputs came from. The graph ends in *leaves*:
nodes with no op, which stand for the parameters. An input whose gradient nobody wants, such as a
batch of data, is a *constant*. It has no node, and so is nobody's parent. (PyTorch calls it a
leaf too.)

Nothing points forwards, so Python frees a graph as soon as its last result is dropped.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from .op import Array, Op, Options

counter = count()  # 0, 1, 2, ...: each new node takes the next number


@dataclass(eq=False, repr=False, slots=True, weakref_slot=True)  # eq=False lets it be a dict's key
class Node:
    """What the backward pass needs to know of one call. `Node()` is a leaf."""

    op: Op | None = None
    args: Sequence[Array] = ()  # the values of the inputs when the op ran
    options: Options = field(default_factory=dict)
    out: Array = None
    parents: Mapping[int, "Node"] = field(default_factory=dict)  # by the input's position
    inputs: Sequence[Any] = ()  # the Tensors or numbers that `args` came from, for display only
    sequence_number: int = field(default_factory=counter.__next__)
    # Most gradients are dropped after use. If a tensor keeps this node's in its `.grad`, as a
    # parameter does, this is a weak reference to that tensor.
    retained_by: Callable[[], Any] | None = None
