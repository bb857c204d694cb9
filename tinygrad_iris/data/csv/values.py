"""Turning a column into numbers, or into the numbers of its classes or categories."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from .cells import GAP, Column, CsvError, folded, is_number, number, some, tidy

Mask = NDArray[np.bool_]
_MAY_BE_THOUSANDS = re.compile(r"\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*")
_MARKS_CURE = "Save the numbers with decimal points, and without thousands separators."


def check_numbers(columns: Sequence[Column], delimiter: str) -> None:
    for column in columns:
        for word in column.words:
            cure = "Correct it, or pick other columns with features=."
            raise column.error(f"{word.strip()!r} is not a plain, finite number. {cure}", word)
    _check_decimal_marks(columns, delimiter)


def _check_decimal_marks(columns: Sequence[Column], delimiter: str) -> None:
    """Refuse a file in which 1,200 or 1.200 could be either of two numbers."""
    points = {c: cell for c in columns if (cell := next(c.numbers_with("."), ""))}
    commas = {c: cell for c in columns if (cell := next(c.numbers_with(","), ""))}
    if points and commas:
        (first, point), (column, comma) = next(iter(points.items())), next(iter(commas.items()))
        doubt = f"has a comma, but {point!r} on line {first.line_of(point)} has a point"
        raise column.error(f"{comma!r} {doubt}. {_MARKS_CURE}", comma)
    mark, marked = (",", commas) if commas else (".", points)
    doubtful = [c for c in marked if all(map(_MAY_BE_THOUSANDS.fullmatch, c.numbers_with(mark)))]
    is_settled = len(doubtful) < len(marked)  # by a number such as 1,5
    for column in doubtful:
        has_bare = any(cell.strip(" +-").isdecimal() for cell in column.cells)
        # Beside a bare 950, a 3.750 would have lost its last 0 if the mark were a decimal one.
        padded = [c for c in column.numbers_with(mark) if has_bare and c.strip()[-1] == "0"]
        if padded or (not is_settled and (has_bare if delimiter == ";" else mark == ",")):
            cell = padded[0] if padded else marked[column]
            doubt = "may have a decimal mark or a thousands separator"
            raise column.error(f"{cell!r} {doubt}. {_MARKS_CURE}", cell)


def find_gaps(column: Column, holds_names: bool) -> Mask:
    gaps = {cell for cell in column.non_numbers if GAP.fullmatch(cell.strip())}
    if not holds_names or column.kind == "numbers":
        gaps = column.non_numbers.keys() - column.words
    if not gaps:
        return np.zeros(len(column.cells), bool)
    return np.array([cell in gaps for cell in column.cells])


def number_names(
    column: Column, keep: Mask, known: Sequence[str] | None, what: str
) -> tuple[NDArray[np.int64], list[str]]:
    """The number of the name in each row to `keep`, and the names: the `known` ones, if given."""
    cells = column.cells if keep.all() else list(compress(column.cells, keep))
    name_of = {cell: _name(column, cell) for cell in dict.fromkeys(cells)}
    _check_spellings(column, name_of)
    found = set(name_of.values())
    names = (
        known or column.legend or sorted(found, key=number if all(map(is_number, found)) else str)
    )
    numbers = {_meaning(name): i for i, name in enumerate(names)}
    for cell, name in name_of.items():
        if _meaning(name) not in numbers:
            problem = f"{name!r} is not one of the known {what}, {some(names)}"
            raise column.error(f"{problem}. Correct it, or remove the row.", cell)
    number_of = {cell: numbers[_meaning(name)] for cell, name in name_of.items()}
    return np.fromiter(map(number_of.get, cells), np.int64), list(names)


def _name(column: Column, cell: str) -> str:
    value, legend = number(cell), column.legend
    if legend and value not in range(len(legend)):
        problem = f"the first line names classes 0 to {len(legend) - 1}, but this is {cell!r}"
        raise column.error(f"{problem}. Correct one of the two.", cell)
    if legend:
        return legend[int(value)]
    keeps_spelling = column.words or cell.strip().isdecimal() or _MAY_BE_THOUSANDS.fullmatch(cell)
    # 1.0 is class 1, but 007 and 1,000 stay as they are.
    return str(int(value)) if value.is_integer() and not keeps_spelling else tidy(cell)


def _meaning(name: str) -> str | float:
    return number(name) if is_number(name) else tidy(name)


def _check_spellings(column: Column, name_of: dict[str, str]) -> None:
    first_of: dict[str | float, str] = {}
    for cell, name in name_of.items():
        if re.search(r"[\x00-\x1f\x7f\u200b\ufeff]", name):
            raise column.error(f"{name!r} holds a control character. Remove it.", cell)
        twin = first_of.setdefault(_meaning(folded(name)), cell)
        if name_of[twin] != name:
            pair = f"{name!r} and {name_of[twin]!r} on line {column.line_of(twin)}"
            cure = "Spell a name one way, or give two things names that differ more."
            raise column.error(f"{pair} differ only in case or form. {cure}", cell)


def join_one_hot(columns: Sequence[Column], keep: Mask) -> Column:
    """One column that holds, for each row, the name of the column with the 1."""
    flags, names = np.column_stack([c.values for c in columns]), [c.name for c in columns]
    lines, title = columns[0].lines, ", ".join(names)
    if (wrong := keep & (((flags != 0) & (flags != 1)).any(1) | ((flags == 1).sum(1) != 1))).any():
        problem = f"{some(flags[wrong][0].tolist())} is not one-hot"
        raise CsvError(
            f"{problem}. Put one 1 there, and 0 elsewhere.", lines[int(wrong.argmax())], title
        )
    return Column(columns[0].position, title, [names[i] for i in flags.argmax(axis=1)], lines)
