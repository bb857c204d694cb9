"""A dry run: calling a user's function for a tool, and leaving their tensors as they were."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from ..node import Node
from ..op import Array
from ..support.mode import using
from ..tensor import Tensor, assign


@contextmanager
def substituted(values: Mapping[Tensor, Array]) -> Iterator[None]:
    """Give tensors other values for one block, and then their own back, with their `.data`."""
    earlier = {tensor: (tensor._value, tensor._copy) for tensor in values}
    try:
        for tensor, value in values.items():
            assign(tensor, value)
        yield
    finally:
        for tensor, state in earlier.items():
            tensor._value, tensor._copy = state


@contextmanager
def dry_run(hook: Callable[[Node], None] | None = None) -> Iterator[Mapping[Tensor, Array]]:
    """Undo what the block does to the leaves and constants that it reads, such as a running mean.

    It yields those tensors, each with the value that it was first read at.
    """
    read: dict[Tensor, Array] = {}

    def note(node: Node) -> None:
        for given, value in zip(node.inputs, node.args):
            if isinstance(given, Tensor) and not given.op:
                read.setdefault(given, value)
        if hook:
            hook(node)

    try:
        with using(forward_hook=note):
            yield read
    finally:
        for tensor, value in read.items():
            if tensor.value is not value:
                assign(tensor, value)
