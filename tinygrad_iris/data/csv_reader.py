"""`read_csv`: a table as people save it, read with certainty or not at all."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .csv_cells import CsvError, Labels
from .csv_columns import Choice, Column, choose, choose_like
from .csv_layout import SAMPLE_LINES, Layout, find_layout
from .csv_rows import Rows
from .dataset import Dataset

_MOST_ROWS_TO_ADD_UP_BY_CHANCE = 7


def read_csv(
    path: str | os.PathLike[str],
    label: Column | Sequence[Column] | None = None,
    features: Sequence[Column] | None = None,
    drop_missing: bool = False,
    *,
    like: Dataset | Mapping[str, Any] | None = None,
    header: int | None = None,
    encoding: str = "utf-8-sig",
) -> Dataset:
    """Read a table of numbers with a class for each row. A warning names anything left out.

    `label` is a column's name or position, or a list of one-hot columns. By default it is the only
    text column, or else the last. `features` are by default the other columns of numbers.
    `like` is an earlier Dataset, or what `tg.load` returned: this file then gets the same features
    and class numbers, and needs no label column. `header` is the header's line number, or False,
    for a file where that can't be told.
    """
    if header == 0 and header is not False:
        raise ValueError("lines count from 1, so write header=1, or header=False if there is none")
    earlier = vars(like) if isinstance(like, Dataset) else like or {}
    if like is not None and (features is not None or not earlier.get("feature_names")):
        raise ValueError("like= must hold the feature names, and so it replaces features=")
    try:
        with open(path, encoding=encoding, newline="") as file:
            sample = list(islice(file, SAMPLE_LINES))
            layout = find_layout(sample, header)
            if earlier:
                names = earlier["feature_names"], earlier.get("label_names", [])
                choice = choose_like(layout, label, *names)
            else:
                choice = choose(layout, label, features)
            table = _read_rows(chain(sample, file), layout, choice, drop_missing, earlier)
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding} text. Save it as CSV in UTF-8, or give its encoding=, "
            "such as 'cp1252', 'shift_jis' or 'utf-16'."
        ) from None
    except CsvError as error:
        raise ValueError(f"{path}{error}") from None
    for note in choice.notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return table


def _read_rows(
    text: Iterable[str], layout: Layout, choice: Choice, drop: bool, earlier: Mapping[str, Any]
) -> Dataset:
    feature_names = [layout.names[i] for i in choice.features]
    label_names = [layout.names[i] for i in choice.labels]
    rows, parts, n_dropped, last_line = Rows(layout, choice), [], 0, 0
    for lines, block in rows.blocks(text):
        gaps = np.isnan(block)
        if gaps.any():
            if not drop:
                row, column = np.argwhere(gaps)[0]
                raise CsvError(
                    "the value is missing. Fill it in, pick other columns with features=, or leave "
                    "such rows out with drop_missing=True.",
                    lines[row],
                    (feature_names + label_names)[column],
                )
            complete = ~gaps.any(axis=1)
            n_dropped += len(block) - int(complete.sum())
            block, lines = block[complete], np.array(lines)[complete].tolist()
        if len(label_names) > 1:
            _check_one_hot(block[:, len(feature_names) :], lines, label_names)
        parts.append(block)
        last_line = lines[-1] if len(block) else last_line
    if not any(map(len, parts)):
        raise CsvError("every row has a missing value. Leave the empty column out of features=.")
    if n_dropped:
        choice.notes.append(f"dropped {n_dropped} row(s) with a missing value")

    x = np.concatenate([block[:, : len(feature_names)] for block in parts])
    marks = np.concatenate([block[:, len(feature_names) :] for block in parts]).astype(np.int64)
    del parts
    labels, known = rows.labels, earlier.get("class_names")
    y, class_names = None, known or []
    if label_names:
        if not labels:  # one-hot: the class is the name of the column that holds the 1
            labels = Labels(", ".join(label_names))
            labels.read(label_names, [layout.first_line - 1] * len(label_names))
            marks, known = marks.argmax(axis=1), known or label_names
        y, class_names = labels.classes(marks.ravel(), layout.legend, known)
        _check_last_row(x, y, last_line)
    return Dataset(x, y, earlier.get("feature_names", feature_names), class_names, label_names)


def _check_last_row(x: NDArray[np.float64], y: NDArray[np.int64], line: int) -> None:
    """A spreadsheet's row of totals would pass for one example of a class of its own."""
    if len(x) > _MOST_ROWS_TO_ADD_UP_BY_CHANCE and np.count_nonzero(y == y[-1]) == 1:
        with np.errstate(all="ignore"):
            total = x[:-1].sum(axis=0)
        for name, summary in ("total", total), ("mean", total / (len(x) - 1)):
            if np.allclose(x[-1], summary, rtol=0.005, atol=0):
                problem = f"this row holds the {name} of the rows above"
                raise CsvError(f"{problem}. Delete it or, if it is an example, move it up.", line)


def _check_one_hot(flags: NDArray[np.float64], lines: Sequence[int], names: list[str]) -> None:
    wrong = ((flags != 0) & (flags != 1)).any(axis=1) | (flags.sum(axis=1) != 1)
    if wrong.any():
        problem = f"{flags[wrong][0].tolist()} is not one-hot. Put one 1 there, and 0 in the rest."
        raise CsvError(problem, lines[wrong.argmax()], ", ".join(names))
