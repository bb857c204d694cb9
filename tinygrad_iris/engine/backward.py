"""The backward pass: the chain rule, applied to each node from the newest to the oldest.

A node is always younger than its inputs. So by the time it is the youngest one waiting, every
node that used it has had its turn, and its gradient is complete. That is a topological order,
with no sorting pass and no recursion.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from heapq import heappop, heappush
from typing import Any, NamedTuple

from .arrays import Array, Shape
from .mode import current_mode
from .node import Node
from .patches import Patches, as_patches, assembled
from .shortcuts import sum_over


class Step(NamedTuple):
    """One use of one rule, as the tools in introspect/ see it."""

    node: Any
    position: int  # which input the rule is for
    incoming: Array  # the gradient of the node
    raw: Array  # what the rule returned
    share: Array  # the same, with broadcasting undone
    total: Array  # the input's gradient so far, over all paths


def backpropagate(
    root: Node,
    seed: Array,
    since: int = 0,
    recall: Callable[[Any], tuple[Array, Sequence[Array]]] | None = None,
) -> dict[Node, Array]:
    """Return the gradient of each leaf, and of each retained node, that `root` depends on.

    Nodes born before `since` count as constants. The rules see the recorded arrays, unless
    `recall` dresses a node's output and inputs as something else: see transforms.py.
    """
    watch = current_mode().after_rule
    gradients = {root: seed}
    waiting: list[tuple[int, Any]] = [(-root._born, root)] if root.op else []
    while waiting:
        node = heappop(waiting)[1]
        g = gradients[node] if node._retains else gradients.pop(node)
        if type(g) is Patches:  # asking first spares most nodes a call
            g = assembled(g)
        rules, options = node.op.rules, node._options
        out, args = recall(node) if recall else (node._out, node._args)
        seen = (g, out, *args)  # every rule of a node gets the same, so it is packed once
        if options:
            rules = [rule and partial(rule, **options) for rule in rules]
        shares = rules[0](*seen) if node.op.variadic else None

        position = -1  # enumerate() would add a tenth to the time of a scalar op
        for parent in node._inputs:
            position += 1
            if not (isinstance(parent, Node) and parent._tracked and parent._born >= since):
                continue
            raw = shares[position] if shares else rules[position](*seen)
            share, arg = raw, args[position]
            if share.shape != arg.shape:
                share = _unbroadcast(share, node, position)
            if share.dtype is not arg.dtype:
                share = share.astype(arg.dtype)

            earlier = gradients.get(parent)
            if earlier is None:
                gradients[parent] = share
                if parent.op:
                    heappush(waiting, (-parent._born, parent))
            elif type(share) is Patches:  # a second path, through indexing: the sum stays sparse
                gradients[parent] = as_patches(earlier) + share
            else:  # a second path to the same node
                gradients[parent] = earlier + share
            if watch:
                watch(Step(node, position, g, raw, share, gradients[parent]))
    return {node: assembled(g) if type(g) is Patches else g for node, g in gradients.items()}


def _unbroadcast(share: Array, node: Any, position: int) -> Array:
    """Broadcasting used an input many times over, so its gradient is the sum over those uses."""
    shape = node._args[position].shape
    axes = broadcast_axes(shape, share.shape, node._out.shape)
    if axes is None:
        raise ValueError(
            f"the rule of {node.op.name} for input {position} returned shape {share.shape}. "
            f"It must return the input's shape {shape}, or that shape as broadcast to the output's "
            f"{node._out.shape}."
        )
    total = sum_over(share, axes[0] if len(axes) == 1 else axes)
    return total if total.shape == shape else total.reshape(shape)


@lru_cache(maxsize=1024)
def broadcast_axes(shape: Shape, stretched: Shape, out_shape: Shape) -> Shape | None:
    """The axes along which `shape` grew into `stretched`, or None if broadcasting can't do that."""
    if len(stretched) < len(shape):
        return None
    axes = []
    for axis in range(-len(stretched), 0):
        if -axis <= len(shape) and shape[axis] == stretched[axis]:
            continue
        could_grow = -axis > len(shape) or shape[axis] == 1
        # Without this look at the output, the sum would hide a rule of the wrong shape.
        as_in_output = -axis <= len(out_shape) and out_shape[axis] == stretched[axis]
        if not (could_grow and as_in_output):
            return None
        axes.append(len(stretched) + axis)
    return tuple(axes)


def ancestry(root: Node) -> list[Any]:
    """Every tracked node that `root` depends on, itself included, from the oldest to the newest."""
    found, unvisited = {root}, [root]
    while unvisited:
        for parent in unvisited.pop()._inputs:
            if isinstance(parent, Node) and parent._tracked and parent not in found:
                found.add(parent)
                unvisited.append(parent)
    return sorted(found, key=lambda node: node._born)
