"""Taking a data frame's columns by their names."""

from typing import Any

from ...engine.op import Array


def columns_of(frame: Any) -> list[str] | None:
    """A data frame's column names; None for anything else."""
    return [*map(str, frame.columns)] if hasattr(frame, "columns") else None


def names_among(given: Any, known: list[str] | None) -> list[str] | None:
    """The names in a data frame or one of its rows, if a `known` one stands in another's place."""
    names = columns_of(given) or ([*map(str, given.keys())] if hasattr(given, "keys") else [])
    if not known or len(names) != len(known):
        return None
    return names if {a for a, b in zip(names, known) if a != b} & {*known} else None


def by_name(array: Array, names: list[str] | None, wanted: list[str] | None, role: str) -> Array:
    """`array`, whose columns have these `names`, with them in the `wanted` order."""
    if names is None or wanted is None or names == wanted:
        return array
    if sorted(names) != sorted(set(wanted)):
        raise ValueError(
            f"{role} has the columns {names}, but the model was trained on {wanted}. Pass those, "
            f"or {role}.to_numpy() to go by their order."
        )
    positions = {column: position for position, column in enumerate(names)}
    return array[..., [positions[column] for column in wanted]]
