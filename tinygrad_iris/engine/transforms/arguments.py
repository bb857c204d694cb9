"""Picking and checking the arguments of `grad` and the other transforms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .pytrees import arrays_in

Argnums = int | Sequence[int]


def positions_in(args: Sequence[Any], argnums: Argnums) -> list[int]:
    """`argnums` as a list of valid positions, counted from the start."""
    positions = argnums if isinstance(argnums, Sequence) else [argnums]
    if not positions or not all(-len(args) <= position < len(args) for position in positions):
        raise ValueError(f"argnums={argnums} must pick from the {len(args)} positional argument(s)")
    return [position % len(args) for position in positions]


def by_argnums(values: Any, positions: Sequence[int], argnums: Argnums) -> Any:
    """The values at these positions: a tuple if `argnums` is a sequence, and else just the one."""
    chosen = tuple(values[at] for at in positions)
    return chosen if isinstance(argnums, Sequence) else chosen[0]


def check_scalar(output: Any) -> None:
    if list(arrays_in(output)) != [()]:
        kind = type(output).__name__
        raise TypeError(f"a gradient needs a function that returns one number, not a {kind}")
    if np.size(output) != 1:
        raise ValueError(
            "a gradient needs a function that returns one number, not shape "
            f"{np.shape(output)}. Sum the result, or use tg.jacobian."
        )


def matching_arrays(tree: Any, model: Any, demand: str) -> list[Any]:
    """The arrays in `tree`, in the order of those in `model`, whose shapes they must have."""
    wanted, given = arrays_in(model), arrays_in(tree)
    shapes = [{path: np.shape(a) for path, a in arrays.items()} for arrays in (wanted, given)]
    if shapes[0] != shapes[1]:
        right, wrong = (shape.get((), shape) for shape in shapes)
        raise ValueError(f"{demand}, {right}, not {wrong}")
    return [given[path] for path in wanted]
