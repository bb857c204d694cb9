"""Refusing a spreadsheet's last rows of totals or means, which would pass for examples."""

import re
from collections.abc import Callable, Container, Sequence
from typing import Any

import numpy as np

from .cells import Column, CsvError, folded, tidy
from .columns import is_id
from .layout import ROWS_TO_TRUST, Table

_LAST_ROWS = 10
_SUMMARY_WORD = re.compile(
    r"(?i)((grand |sub)?totals?|sum|means?|averages?|avg|median|std|st\.? ?dev|standard deviation"
    r"|variance|count|minimum|maximum) ?:?"
)
# Each with the points of `_evidence` that rule out a match by chance.
_STATISTICS: list[tuple[str, Callable[[Any], Any], int]] = [
    ("total", np.sum, 2),
    ("mean", np.mean, 3),
    ("count", len, 3),
    ("median", np.median, 4),
    ("minimum", np.min, 4),
    ("maximum", np.max, 4),
    ("standard deviation", np.std, 4),
    ("standard deviation", lambda values: np.std(values, ddof=1), 4),
    ("variance", np.var, 4),
    ("variance", lambda values: np.var(values, ddof=1), 4),
]


def refuse_summaries(table: Table, known_names: Container[str]) -> None:
    """`known_names` are an earlier table's classes and categories, which may include "average"."""
    lines = table.columns[0].lines
    measured = [c for c in table.columns if c.kind == "numbers" and not is_id(table, c)]
    named = [column for column in table.columns if column.words]
    for row in range(max(2, len(lines) - _LAST_ROWS), len(lines)):
        lone = [c for c in named if all(c.non_numbers[cell] == 1 for cell in c.cells[row:])]
        words = [word for c in lone if (word := tidy(c.cells[row])) not in known_names]
        found = [word for word in words if _SUMMARY_WORD.fullmatch(word)]
        filled = [column for column in measured if not np.isnan(column.values[row])]
        statistics = _STATISTICS if lone else _STATISTICS[:2]  # nobody leaves the others unnamed
        for name, statistic, needed in statistics if filled and row >= ROWS_TO_TRUST else []:
            matches = all(_equals(column, row, statistic) for column in filled)
            if matches and _evidence(filled, lone, row) >= needed:
                found.insert(0, name)
        if found:
            problem = f"this row holds the {found[0]} of the rows above"
            raise CsvError(f"{problem}. Delete it or, if it is an example, move it up.", lines[row])


def _equals(column: Column, row: int, statistic: Callable[[Any], Any]) -> bool:
    """Whether a cell is the statistic of the cells above it, rounded to the digits that it has."""
    value, above = column.values[row], column.values[:row]
    above = above[~np.isnan(above)]
    decimals = len(np.format_float_positional(value).partition(".")[2])
    tolerance = 0.005 if statistic is np.sum else 1e-9  # a total adds up each row's rounding
    with np.errstate(all="ignore"):
        slack = 0.51 * 10.0**-decimals + tolerance * abs(value)
        return len(above) > 1 and bool(abs(statistic(above) - value) <= slack)


def _evidence(matching: Sequence[Column], lone: Sequence[Column], row: int) -> float:
    """A point for each matching number that is rare in its column, and two for an odd name."""
    if any(folded(column.cells[row]) in ("min", "max") for column in lone):
        return np.inf
    has_odd_name = any(c.kind == "numbers" or 2 * c.n_different <= len(c.cells) for c in lone)
    times = [column.cells.count(column.cells[row]) for column in matching]
    is_new = has_odd_name or 1 in times  # else the row only repeats what is above it
    return 2 * has_odd_name + sum(n <= 2 + row / 10 for n in times) if is_new else 0
