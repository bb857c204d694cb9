"""Copying and pickling tensors. A copy never shares a graph with its original."""

from typing import Any, NoReturn

from .dispatch import implements
from .mode import using
from .op import Op
from .tensor import Tensor


@implements("pickle")
def _recipe(tensor: Tensor) -> tuple[Any, ...]:
    """A leaf becomes a new leaf, and a result becomes a dead end."""
    if tensor.op:
        return _dead_end, (tensor.numpy(),)
    state = {"grad": tensor._grad and tensor._grad.total, "_frozen": tensor._frozen}
    return Tensor, (tensor.numpy(), tensor.requires_grad, tensor.name), (None, state)


def _dead_end(value: Any) -> Any:
    """It stays tracked, or a gradient through it would be lost without a word."""
    with using(recording=True):
        return Op("copy", lambda x: x, _refuse)(Tensor(value, requires_grad=True))


def _refuse(*_: object) -> NoReturn:
    raise RuntimeError(
        "this gradient runs through a deep copy or a pickle of a result, which left its graph "
        "behind. To keep the graph, use tensor.copy(). To give it up, use .detach() or .numpy()."
    )


def is_dead_end(value: object) -> bool:
    return isinstance(value, Tensor) and value.op is not None and value.op.rules == (_refuse,)
