"""Finding the table among a file's rows: its header, and the columns below it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, dropwhile, islice, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .cells import Column, CsvError, folded, is_number, is_word, number, some, tidy
from .rows import COMMENT, SAMPLE_ROWS, Row, find_delimiter, split_line, split_rows

MOST_COLUMNS = 100_000
LABEL_WORDS = {"label", "class", "target", "species", "category", "outcome"}
ROWS_TO_TRUST = 7  # in a shorter table, a pattern may be chance
_HEADER_CURE = "Pass header= with the header's line number, or header=False if there is none."
_NO_ROWS = "it has no rows of numbers. Save it as CSV, with a line for each example."


class Table(NamedTuple):
    columns: list[Column]
    header: list[str]  # as the file has it; empty if it has none
    delimiter: str


def find_table(
    lines: list[str], header: int | None, wanted: Sequence[str], reads_text: bool
) -> Table:
    """`header` is a line number, 0 if absent or None if unknown. `wanted` are names in it.

    `reads_text` is whether the caller picks the features, so that text may be among them.
    """
    if header:
        lines = [text if line >= header else "" for line, text in enumerate(lines, 1)]
    delimiter = find_delimiter(lines)
    rest = split_rows(lines, delimiter)
    top = list(islice(rest, SAMPLE_ROWS))
    if not top:
        raise CsvError(_NO_ROWS)
    sample = [(line, _trimmed(cells)) for line, cells in top]
    body = [cells for _, cells in sample if any(map(is_number, cells))]
    widths = Counter(map(len, body or [cells for _, cells in sample]))
    width = max(widths, key=lambda width: (widths[width], width))

    legend = _tensorflow_classes(sample) if header is None else []
    if legend:
        header, top, width = 0, top[1:], len(sample[1][1])
    elif header is None:  # a title's words outnumber the columns only if spaces divide them
        rows = [row for row in sample if delimiter != " " or len(row[1]) <= width]
        header = _find_header(rows, width, wanted, reads_text)
    if header:
        cells = dict(top).get(header) or _commented_names(lines[header - 1], delimiter)
        if not cells:
            raise CsvError(f"this line is blank. {_HEADER_CURE}", header)
        top = [(line, cells) for line, cells in top if line > header]
        names = _names(cells, top, width)
    else:
        top = list(dropwhile(lambda row: width > 1 and _is_title(row, sample), top))
        names = _commented_names(lines[top[0][0] - 2], delimiter) if top[0][0] > 1 else []
        names = names if len(names) == width and not any(map(is_number, names)) else []

    columns = _columns(chain(top, rest), names or [""] * width, delimiter)
    columns[-1].legend = legend
    in_use = [c for c in columns if c.text.strip() or (names and names[c.position])]
    return Table(in_use, names, delimiter)


def _columns(rows: Iterable[Row], header: Sequence[str], delimiter: str) -> list[Column]:
    width, all_cells, lines = len(header), [], []
    if width > MOST_COLUMNS:
        raise CsvError(f"it has over {MOST_COLUMNS:,} columns, the limit. Keep fewer in the file.")
    names = [name or f"column {i + 1}" for i, name in enumerate(header)]
    for line, cells in rows:
        if len(cells) == width or len(_trimmed(cells)) <= width < len(cells):
            del cells[width:]
            all_cells += cells
            lines.append(line)
        elif not cells[0].startswith("#") or any(map(is_number, cells)):  # else a #comment
            problem = f"this row has {len(cells)} cell(s), but the table has {width} columns"
            cure = f"Give each row one cell per column, and quote any that holds {delimiter!r}."
            raise CsvError(f"{problem}. {cure}", line, names[min(len(cells), width - 1)])
    if not lines:
        raise CsvError(_NO_ROWS)
    return [Column(i, name, all_cells[i::width], lines) for i, name in enumerate(names)]


def _find_header(rows: Sequence[Row], width: int, wanted: Sequence[str], reads_text: bool) -> int:
    """The header's line number, or 0. A header has words where the rows below have numbers."""
    full = [(line, cells) for line, cells in rows if len(cells) == width]
    below = _columns(full[1:] or full, [""] * width, ",")

    def n_words(cells: list[str]) -> int:
        return sum(is_word(cell) for cell, c in zip(cells, below) if c.kind == "numbers")

    def n_classes(cells: list[str]) -> int:
        return sum(cell in c.cells for cell, c in zip(cells, below) if cell and c.kind == "text")

    above = takewhile(lambda row: len(row[1]) != width or not any(map(is_number, row[1])), rows)
    headings = {
        line: len(cells)
        for line, cells in above
        if n_words(cells) > n_classes(cells) and not any(map(is_number, cells))
    }
    if len(wide := [line for line, n in headings.items() if n >= width]) > 1:
        problem = f"this line and line {wide[0]} both look like the header"
        raise CsvError(f"{problem}. Delete one, or name the lower with header=.", wide[1])
    if found := wide or [line for line, n in headings.items() if n == width - 1 > 1]:
        return found[-1]

    # No row is plainly a header, but columns can be named 0, 1, 2, and a table can be all text.
    line, first = full[0]
    names = set(map(folded, first))
    if wanted and names.issuperset(map(folded, wanted)):
        return line
    if not any(column.kind == "numbers" for column in below):
        if len(full) > 2 and n_classes(first) == width > 1:  # each of its cells recurs below
            return 0
        if len(full) > 2 and width > 1 and not reads_text:  # only an error will use these names
            return line
        raise CsvError(f"{_NO_ROWS} Or is it a table of text? {_HEADER_CURE}")
    if n_classes(first) or len(full) == 1:
        return 0
    if names & LABEL_WORDS:
        return line
    if n_words(first) or (len(full) > ROWS_TO_TRUST and _may_be_names(first, below)):
        problem = f"{some(first)} may be a header, or a row (whose words must then be corrected)"
        raise CsvError(f"{problem}. {_HEADER_CURE}", line)
    return 0


