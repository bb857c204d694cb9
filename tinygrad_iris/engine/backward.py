"""The backward pass: the chain rule, applied to each node from the youngest to the oldest.

A value that was used twice moves the loss along two paths, and its gradient is the sum of their
shares. So a node must wait until every node that used it has had its turn. micrograd sorts the
graph to find such an order. We need no sort: a node is always born after its parents, so the
youngest node that is waiting has nobody left to hear from.
"""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from .node import Node
from .op import Array


class Step(NamedTuple):
    """One use of one rule, for the tools that watch a pass, such as `explain`."""

    node: Node
    position: int  # which input the rule is for
    incoming: Array  # the gradient of the node
    raw: Array  # what the rule returned
    share: Array  # the same, fitted to the input
    total: Array  # the input's gradient so far, over all paths


def backpropagate(
    root: Node,
    seed: Array,
    watch: Callable[[Step], None] | None = None,
    recall: Callable[[Node], Node] | None = None,
) -> Iterator[tuple[Node, Array]]:
    """Yield each node behind `root` with its gradient. `seed` is the gradient of `root` itself.

    On a first reading, take `watch` and `recall` to be None. `watch` is shown each step. `recall`
    swaps a node's record for another just before its rules run. That is how `grad` gets second
    derivatives: it hands the rules Tensors in place of arrays, so that they record a graph too.
    """
    gradients = {root: seed}
    waiting = [(-root.born, root)]  # a heap pops its smallest entry, which is the youngest node
    while waiting:
        _, node = heappop(waiting)
        g = whole(gradients.pop(node))
        yield node, g
        if not node.parents:
            continue

        record = recall(node) if recall else node
        for position, raw in record.shares(g):
            parent, share = record.parents[position], record.fitted(raw, position)
            if parent in gradients:  # a second path to this parent: paths add up
                gradients[parent] = gradients[parent] + share
            else:
                gradients[parent] = share
                heappush(waiting, (-parent.born, parent))
            if watch:
                watch(Step(node, position, g, raw, share, gradients[parent]))


def whole(gradient: Array) -> Array:
    """`gradient` as an array.

    A rule may return any object that has a shape and a dtype and can be added up, if its
    `assemble()` makes the array. The share of `x[3]` does, as it would be nearly all zeros.
    """
    return gradient.assemble() if hasattr(gradient, "assemble") else gradient
