"""What the text in a cell means: a number, a gap, or the name of a class."""

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# These are gaps in any column. A class may well be called "none", "-" or "Na", but no number is.
_GAPS = {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "#DIV/0!", "#VALUE!"}
_GAPS_AMONG_NUMBERS = {gap.casefold() for gap in _GAPS} | {"none", "-", "."}
_SPELLINGS = str.maketrans({",": ".", "．": ".", "−": "-", "－": "-"})
_may_be_thousands = re.compile(r"\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*").fullmatch
_MOST_FRACTIONAL_CLASSES = 10
_MARKS_CURE = "Save the numbers with decimal points, and without thousands separators."


class CsvError(ValueError):
    """A fault in a file, with its place. `read_csv` adds the file's name."""

    def __init__(self, problem: str, line: int | None = None, column: str | None = None) -> None:
        place = (f", line {line}" if line else "") + (f", column {column!r}" if column else "")
        super().__init__(f"{place}: {problem}")


class Cell(NamedTuple):
    text: str
    line: int
    column: str


def number(cell: str) -> float | None:
    """The finite number in a cell, written with a decimal point or a decimal comma."""
    with suppress(ValueError):
        value = float(cell.translate(_SPELLINGS))
        if math.isfinite(value) and "_" not in cell:
            return value
    return None


def is_gap(cell: str) -> bool:
    return cell.strip().casefold() in _GAPS_AMONG_NUMBERS


def is_numeric(cells: Sequence[str]) -> bool:
    """Whether a column is one of numbers, though it may have gaps and slips."""
    filled = [cell for cell in cells if not is_gap(cell)]
    return 2 * sum(number(cell) is not None for cell in filled) >= len(filled)


def tidy(cell: str) -> str:
    """A name without the spaces around it, in one Unicode form."""
    return unicodedata.normalize("NFC", cell.strip())


def folded(name: str) -> str:
    """What is left of a name when case, width, spacing and a final full stop are ignored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())


class Numbers:
    """Reads columns of numbers, and keeps watch over the file's decimal mark."""

    def __init__(self, delimiter: str) -> None:
        self.first_with: dict[str, Cell] = {}
        self.comma_is_decimal = delimiter == ";"

    def read(self, cells: Sequence[str], lines: Sequence[int], column: str) -> NDArray[np.float64]:
        """The values, with NaN for a gap."""
        text = "".join(cells)  # one search of the whole column is quicker than one per cell
        for mark in ".,":
            if mark in text and mark not in self.first_with:
                marked = (Cell(c, n, column) for c, n in zip(cells, lines) if mark in c)
                if first := next((cell for cell in marked if not is_gap(cell.text)), None):
                    self.first_with[mark] = first
        point = self.first_with.get(".")
        if point and _may_be_thousands(point.text) and any(c.strip().isdecimal() for c in cells):
            _check_points(cells, lines, column)
        plain = cells
        if "," in text:
            sure = ("," in cell and not _may_be_thousands(cell) for cell in cells)
            self.comma_is_decimal = self.comma_is_decimal or any(sure)
            plain = [cell.replace(",", ".") for cell in cells]
        with suppress(ValueError):
            values = np.fromiter(map(float, plain), np.float64, len(cells))
            if np.isfinite(values).all() and "_" not in text:
                return values
        known = {cell: number(cell) for cell in set(cells)}
        for cell, line in zip(cells, lines):
            if known[cell] is None and not is_gap(cell):
                problem = f"{cell.strip()!r} is not a plain, finite number"
                raise CsvError(
                    f"{problem}. Correct it, or pick columns with features=.", line, column
                )
        return np.array([known[cell] for cell in cells], np.float64)

    def check_decimal_marks(self) -> None:
        point, comma = self.first_with.get("."), self.first_with.get(",")
        if comma and point:
            doubt = f"has a comma, but {point.text!r} on line {point.line} has a point"
        elif comma and not self.comma_is_decimal:
            doubt = "may have a decimal comma or a thousands separator"
        else:
            return
        raise CsvError(f"{comma.text!r} {doubt}. {_MARKS_CURE}", comma.line, comma.column)


