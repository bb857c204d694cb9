"""Looking at a computation graph, and at a backward pass through it."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from ..node import Node
from ..numpy_api.arrays import as_floats
from ..numpy_api.dispatch import is_tensor
from ..op import Array


class Step(NamedTuple):
    """One use of one rule in a backward pass."""

    node: Node
    position: int  # which input the rule is for
    upstream: Array  # the gradient of the node
    vjp: Array  # what the rule returned
    contribution: Array  # the same, unbroadcast to the input's shape
    total: Array  # the input's gradient so far, over all paths


def topological_sort(root: Node, since: int = 0) -> list[Node]:
    """`root` and all that it depends on, each node after its parents.

    The search doesn't go behind a node whose sequence number is under `since`.
    """
    found, unvisited = {root}, [root]
    while unvisited:
        node = unvisited.pop()
        for parent in node.parents.values() if node.sequence_number >= since else ():
            if parent not in found:
                found.add(parent)
                unvisited.append(parent)
    return sorted(found, key=lambda node: node.sequence_number)


def leaves_behind(root: Node) -> dict[Node, Any]:
    """The leaves that `root` depends on, each with its tensor, or with None if that is freed."""
    nodes = topological_sort(root)
    return {node: node.retained_by() for node in nodes if node.retained_by and not node.op}


def inputs_of(node: Node, wrap: Callable[..., Any]) -> tuple[Any, ...]:
    """A node's inputs as tensors. One that was assigned to since is given as it was then."""
    inputs = []
    for position, (given, arg) in enumerate(zip(node.inputs, node.args)):
        parent = node.parents.get(position)
        if parent and parent.op and given.node is not parent:
            given = wrap(arg, parent)
        inputs.append(given if is_tensor(given) else wrap(as_floats(arg)))
    return tuple(inputs)


@lru_cache  # a network asks the same few questions at every step
def broadcast_axes(shape: tuple[int, ...], stretched: tuple[int, ...]) -> tuple[int, ...]:
    """The axes along which broadcasting repeated an array of `shape`, to make it `stretched`.

    >>> broadcast_axes((4, 1), (5, 4, 3))
    (0, 2)
    """
    padded = (None,) * (len(stretched) - len(shape)) + shape  # NumPy adds missing axes in front
    return tuple([axis for axis, length in enumerate(padded) if length != stretched[axis]])
