"""Finding the table in a file: its delimiter, its header, and the line where its rows begin."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import dropwhile, islice, pairwise, zip_longest
from typing import Any, NamedTuple

from .csv_cells import CsvError, folded, is_gap, is_numeric, number, tidy

SAMPLE_LINES = 200  # the layout and the type of each column are judged on this many
_DELIMITERS = "\t;|,"  # a tie goes to the first, since a comma may be a decimal mark
LABEL_WORDS = {"label", "class", "target", "species", "category", "outcome"}
_HEADER_CURE = "Pass header= with the header's line number, or header=False if there is none."


class Row(NamedTuple):
    line: int
    cells: list[str]


class Layout(NamedTuple):
    delimiter: str
    names: list[str]  # "column 1" and so on where the file gives none
    header: list[str]  # as the file has it; empty if it has none
    first_line: int
    sample: list[list[str]]  # the first cells of each column
    legend: list[str]  # the class names on TensorFlow's first line


def row_reader(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _sample_rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    """The rows that aren't blank, without their trailing separators."""
    rows, reader, line = [], row_reader(lines, delimiter), 1
    with suppress(csv.Error):  # with the wrong delimiter; with the right one, it comes up again
        for raw in reader:
            cells = [tidy(cell) for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    return rows


def _count_numbers(cells: Iterable[str]) -> int:
    return sum(number(cell) is not None for cell in cells)


def _columns(rows: Sequence[Row], width: int) -> list[list[str]]:
    columns = zip_longest(range(width), *(row.cells for row in rows), fillvalue="")
    return [list(map(str, column[1:])) for column in islice(columns, width)]


def find_layout(lines: Sequence[str], header: int | None) -> Layout:
    """Judge a file by its first lines. `header` is a line number, 0 if absent, None if unknown."""
    parsed = {d: _sample_rows(lines, d) for d in _DELIMITERS if d == "," or d in "".join(lines)}
    delimiter = max(parsed, key=lambda d: sum(_count_numbers(row.cells) for row in parsed[d]))
    rows = parsed[delimiter]
    body = [row for row in rows if _count_numbers(row.cells) and row.line > (header or 0)]
    if not body:
        raise CsvError(
            "it has no rows of numbers. Save it as CSV, with one row per example, plain numbers, "
            "and commas, semicolons or tabs between the cells."
        )
    legend = _tensorflow_classes(body) if header is None else []
    if legend:
        rows = body = [row for row in rows if row.line > body[0].line]
    widths = Counter(len(row.cells) for row in body)
    width = max(widths, key=lambda w: (widths[w], w))

    if header is None and not legend:
        header = _find_header(rows, body, width)
    titles = next((row.cells for row in rows if row.line == header), [])
    if header and not titles:
        raise CsvError(f"this line is blank, or not near the top. {_HEADER_CURE}", header)
    if header:
        rows = [row for row in rows if row.line > header]
    elif width > 1:
        rows = list(dropwhile(_is_title, rows))
    if titles:
        titles = [titles[0].removeprefix("# "), *titles[1:]]  # as np.savetxt writes it
        if len(titles) == width - 1 and counts_up([row.cells[0] for row in rows], at_least=2):
            titles = ["", *titles]  # R gives its row numbers no name
        elif lines[(header or 1) - 1].count(delimiter) >= width - 1:
            titles += [""] * (width - len(titles))  # the last columns have blank names
        width = len(titles)
    names = [title or f"column {i + 1}" for i, title in enumerate(titles or [""] * width)]
    return Layout(delimiter, names, titles, rows[0].line, _columns(rows, width), legend)


def _is_title(row: Row) -> bool:
    """One cell of words, and not a row of numbers that has the wrong delimiter."""
    words = re.split(r"[\s,;|]+", row.cells[0])
    return len(row.cells) == 1 and 2 * _count_numbers(words) <= len(words)


def _tensorflow_classes(body: Sequence[Row]) -> list[str]:
    """The class names, if the first row is like `120,4,setosa,versicolor,virginica`."""
    first, rest = body[0].cells, body[1:]
    names = first[2:]
    if len(names) < 2 or not rest or not first[0].isdecimal() or _count_numbers(names):
        return []
    last_column = [row.cells[-1] for row in rest]
    fits = first[1] == str(len(rest[0].cells) - 1) and is_numeric(last_column)
    return names if fits and not any(map(is_gap, names)) else []


def _find_header(rows: Sequence[Row], body: Sequence[Row], width: int) -> int:
    """The header's line number, or 0. A header has words where the rows below have numbers."""
    first = next(row for row in body if len(row.cells) >= width)
    below = _columns([row for row in body if row.line > first.line] or [first], width)
    numeric = [is_numeric(column) for column in below]

    def words_for_numbers(row: Row) -> int:
        cells = (cell for cell, wanted in zip(row.cells, numeric) if wanted)
        return sum(number(cell) is None and not is_gap(cell) for cell in cells)

    def shares_a_class(row: Row) -> bool:
        return any(c in column for c, column, n in zip(row.cells, below, numeric) if c and not n)

    above = [r for r in rows if r.line < first.line and r not in body and words_for_numbers(r)]
    above = [row for row in above if len(row.cells) >= min(width, 2)]
    above = [row for row in above if words_for_numbers(row) > 1 or not shares_a_class(row)]
    candidates = [row for row in above if len(row.cells) >= width] or above[-1:]
    if width == 1:
        candidates = candidates[-1:]
    if len(candidates) > 1:
        raise CsvError(
            f"this line and line {candidates[0].line} both look like the header. Delete one.",
            candidates[1].line,
        )
    if candidates and len(candidates[0].cells) >= width - 1:
        return candidates[0].line

    # The first row has numbers in it, but columns can be named 0, 1, 2 or 2019, 2020, 2021.
    if shares_a_class(first) or len(body) == 1:
        return 0
    if LABEL_WORDS & set(map(folded, first.cells)):
        return first.line
    if words_for_numbers(first) or _may_be_names(first.cells, below, numeric):
        problem = f"{first.cells} may be a header, or a row (whose words must then be corrected)"
        raise CsvError(f"{problem}. {_HEADER_CURE}", first.line)
    return 0


def _may_be_names(cells: Sequence[str], below: Sequence[list[str]], numeric: list[bool]) -> bool:
    """Whether a first row of numbers is too orderly, and too unlike the rest, to be trusted."""
    values = [value for cell in cells if (value := number(cell)) is not None]
    is_count = values[:3] == [0, 1, 2][: max(len(values), 2)]
    is_long = len(below[0]) >= 10
    if any(min(Counter(c).values()) > 1 for c, n in zip(below, numeric) if not n):  # a lone class
        in_order = sorted(set(values)) in (values, values[::-1])
        are_whole = all(value % 1 == 0 for value in values)
        return (is_count and len(below[0]) > 5) or (
            is_long and in_order and (are_whole or len(values) > 2)
        )
    has_fractions = any((number(cell) or 0) % 1 for column in below for cell in column)
    unlike_the_rest = has_fractions and all(cell.isdecimal() for cell in cells if cell)
    return (
        is_long
        and len(values) > 2
        and is_count
        and (unlike_the_rest or values == [*range(len(values))])
    )


def counts_up(cells: Sequence[str], at_least: int) -> bool:
    """Whether the cells run like row numbers: whole and rising, by 1 but for a few deleted rows."""
    values = [value for cell in cells if (value := number(cell)) is not None and value % 1 == 0]
    if len(values) < max(len(cells), at_least):
        return False
    steps = [after - before for before, after in pairwise(values)]
    return min(steps) == 1 and steps.count(1) >= 0.8 * len(steps)