def _may_be_names(cells: Sequence[str], below: Sequence[Column]) -> bool:
    """Whether a row counts 0, 1, 2, or has the only word of its kind in a column of classes."""
    numbers = [number(cell) for cell in cells if is_number(cell)]
    return counts_up(numbers[: max(3, len(numbers) - 1)], at_least=3) or any(
        cell and column.kind == "text" and min(column.non_numbers.values()) > 1
        for cell, column in zip(cells, below)
    )


def _names(cells: list[str], rows: Sequence[Row], width: int) -> list[str]:
    """A name for each column, which may be blank."""
    names = _trimmed(cells)
    if len(cells) == width - 1 and counts_up([number(row[0]) for _, row in rows], at_least=2):
        return ["", *names]  # R gives its row numbers no name
    return names + [""] * (width - len(names)) if len(cells) >= width else names


def _commented_names(text: str, delimiter: str) -> list[str]:
    """The names in a comment, which is where np.savetxt writes its header."""
    return _trimmed(split_line(text.lstrip("#"), delimiter)) if COMMENT.match(text) else []


def _tensorflow_classes(rows: Sequence[Row]) -> list[str]:
    """The class names, if the first row is like `120,4,setosa,versicolor,virginica`."""
    first, second = rows[0][1], rows[1][1] if len(rows) > 1 else []
    names = first[2:]
    has_sizes = first[0].isdecimal() and first[1:2] == [str(len(second) - 1)]
    has_names = len(names) > 1 and all(map(is_word, names))
    return names if has_sizes and has_names and not is_word(second[-1]) else []


def _is_title(row: Row, sample: Sequence[Row]) -> bool:
    """One cell of words: not a class whose numbers are missing, nor a row with other delimiters."""
    first, *others = _trimmed(row[1])
    pattern = [is_number(word) for word in re.split(r"[\s,;|]+", first)]
    is_row = 2 * sum(pattern) > len(pattern) or pattern == [*map(is_number, sample[-1][1])]
    return not (others or is_row or any(cells[0] == first for _, cells in sample if cells[1:]))


def _trimmed(cells: Sequence[str]) -> list[str]:
    """The cells tidied, without trailing separators."""
    cells = [tidy(cell) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def counts_up(numbers: ArrayLike, at_least: int) -> bool:
    """Whether they run like row numbers: whole and rising, by 1 but for a few deleted rows."""
    values = np.asarray(numbers)
    before, after = values[:-1], values[1:]
    is_rising = len(values) >= at_least and (after > before).all() and not (values % 1).any()
    return bool(is_rising and np.mean(after == before + 1) >= 0.8)
