"""Backpropagation: the chain rule, applied to each node from the loss back to the leaves.

A value that was used twice moves the loss along two paths, and its gradient is the sum of their
contributions. So a node must wait until every node that used it has had its turn: that is a
*reverse topological order*. micrograd searches the graph for one. We need no search, since a node
is always made after its parents. Of the nodes that are waiting, the one with the highest sequence
number can have no contribution still to come.
"""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush

import numpy as np

from .gradients.graph import Step, broadcast_axes  # a Step is what `explain` prints a row of
from .gradients.sparse import add_gradients, to_dense
from .node import Node
from .op import Array


def backpropagate(
    root: Node,
    seed: Array,
    hook: Callable[[Step], None] | None = None,
    substitute: Callable[[Node], Node] | None = None,
) -> Iterator[tuple[Node, Array]]:
    """Yield each node behind `root` with its gradient. `seed` is the gradient of `root` itself.

    On a first reading, take the last two arguments to be None. `hook` is shown each use of a rule.
    `substitute` is for second derivatives, like PyTorch's `create_graph=True`. It swaps a node for
    a copy that holds Tensors in place of arrays, so that the rules record a graph of their own.
    """
    gradients = {root: seed}
    waiting = [(-root.sequence_number, root)]  # a heap pops its smallest entry, hence the minus
    while waiting:
        _, node = heappop(waiting)
        g = to_dense(gradients.pop(node))  # that of `x[i]` is kept sparse until now
        yield node, g
        if node.op is None:  # a leaf
            continue

        call = substitute(node) if substitute else node
        vjps = node.op.vjps(call.parents, g, call.out, call.args, call.options)
        for position, vjp in vjps.items():
            parent, contribution = call.parents[position], unbroadcast(vjp, call.args[position])
            if parent in gradients:  # a second path to this parent: paths add up
                gradients[parent] = add_gradients(gradients[parent], contribution)  # sparse or not
            else:
                gradients[parent] = contribution
                heappush(waiting, (-parent.sequence_number, parent))
            if hook:
                hook(Step(node, position, g, vjp, contribution, gradients[parent]))


def unbroadcast(g: Array, x: Array) -> Array:
    """Bring a gradient to the shape and the dtype of its input `x`.

    In `batch + bias`, NumPy *broadcasts*: it uses the same bias for every sample. The rule of `+`
    ignores that, and returns a gradient for each use. The bias gets their sum.
    """
    if g.shape != x.shape:
        g = np.add.reduce(g, broadcast_axes(x.shape, g.shape))  # np.sum, with less overhead
        if g.ndim != x.ndim:  # the sum also dropped the axes where x has length 1
            g = g.reshape(x.shape)
    return g if g.dtype == x.dtype else g.astype(x.dtype)
