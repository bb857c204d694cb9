"""Copying and pickling tensors. A copy never shares a graph with its original."""

from typing import Any, NoReturn

from ..op import Op
from ..support.mode import using
from .origin import Origin


def pickled(tensor: Any, kind: type) -> tuple[Any, ...]:
    """How to rebuild a tensor as a `kind`. A leaf becomes a new leaf, and a result a dead end."""
    if tensor.op:
        return _dead_end, (kind, tensor.numpy())
    state = {"grad": tensor._grad and tensor._grad.total}
    if tensor._origin is Origin.PARAMETER:  # even if it is frozen
        state["_origin"] = tensor._origin
    return kind, (tensor.numpy(), tensor.requires_grad, tensor.name), (None, state)


def _dead_end(kind: type, value: Any) -> Any:
    """It stays tracked, or a gradient through it would be lost without a word."""
    with using(recording=True):
        return Op("copy", lambda x: x, _refuse)(kind(value, requires_grad=True))


def _refuse(*_: object) -> NoReturn:
    raise RuntimeError(
        "this gradient runs through a deep copy or a pickle of a result, which left its graph "
        "behind. To keep the graph, use tensor.copy(). To give it up, use .detach() or .numpy()."
    )


def is_dead_end(tensor: Any) -> bool:
    return tensor.op is not None and tensor.op.rules == (_refuse,)
