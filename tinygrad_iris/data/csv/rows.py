"""Cutting a file into rows of cells."""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from .cells import CsvError, is_number

Row = tuple[int, list[str]]  # the line that it starts on, and its cells
SAMPLE_ROWS = 200  # the delimiter and the header are judged on this many
MOST_BYTES, LONGEST_LINE = 200_000_000, 2_000_000
COMMENT = re.compile(r"#+( |$)")
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"BZh9", b"\xfd7zXZ")


def read_lines(path: str | os.PathLike[str], encoding: str) -> list[str]:
    if os.path.getsize(path) > MOST_BYTES:
        raise CsvError(f"it is over the limit of {MOST_BYTES:,} bytes. Read it in smaller parts.")
    with open(path, encoding=encoding) as file:
        if file.buffer.peek().startswith(_ARCHIVES):  # type: ignore[attr-defined]
            raise CsvError("it is not text. Save a spreadsheet as CSV, or unpack an archive.")
        try:
            lines = [file.readline().removeprefix("\ufeff"), *file]
        except UnicodeError:
            raise CsvError(
                f"it is not {encoding} text. Save it as CSV in UTF-8, or give its encoding=, "
                "such as 'cp1252', 'shift_jis' or 'utf-16'."
            ) from None
    if len(longest := max(lines, key=len)) > LONGEST_LINE:
        problem = f"this line is over the limit of {LONGEST_LINE:,} characters"
        raise CsvError(f"{problem}. Put each row on its own line.", lines.index(longest) + 1)
    return lines


def find_delimiter(lines: Sequence[str]) -> str:
    """The one that sets the most numbers apart. " " stands for any run of spaces and tabs."""
    filled = (text.strip()[:1000] for text in lines if text.strip() and text[0] != "#")
    sample = [
        re.sub(r'"([^"]*)"', lambda quoted: "0" if is_number(quoted[1]) else "text", text)
        for text in islice(filled, SAMPLE_ROWS)
    ] or lines[:SAMPLE_ROWS]

    def merit(delimiter: str) -> tuple[int, bool]:
        n_numbers = sum(is_number(cell) for text in sample for cell in split_line(text, delimiter))
        return n_numbers, 2 * sum(delimiter in text for text in sample) > len(sample)

    best = max("\t;|,", key=merit)  # a tie goes to the first, since a comma may be a decimal mark
    rows = sample[len(sample) // 2 :]  # the first lines may be titles
    n_uncut = sum(best not in text or any(map(_is_lined_up, text.split(best))) for text in rows)
    return " " if 2 * n_uncut > len(rows) and merit(" ")[0] > merit(best)[0] else best


def _is_lined_up(cell: str) -> bool:
    """Whether a cell looks like several, as "1.5 2" and "a   3" do, and "class 1" doesn't."""
    return "  " in cell.strip() or (len(cell.split()) > 1 and all(map(is_number, cell.split())))


def split_line(text: str, delimiter: str) -> list[str]:
    """A line's cells, if quotes meant nothing."""
    return text.replace('"', "").split(None if delimiter == " " else delimiter)


def split_rows(lines: Sequence[str], delimiter: str) -> Iterator[Row]:
    """Each row that is neither blank nor a comment."""
    start = 1
    padded_quotes = re.compile(rf'((?:^|[{delimiter}]) *(?:"[^"]*")+) *')

    def prepared() -> Iterator[str]:
        for line, text in enumerate(lines, 1):
            if "#" in text and line == start and COMMENT.match(text):  # and not in a quoted cell
                yield ""
            elif delimiter == " ":
                yield text.replace("\t", " ").replace("\u00a0", " ").strip() + "\n"
            elif '" ' not in text:
                yield text
            elif line == start and delimiter not in text and text.count('"') % 2 == 0:
                yield text.replace('"', "")  # a title such as: "Iris" by Anderson
            else:  # the strict reader allows no space after a closing quote
                yield padded_quotes.sub(r"\1", text)

    reader = csv.reader(prepared(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if (end := reader.line_num) > start:
                _refuse_swallowed_rows(lines[start - 1 : end], len(cells), delimiter)
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield start, cells
            start = end + 1
    except csv.Error as error:
        sound_quotes = rf'(?<![^{delimiter}\s])("[^"]*")+(?= *[{delimiter}\n]|$)'
        unquoted = re.sub(sound_quotes, "text", lines[start - 1])
        position = len(split_line(unquoted.partition('"')[0] + "text", delimiter))
        cure = 'Put a quote at each end of a quoted cell, and write one inside it as "".'
        raise CsvError(f"{error}. {cure}", start, f"column {position}") from None


def _refuse_swallowed_rows(lines: Sequence[str], width: int, delimiter: str) -> None:
    """Two stray quotes make one cell of all between them. A real note doesn't look like rows."""
    patterns = [tuple(map(is_number, split_line(text, delimiter))) for text in lines]
    rows = [pattern for pattern in patterns if len(pattern) >= width and any(pattern)]
    if len(set(rows)) < len(rows):
        raise csv.Error("a quote swallows the rows below")
