"""What the text in a cell means (a number, a gap or a word), and so what a column holds."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

# These are gaps in any column. A class may well be called "none", "-" or "Na", but no number is.
GAP = re.compile(r"|\?|NA|N/A|n/a|NaN|nan|NULL|null|<NA>|\\N|#N/?[AV]|#[^\s#]+[!?]|###+|Err:\d+")
_GAP_AMONG_NUMBERS = re.compile(rf"{GAP.pattern}|none|[-–—.]+", re.IGNORECASE)
_TRUTH = {"false": 0.0, "true": 1.0}
_QUANTITY = re.compile(r"\W{0,2}\d+([.,'\s]\d{3})*([.,]\d+)?\s?\D{0,4}")  # 5 cm, $1,200, 12%
_FEW = 12
MOST_CATEGORIES = 1000


class CsvError(ValueError):
    """A fault in a file, with its place. `read_csv` adds the file's name."""

    def __init__(self, problem: str, line: int | None = None, column: str | None = None) -> None:
        place = (f", line {line}" if line else "") + (f", column {column!r}" if column else "")
        super().__init__(f"{place}: {problem}")


def number(cell: str) -> float:
    """The finite number in a cell, written with a decimal point or a decimal comma, or NaN."""
    try:
        value = float(
            cell.replace(",", ".").replace("．", ".").replace("−", "-").replace("－", "-")
        )
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in cell else math.nan


def is_number(cell: str) -> bool:
    return not math.isnan(number(cell))


def is_word(cell: str) -> bool:
    """Whether a cell has no place in a column of numbers."""
    cell = cell.strip()
    return not (is_number(cell) or _GAP_AMONG_NUMBERS.fullmatch(cell) or cell.lower() in _TRUTH)


def tidy(cell: str) -> str:
    """A name without the spaces around it, in one Unicode form."""
    return unicodedata.normalize("NFC", cell.strip())


def folded(name: str) -> str:
    """What is left of a name when case, width, spacing and a final full stop are ignored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())


def some(names: Sequence[object]) -> str:
    """A list, cut short enough for a message."""
    return str(list(names[:30])) + (f" and {len(names) - 30:,} more" if len(names) > 30 else "")


@dataclass(eq=False)
class Column:
    """A column's cells as the file has them, and the line that each is on."""

    position: int
    name: str  # "column 1" and so on where the file gives none
    cells: list[str]
    lines: Sequence[int]
    legend: Sequence[str] = ()  # names for its class numbers, from TensorFlow's first line

    def error(self, problem: str, cell: str | None = None) -> CsvError:
        return CsvError(problem, None if cell is None else self.line_of(cell), self.name)

    def line_of(self, cell: str) -> int:
        return self.lines[self.cells.index(cell)]

    @cached_property
    def text(self) -> str:
        """All the cells in one string, which is far quicker to search."""
        return "".join(self.cells)

    @cached_property
    def values(self) -> NDArray[np.float64]:
        """Each cell's number, or NaN."""
        cells = (cell.replace(",", ".") for cell in self.cells) if "," in self.text else self.cells
        with suppress(ValueError):  # most columns need no closer look
            values = np.fromiter(map(float, cells), np.float64)
            if np.isfinite(values).all() and "_" not in self.text:
                return values
        known = {cell: number(cell) for cell in set(self.cells)}
        if all(map(math.isnan, known.values())):  # True is 1, but not among other numbers
            known = {cell: _TRUTH.get(cell.strip().lower(), math.nan) for cell in known}
        return np.fromiter(map(known.get, self.cells), np.float64)

    @cached_property
    def non_numbers(self) -> Counter[str]:
        others = np.isnan(self.values)
        return Counter(compress(self.cells, others.tolist()) if others.any() else ())

    @cached_property
    def words(self) -> list[str]:
        """The different cells that are neither numbers nor gaps."""
        return [cell for cell in self.non_numbers if not _GAP_AMONG_NUMBERS.fullmatch(cell.strip())]

    @cached_property
    def kind(self) -> str:
        """What most filled cells hold: "numbers" or "text". With none, it is "empty"."""
        n_numbers = len(self.cells) - self.non_numbers.total()
        if n_numbers and n_numbers >= sum(self.non_numbers[word] for word in self.words):
            return "numbers"
        return "empty" if all(GAP.fullmatch(cell.strip()) for cell in self.non_numbers) else "text"

    @cached_property
    def n_different(self) -> int:
        return len(set(map(tidy, self.words))) + len(set(self.values[~np.isnan(self.values)]))

    def numbers_with(self, mark: str) -> Iterator[str]:
        cells = self.cells if mark in self.text else []
        return (cell for cell in cells if mark in cell and cell not in self.non_numbers)

    def has_fractions(self) -> bool:
        return bool((self.values > np.floor(self.values)).any())

    def has_few_values(self) -> bool:
        return self.n_different <= max(_FEW, len(self.cells) / 2)

    def has_many_words(self) -> bool:
        """True of codes such as 113803 and "PC 17599", and not of numbers with a few slips."""
        words = [word for word in self.words if not _QUANTITY.fullmatch(word.strip())]
        tenth = len(self.cells) / 10
        are_common = sum(self.non_numbers[word] for word in words) >= tenth
        return are_common and len(words) >= max(4, min(tenth, _FEW))

    def has_categories(self) -> bool:
        """Whether it is text with a few values, which recur."""
        n_filled = sum(self.non_numbers[word] for word in self.words)
        are_few = self.n_different <= min(max(_FEW, n_filled / 2), n_filled - 1, MOST_CATEGORIES)
        return are_few and not self.is_meant_as_numbers()

    def is_meant_as_numbers(self) -> bool:
        """True of "5 cm" too, which must get an error and not pass for a category as "1st" does."""
        quantities = [word for word in self.words if _QUANTITY.fullmatch(word.strip())]
        units = {re.sub(r"[\d\W]", "", word) for word in quantities}
        has_units = 2 * len(quantities) > len(self.words)
        return self.kind == "numbers" or (has_units and (len(units) == 1 or len(quantities) > _FEW))
