"""`np.einsum`. An operand's gradient is another einsum, in which it swaps with the output.

For `out = einsum("ij,jk->ik", a, b)`, the gradient of `a` is `einsum("ik,jk->ij", g, b)`.
"""

from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np

from ..gradients.sparse import scattered
from ..numpy_api.dispatch import implements
from ..op import Array, Op, Rule
from ..support.tracing import concrete
from .shapes import as_part

_LETTERS = ascii_uppercase + ascii_lowercase  # in the order in which NumPy numbers and sorts them


def _spelled_out(subscripts: str, operands: tuple[Array, ...]) -> tuple[list[str], str]:
    """A letter for each axis of each operand and of the output, where `...` or nothing stood."""
    left, arrow, output = subscripts.replace(" ", "").partition("->")
    if not arrow:
        output = "..." + "".join(letter for letter in _LETTERS if left.count(letter) == 1)
    spare = "".join(letter for letter in _LETTERS if letter not in subscripts)
    terms = left.split(",")
    hidden = [np.ndim(x) - len(term.replace("...", "")) for term, x in zip(terms, operands)]
    batch = spare[: max(hidden)]
    terms = [term.replace("...", batch[len(batch) - n :]) for term, n in zip(terms, hidden)]
    return terms, output.replace("...", batch)


def _rule_for(position: int) -> Rule:
    def rule(g: Array, out: Array, *operands: Array, subscripts: str, optimize: Any) -> Array:
        """einsum of g and the other operands"""
        terms, output = _spelled_out(subscripts, operands)
        others = list(operands)
        own, x = terms.pop(position), others.pop(position)
        lengths = dict(zip(own, x.shape))
        # An axis of length 1 was broadcast, so its gradient is a sum. One that no other term has
        # was summed, so its gradient is the same all along it.
        kept = "".join(k for k, n in lengths.items() if n != 1 and k in output + "".join(terms))
        swapped = f"{','.join([output, *terms])}->{kept}"
        gradient = np.einsum(swapped, g, *others, optimize=bool(optimize))
        gradient = np.expand_dims(gradient, [at for at, k in enumerate(lengths) if k not in kept])
        gradient = np.broadcast_to(gradient, tuple(lengths.values()))
        if len(lengths) == len(own):
            return gradient
        # A letter that stands twice read a diagonal, and the other elements get 0.
        diagonal: dict[str, Array] = dict(zip(lengths, np.indices(gradient.shape, sparse=True)))
        return scattered(gradient, indices=(tuple(diagonal[k] for k in own),), shape=x.shape)

    return rule


def _forward(*operands: Array, subscripts: str, optimize: Any) -> Array:
    return np.einsum(subscripts, *operands, optimize=optimize)


@implements(np.einsum)
def _einsum(*arguments: Any, optimize: Any = False) -> Any:
    if isinstance(arguments[0], str):
        subscripts, operands = arguments[0], arguments[1:]
    else:  # einsum(a, [0, 1], b, [1, 2], [0, 2]), where the last list may be left out
        operands, has_output = arguments[:-1:2], len(arguments) % 2
        subscripts = ",".join(map(_as_letters, arguments[1::2]))
        subscripts += f"->{_as_letters(arguments[-1])}" if has_output else ""
    op = Op("einsum", _forward, *map(_rule_for, range(len(operands))))
    result = op(*operands, subscripts=subscripts, optimize=optimize)
    x, *others = operands
    is_view = not others and np.may_share_memory(concrete(result.value), concrete(x.value))
    return as_part(result, x) if is_view else result


def _as_letters(axes: Any) -> str:
    if not all(axis is ... or 0 <= axis < len(_LETTERS) for axis in axes):
        raise ValueError(f"einsum's axes are numbered from 0 to {len(_LETTERS) - 1}, not {axes}")
    return "".join("..." if axis is ... else _LETTERS[axis] for axis in axes)
