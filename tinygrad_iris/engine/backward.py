"""The backward pass: the chain rule, applied to each node from the youngest to the oldest.

A value that was used twice moves the loss along two paths, and its gradient is the sum of their
shares. So a node must wait until every node that used it has had its turn. micrograd searches the
graph for such an order. Ours is the order of birth, backwards: a node is always born after its
parents, so the youngest node that is waiting has nobody left to hear from.
"""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from .node import Node
from .op import Array


def backpropagate(
    root: Node,
    seed: Array,
    watch: Callable[["Step"], None] | None = None,
    recall: Callable[[Node], Node] | None = None,
) -> Iterator[tuple[Node, Array]]:
    """Yield each node behind `root` with its gradient. `seed` is the gradient of `root` itself.

    On a first reading, take `watch` and `recall` to be None. `watch` is shown each use of a rule.
    `recall(node)` gives another node to run the rules from. For a second derivative, it gives one
    that holds Tensors in place of arrays, so that the rules record a graph of their own.
    """
    gradients = {root: seed}
    waiting = [(-root.born, root)]  # a heap pops its smallest entry, which is the youngest node
    while waiting:
        _, node = heappop(waiting)
        g = whole(gradients.pop(node))  # for most nodes, `whole` changes nothing
        yield node, g
        if not node.parents:  # a leaf
            continue

        recalled = recall(node) if recall else node
        for position, raw in recalled.shares(g).items():
            parent, share = recalled.parents[position], recalled.fitted(raw, position)
            if parent in gradients:  # a second path to this parent: paths add up
                gradients[parent] = gradients[parent] + share
            else:
                gradients[parent] = share
                heappush(waiting, (-parent.born, parent))
            if watch:
                watch(Step(node, position, g, raw, share, gradients[parent]))


def whole(gradient: Array) -> Array:
    """`gradient` as an array.

    For `x[3]`, the share of `x` would be nearly all zeros. So that rule returns a small object in
    its place. Such objects add up like arrays, and `assemble()` then makes the real one.
    """
    return gradient.assemble() if hasattr(gradient, "assemble") else gradient


class Step(NamedTuple):
    """What `watch` is shown: one use of one rule. `tg.explain` prints a table of these."""

    node: Node
    position: int  # which input the rule is for
    incoming: Array  # the gradient of the node
    raw: Array  # what the rule returned
    share: Array  # the same, fitted to the input
    total: Array  # the input's gradient so far, over all paths