def _check_points(cells: Sequence[str], lines: Sequence[int], column: str) -> None:
    """Beside a bare 950, a 3.750 would have lost its last 0 if the point were a decimal one."""
    pointed = [Cell(cell, line, column) for cell, line in zip(cells, lines) if "." in cell]
    if all(_may_be_thousands(cell.text) for cell in pointed):
        for text, line, _ in pointed:
            if text.rstrip().endswith("0"):
                problem = f"{text!r} may have a decimal point or a thousands separator"
                raise CsvError(f"{problem}. {_MARKS_CURE}", line, column)


class Labels:
    """Reads a column of class names. It numbers each spelling as it comes, and sorts them last."""

    def __init__(self, column: str) -> None:
        self.column = column
        self.codes: dict[str, float] = {}
        self.spellings: list[Cell] = []

    def read(self, cells: Sequence[str], lines: Sequence[int]) -> NDArray[np.float64]:
        """Each cell's code, with NaN for a gap."""
        if not self.codes.keys() >= set(cells):
            for cell, line in zip(cells, lines):
                if cell not in self.codes:
                    self.codes[cell] = math.nan if tidy(cell) in _GAPS else len(self.spellings)
                    self.spellings.append(Cell(tidy(cell), line, self.column))
        return np.fromiter(map(self.codes.__getitem__, cells), np.float64, len(cells))

    def classes(
        self, codes: NDArray[np.int64], legend: Sequence[str], known: Sequence[str] | None
    ) -> tuple[NDArray[np.int64], list[str]]:
        """The class number for each code, and the class names: the `known` ones, if given."""
        cells = {int(code): self.spellings[code] for code in np.flatnonzero(np.bincount(codes))}
        in_play = [cell.text for cell in cells.values()] if legend or not known else known
        numeric = all(number(name) is not None for name in in_play)
        if numeric:  # 1 and 1.0 are one class
            cells = {code: _as_number(cell, legend) for code, cell in cells.items()}
        _check_names(list(cells.values()))
        found = {cell.text for cell in cells.values()} | set(legend)
        names = list(known or sorted(found, key=float if numeric and not legend else str))
        if numeric and len(names) > _MOST_FRACTIONAL_CLASSES and "." in "".join(names):
            problem = f"its {len(names)} different values are measurements, not classes"
            raise CsvError(f"{problem}. Name the class column with label=.", column=self.column)

        numbers, by_name = (
            np.zeros(len(self.spellings), np.int64),
            {n: i for i, n in enumerate(names)},
        )
        for code, (name, line, column) in cells.items():
            if name not in by_name:
                problem = f"{name!r} is not one of the known classes, {names}"
                raise CsvError(f"{problem}. Correct it, or remove the row.", line, column)
            numbers[code] = by_name[name]
        return numbers[codes], names


def _as_number(cell: Cell, legend: Sequence[str]) -> Cell:
    value = number(cell.text)
    if value is None:
        return cell
    if legend and value not in range(len(legend)):
        problem = f"the first line names classes 0 to {len(legend) - 1}, but this is {cell.text}"
        raise CsvError(f"{problem}. Correct one of the two.", cell.line, cell.column)
    return cell._replace(text=legend[int(value)] if legend else repr(value + 0).removesuffix(".0"))


def _check_names(cells: Sequence[Cell]) -> None:
    first_of: dict[str, Cell] = {}
    for cell in cells:
        name, line, column = cell
        if re.search(r"[\x00-\x1f\x7f\u200b\ufeff]", name):
            raise CsvError(
                f"the class {name!r} holds a control character. Remove it.", line, column
            )
        twin = first_of.setdefault(folded(name), cell)
        if twin.text != name:
            raise CsvError(
                f"{name!r} and {twin.text!r} on line {twin.line} differ only in case or form. "
                "Spell a class one way, or give two classes names that differ more.",
                line,
                column,
            )
