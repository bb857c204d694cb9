"""Deciding which of a table's columns hold the label, and which the features."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .csv_cells import CsvError, folded, is_gap, is_numeric, tidy
from .csv_layout import LABEL_WORDS, Layout, counts_up

Column = str | int
_ID_NAME = re.compile(
    r"(?i:#|(s[lr]?\.? ?)?no\.?|nr\.?|idx|index|row[ ._]?(names?|num(ber)?|no|id)?|unnamed: [\d.]+"
    r"|(.*[ ._-])?id|id[ ._-].*)|.*[a-z]I[dD]"
)
_WITH_A_UNIT = re.compile(r"\W{0,2}\d+([.,' \u00a0\u202f]\d+)*\s?\D{0,4}")  # 5 cm, $1,200, 12%
_ROWS_TO_TRUST_A_COUNT = 8  # in a shorter table, a real feature may run 1, 2, 3 by chance


class Choice(NamedTuple):
    labels: list[int]  # one column, several that are one-hot, or none
    features: list[int]
    notes: list[str]  # on what was left out unasked


def choose(
    layout: Layout, label: Column | Sequence[Column] | None, features: Sequence[Column] | None
) -> Choice:
    """The columns that the caller named, and the natural ones where the caller named none."""
    chosen = _positions(layout, features)
    unused = [i for i in range(len(layout.names)) if i not in chosen and not _is_blank(layout, i)]
    labels = _positions(layout, label) if label is not None else [_default_label(layout, unused)]
    notes = []
    if features is None:
        for i in (i for i in unused if i not in labels):
            if reason := _reason_to_leave_out(layout, i):
                notes.append(f"left out column {layout.names[i]!r}, which {reason}")
            else:
                chosen.append(i)
    if label is None and (likely := [i for i in chosen if folded(layout.names[i]) in LABEL_WORDS]):
        taken, passed = layout.names[labels[0]], layout.names[likely[0]]
        notes.append(f"took {taken!r} for the class. If it is {passed!r}, say so with label=")
    if not chosen:
        raise CsvError(f"no feature is left among {layout.names}. Pick them with features=.")
    used = [layout.names[i] for i in labels + chosen]
    if twice := next((name for name in used if used.count(name) > 1), None):
        raise CsvError(
            "this name is used twice. Give each column its own name, and pick it only once.",
            column=twice,
        )
    return Choice(labels, chosen, notes)


def choose_like(
    layout: Layout,
    label: Column | Sequence[Column] | None,
    feature_names: Sequence[str],
    label_names: Sequence[str],
) -> Choice:
    """The columns that match an earlier table's. Its label may be absent."""
    width, wanted = len(layout.names), len(feature_names)
    had_header = not all(re.fullmatch(r"column \d+", name) for name in feature_names)
    if not (layout.header and had_header):  # without names on both sides, only the order can tell
        if width == wanted and label is None:
            order = f"it has no header, so its columns are taken to be {list(feature_names)}"
            return Choice([], list(range(width)), [order] if had_header else [])
        if had_header or layout.header:
            choice = choose(layout, label, None)
            if len(choice.features) != wanted:
                problem = f"it has {len(choice.features)} features, where {wanted} are needed"
                raise CsvError(f"{problem}. Give it a header with the names {list(feature_names)}.")
            return choice
    if label is None:
        present = [name for name in label_names if _matches(layout, name)]
        filled = [i for i in _positions(layout, present) if any(layout.sample[i])]
        label = label_names if filled else []
    return choose(layout, label, feature_names)


def _matches(layout: Layout, name: str) -> list[int]:
    exact = [i for i, own in enumerate(layout.names) if own == tidy(name)]
    return exact or [i for i, own in enumerate(layout.names) if folded(own) == folded(name)]


def _positions(layout: Layout, columns: Column | Sequence[Column] | None) -> list[int]:
    if columns is None:
        return []
    names, positions = layout.names, []
    for column in (
        [columns] if isinstance(columns, str) or not hasattr(columns, "__iter__") else columns
    ):
        if isinstance(column, str):
            found = _matches(layout, column)
        else:
            found = [i for i in range(len(names)) if column in (i, i - len(names))]
        if len(found) != 1:
            raise CsvError(
                f"{'several columns are' if found else 'no column is'} {column!r}. "
                f"Pick from {names}, or by position from 0 to {len(names) - 1}."
            )
        positions += found
    return positions


def _default_label(layout: Layout, unused: Sequence[int]) -> int:
    candidates = [i for i in unused if any(layout.sample[i]) and not _is_id(layout, i)]
    text = [i for i in candidates if not is_numeric(layout.sample[i])]
    if len(text) > 1:
        names = [layout.names[i] for i in text]
        raise CsvError(f"the columns {names} all hold text. Name the class column with label=.")
    if not candidates:
        raise CsvError("no column is left to hold the class. Name one with label=.")
    return (text or candidates)[-1]


def _is_unnamed(layout: Layout, i: int) -> bool:
    return not (layout.header and layout.header[i])


def _is_blank(layout: Layout, i: int) -> bool:
    return _is_unnamed(layout, i) and not any(layout.sample[i])


def _is_id(layout: Layout, i: int) -> bool:
    cells = layout.sample[i]
    named_so = _ID_NAME.fullmatch(layout.names[i]) or (layout.header[:1] == [""] and i == 0)
    # "NO" is also a gas, and "index" a measurement, but an identifier has no fraction.
    if named_so and not any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", cell) for cell in cells):
        return True
    return counts_up(cells, _ROWS_TO_TRUST_A_COUNT)


def _reason_to_leave_out(layout: Layout, i: int) -> str | None:
    if _is_id(layout, i):
        return "numbers or names the rows, and so could give the class away"
    if not any(layout.sample[i]):
        return f"is empty in the first {len(layout.sample[i])} rows"
    filled = [cell for cell in layout.sample[i] if not is_gap(cell)]
    # Numbers with units are meant as a feature. Keeping them leads to an error that shows the cell.
    if is_numeric(filled) or 2 * sum(bool(_WITH_A_UNIT.fullmatch(c)) for c in filled) > len(filled):
        return None
    return "holds text"
