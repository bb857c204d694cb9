"""`read_csv`: a table as people save it, read with certainty or not at all.

It cuts the file into rows, finds the header, chooses the columns, and converts them.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..dataset import Dataset, describe
from .cells import MOST_CATEGORIES, Column, CsvError
from .columns import Choice, Key, choose, choose_like, source_names
from .layout import find_table
from .rows import read_lines
from .summaries import refuse_summaries
from .values import Mask, check_numbers, find_gaps, join_one_hot, number_names

MOST_NUMBERS = 200_000_000
_MOST_FRACTIONAL_CLASSES = 10


def read_csv(
    path: str | os.PathLike[str],
    label: Key | Sequence[Key] | None = None,
    features: Sequence[Key] | None = None,
    drop_missing: bool = False,
    *,
    target: Key | Sequence[Key] | None = None,
    like: Dataset | Mapping[str, Any] | None = None,
    header: int | None = None,
    encoding: str = "utf-8-sig",
) -> Dataset:
    """Read a table with a class, or values, for each row. A warning names anything left out.

    Give columns by name or position. `label` holds the classes, or is a list of one-hot columns.
    By default it is the one text or last column that looks like classes. `target` instead holds
    values to predict: `y` is a vector for one column, and a matrix for a list. `features` are by
    default the other columns of numbers; a text column among them becomes one-hot columns.
    `like` is an earlier Dataset, or what `tg.load` returned: this file then gets the same features
    and class numbers, and needs no label or target. `header` is the header's line number, or False,
    for a file where that can't be told.
    """
    described = describe(like) if isinstance(like, Dataset) else like or {}
    earlier = {key: value for key, value in described.items() if value}
    if like is not None and (features is not None or "feature_names" not in earlier):
        raise ValueError("like= must hold the feature names, and so it replaces features=")
    if label is not None and target is not None:
        raise ValueError("pass label= for classes or target= for values to predict, but not both")
    if header is not None and header is not False and header < 1:
        raise ValueError("lines count from 1, so write header=1, or header=False if there is none")
    if target is not None:
        earlier.pop("class_names", None)
        earlier["y_is_matrix"] = _is_list(target)
    had_values = "label_names" in earlier and "class_names" not in earlier
    has_values = target is not None or (had_values and label is None)
    labels, features = _listed(label if target is None else target), _listed(features)
    keys = [*(labels or []), *(features or source_names(earlier))]
    known_names = {*earlier.get("class_names", [])}.union(*earlier.get("categories", {}).values())

    try:
        wanted = [key for key in keys if isinstance(key, str)]
        table = find_table(read_lines(path, encoding), header, wanted, bool(features or like))
        refuse_summaries(table, known_names)
        choice = choose_like(table, labels, earlier) if like else choose(table, labels, features)
        dataset = _convert(choice, has_values, earlier, drop_missing, table.delimiter)
    except CsvError as error:
        raise ValueError(f"{path}{error}") from None
    for note in choice.notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return dataset


def _is_list(keys: object) -> bool:
    return isinstance(keys, Iterable) and not isinstance(keys, str)


def _listed(keys: Any) -> list[Key] | None:
    return None if keys is None else list(keys) if _is_list(keys) else [keys]


def _convert(
    choice: Choice, has_values: bool, earlier: Mapping[str, Any], drop: bool, delimiter: str
) -> Dataset:
    """Check the chosen columns, and build `x` and `y` from the rows that are complete."""
    labels, features, notes = choice
    known = earlier.get("categories", {})
    if "feature_names" in earlier:  # its columns keep their kinds, whatever this file holds
        text = {column for column in features if column.name in known}
    else:
        text = {c for c in features if c.kind == "text" and not c.is_meant_as_numbers()}
    named = text.union(labels if len(labels) == 1 and not has_values else [])
    check_numbers([column for column in features + labels if column not in named], delimiter)
    keep = _complete_rows(features + labels, named, drop)
    if not keep.all():
        notes.append(f"dropped {np.sum(~keep)} row(s) with a missing value")

    x, feature_names, categories = _features(features, text, keep, known)
    y, class_names = None, earlier.get("class_names", [])
    if labels and has_values:
        y = np.column_stack([column.values[keep] for column in labels])
        y = y if earlier.get("y_is_matrix") or len(labels) > 1 else y[:, 0]
    elif labels:
        y, class_names = _classes(labels, keep, class_names)
    return Dataset(x, y, feature_names, class_names, [c.name for c in labels], categories)


def _complete_rows(columns: Sequence[Column], named: set[Column], drop: bool) -> Mask:
    gaps = np.array([find_gaps(column, column in named) for column in columns])
    keep: Mask = np.logical_not(gaps.any(axis=0))
    if not (drop or keep.all()):
        row = keep.argmin()
        column = columns[int(gaps[:, row].argmax())]
        raise column.error(
            "the value is missing. Fill it in, pick other columns with features=, or leave such "
            "rows out with drop_missing=True.",
            column.cells[row],
        )
    if not keep.any():
        emptiest = columns[int(gaps.sum(axis=1).argmax())]
        raise emptiest.error("every row has a missing value. Leave this column out of features=.")
    return keep


def _features(
    columns: Sequence[Column], text: set[Column], keep: Mask, known: Mapping[str, list[str]]
) -> tuple[Any, list[str], dict[str, list[str]]]:
    """`x`, the names of its columns, and the categories of each text column."""
    parts: list[Any] = []
    names, categories = [], {}
    for column in columns:
        if column not in text:
            parts.append(column.values[keep])
            names.append(column.name)
            continue
        if column.name not in known and column.n_different > MOST_CATEGORIES:
            problem = f"its {column.n_different:,} categories are over the limit"
            cure = "Merge rare ones, or leave it out of features=."
            raise column.error(f"{problem} of {MOST_CATEGORIES:,}. {cure}")
        numbers, found = number_names(column, keep, known.get(column.name), "categories")
        categories[column.name] = found
        names += [f"{column.name}={name}" for name in found]
        if len(numbers) * len(names) > MOST_NUMBERS:
            problem = f"its one-hot columns take x over the limit of {MOST_NUMBERS:,} numbers"
            raise column.error(f"{problem}. Merge rare categories, or leave it out of features=.")
        parts.append(np.equal.outer(numbers, np.arange(len(found))))
    return np.column_stack(parts).astype(np.float64, copy=False), names, categories


def _classes(columns: Sequence[Column], keep: Mask, known: list[str]) -> tuple[Any, list[str]]:
    if len(columns) > 1:
        names = known or [column.name for column in columns]
        return number_names(join_one_hot(columns, keep), keep, names, "classes")
    (column,) = columns
    many_fractions = column.has_fractions() and column.n_different > _MOST_FRACTIONAL_CLASSES
    too_many = many_fractions or not column.has_few_values()
    if too_many and column.is_meant_as_numbers() and not (known or column.legend):
        raise column.error(
            f"its {column.n_different} different values in {len(column.cells)} rows are "
            "measurements, not classes. To predict them, name it with target= and not label=."
        )
    return number_names(column, keep, known, "classes")
