"""Turning a table's lines into numbers, a block at a time.

NumPy's reader takes a block that holds nothing unusual. Any other block is read cell by cell,
which is slower, but knows every form and can say where a fault is.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .csv_cells import CsvError, Labels, Numbers
from .csv_columns import Choice
from .csv_layout import Layout, row_reader

Block = NDArray[np.float64]
_LINES_AT_ONCE = 1024
_TRUTH = {"true": "1", "false": "0"}  # pandas writes one-hot columns this way


class Rows:
    """Reads the features and then the label's code or one-hot columns, with NaN for a gap."""

    def __init__(self, layout: Layout, choice: Choice) -> None:
        self.layout, self.choice, self.numbers = layout, choice, Numbers(layout.delimiter)
        self.labels = Labels(layout.names[choice.labels[0]]) if len(choice.labels) == 1 else None

    def blocks(self, text: Iterable[str]) -> Iterator[tuple[Sequence[int], Block]]:
        """Each block's line numbers and values."""
        line = self.layout.first_line
        rest = islice(text, line - 1, None)
        while texts := list(islice(rest, _LINES_AT_ONCE)):
            if (block := self._read_plain(texts)) is not None:
                yield range(line, line + len(texts)), block
                line += len(texts)
            else:
                rows, line = _split(texts, rest, line, self.layout)
                if rows:
                    yield list(rows), self._read_cells(list(zip(*rows.values())), list(rows))
        self.numbers.check_decimal_marks()

    def _read_plain(self, texts: list[str]) -> Block | None:
        """The block, if it has only whole rows of plain numbers and of classes seen before."""
        has_new_mark = "." not in self.numbers.first_with and "." in "".join(texts)
        if has_new_mark or texts[-1].count('"') % 2 or not texts[0].strip():
            return None
        used = self.choice.features + self.choice.labels
        converters: dict[Any, Any] = dict.fromkeys({*range(len(self.layout.names))} - {*used}, len)
        if self.labels:
            converters[used[-1]] = self.labels.codes.__getitem__
        form: dict[str, Any] = {"delimiter": self.layout.delimiter, "quotechar": '"'}
        try:
            block = np.loadtxt(texts, converters=converters, comments=None, ndmin=2, **form)
        except ValueError:
            return None
        is_whole = block.shape == (len(texts), len(self.layout.names))
        return block[:, used] if is_whole and np.isfinite(block).all() else None

    def _read_cells(self, cells: Sequence[Sequence[str]], lines: Sequence[int]) -> Block:
        names = self.layout.names
        columns = [self.numbers.read(cells[i], lines, names[i]) for i in self.choice.features]
        for i in self.choice.labels:
            if self.labels:
                columns.append(self.labels.read(cells[i], lines))
            else:
                flags = [_TRUTH.get(cell.strip().lower(), cell) for cell in cells[i]]
                columns.append(self.numbers.read(flags, lines, names[i]))
        return np.column_stack(columns)


def _split(
    texts: list[str], rest: Iterator[str], first: int, layout: Layout
) -> tuple[dict[int, list[str]], int]:
    """The rows by line number, and the next line's number. A quoted cell may run on into `rest`."""
    reader, width = row_reader(chain(texts, rest), layout.delimiter), len(layout.names)
    rows, line = {}, first
    try:
        for row in reader:
            following = first + reader.line_num
            ordinary = len(row) == width and following == line + 1 and row[0].strip()
            if ordinary or _keeps(row, line, layout):
                rows[line] = row
            line = following
            if reader.line_num >= len(texts):
                break
    except csv.Error as error:
        raise CsvError(f"{error}. Is a closing quote missing?", line) from None
    return rows, line


def _keeps(row: list[str], line: int, layout: Layout) -> bool:
    """Whether an unusual row holds data. A blank one doesn't, and a broken one is an error."""
    width = len(layout.names)
    if not "".join(row).strip():
        return False
    for name, cell in zip(layout.names, row):
        later_lines = cell.splitlines()[1:]
        if any(text.count(layout.delimiter) >= width - 1 for text in later_lines):
            raise CsvError("a quote opens here and swallows the rows below. Close it.", line, name)
    if len(row) < width or "".join(row[width:]).strip():
        raise CsvError(
            f"this row has {len(row)} cell(s), but the table has {width} columns. Give each row "
            f"one cell per column, and put quotes around any cell that holds {layout.delimiter!r}.",
            line,
            layout.names[min(len(row), width - 1)],
        )
    return True
