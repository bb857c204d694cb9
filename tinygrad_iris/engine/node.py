"""A node: the record of one step, `out = op(*args, **options)`.

Each node points to its *parents*, the nodes that its inputs came from. Together they make a graph,
which ends in *leaves*: nodes with no op, which stand for the weights. An input whose gradient
nobody wants, such as a batch of data, is a *constant*. It has no node, and so is nobody's parent.

Nothing points forwards, so Python frees a graph as soon as its last result is dropped.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np

from .op import Array, Op, Options

clock = count()  # 0, 1, 2, ...: each node takes the next number


@dataclass(eq=False, repr=False, slots=True, weakref_slot=True)  # eq=False lets it be a dict's key
class Node:
    """What the backward pass needs to know of one step. `Node()` is a leaf."""

    op: Op | None = None
    args: Sequence[Array] = ()  # the values of the inputs when the op ran
    options: Options = field(default_factory=dict)
    out: Array = None
    parents: Mapping[int, "Node"] = field(default_factory=dict)  # by the input's position
    inputs: Sequence[Any] = ()  # the Tensors or numbers that `args` came from; only to look at
    born: int = field(default_factory=clock.__next__)
    # Most gradients are dropped after use. If a tensor wants to keep this node's, as a weight does,
    # this is a weak reference to it: calling it gives the tensor, or None if that has been freed.
    keeper: Callable[[], Any] | None = None

    def shares(self, g: Array) -> dict[int, Array]:
        """Given the gradient of `out`, each parent's share of it, by position."""
        assert self.op is not None
        return self.op.shares(self.parents, g, self.out, self.args, self.options)

    def fitted(self, share: Array, position: int) -> Array:
        """A share, brought to the shape and dtype of its input.

        In `rows + bias`, NumPy *broadcasts*: it uses the same bias for every row. The rule of `+`
        ignores that, and returns a share for each use. The bias gets their sum.
        """
        arg = self.args[position]
        if share.shape != arg.shape:
            share = np.add.reduce(share, broadcast_axes(arg.shape, share.shape))
        if share.shape != arg.shape:  # the sum also dropped the input's own axes of length 1
            share = share.reshape(arg.shape)
        return share if share.dtype == arg.dtype else share.astype(arg.dtype)


@lru_cache  # a network asks the same few questions at every step
def broadcast_axes(shape: tuple[int, ...], stretched: tuple[int, ...]) -> tuple[int, ...]:
    """The axes along which broadcasting repeated an array of `shape`, to make it `stretched`.

    >>> broadcast_axes((4, 1), (5, 4, 3))
    (0, 2)
    """
    padded = (None,) * (len(stretched) - len(shape)) + shape  # NumPy adds missing axes in front
    return tuple([axis for axis, length in enumerate(padded) if length != stretched[axis]])


def ancestry(root: Node, since: int = 0) -> list[Node]:
    """`root` and all that it depends on, oldest first. The backward pass has no need of this.

    It is for tools that list a graph. They may stop at the nodes that were born before `since`.
    """
    found, unvisited = {root}, [root]
    while unvisited:
        node = unvisited.pop()
        for parent in node.parents.values() if node.born >= since else ():
            if parent not in found:
                found.add(parent)
                unvisited.append(parent)
    return sorted(found, key=lambda node: node.born)
