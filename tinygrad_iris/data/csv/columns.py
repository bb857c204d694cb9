"""Deciding which of a table's columns hold the label or the target, and which the features."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .cells import Column, CsvError, folded, is_number, some, tidy
from .layout import LABEL_WORDS, ROWS_TO_TRUST, Table, counts_up
from .rows import SAMPLE_ROWS

Key = str | int  # a column's name or position
_ID_NAME = re.compile(
    r"(?i:#|(s[lr]?\.? ?)?no\.?|nr\.?|idx|index|row[ ._]?(names?|num(ber)?|no|id)?|unnamed: [\d.]+"
    r"|(.*[ ._-])?id|id[ ._-].*)|.*[a-z]I[dD]"
)
_MOST_SUGGESTED = 10  # columns that may be the class, besides the rivals


class Choice(NamedTuple):
    labels: list[Column]  # a column of classes, one-hot columns, targets, or none
    features: list[Column]
    notes: list[str]  # on what was decided unasked


def choose(table: Table, label: list[Key] | None, features: list[Key] | None) -> Choice:
    """The columns that the caller named, and the natural ones where the caller named none."""
    chosen, notes = _pick(table, features or []), list[str]()
    if features is None:
        _refuse_only_text(table, label)
    labels = [_default_label(table, chosen)] if label is None else _pick(table, label)
    if features is None:
        chosen, notes = _default_features(table, labels)
    if label is None and (likely := [c.name for c in chosen if folded(c.name) in LABEL_WORDS]):
        taken = labels[0].name
        notes.append(f"took {taken!r} for the class. If it is {likely[0]!r}, say so with label=")
    if not chosen:
        names = [column.name for column in table.columns]
        raise CsvError(f"no feature is left among {some(names)}. Pick them with features=.")
    name, count = Counter(column.name for column in labels + chosen).most_common(1)[0]
    if count > 1:
        cure = "Give each column its own name, and pick it only once."
        raise CsvError(f"this name is used twice. {cure}", column=name)
    return Choice(labels, chosen, notes)


def source_names(earlier: Mapping[str, Any]) -> list[str]:
    """The columns that an earlier table's features came from: `town` for `town=Oslo`."""
    categories = earlier.get("categories", {})
    sources = {f"{column}={name}": column for column in categories for name in categories[column]}
    return list(dict.fromkeys(sources.get(name, name) for name in earlier.get("feature_names", [])))


def choose_like(table: Table, label: list[Key] | None, earlier: Mapping[str, Any]) -> Choice:
    """The columns that match an earlier table's, under its names. Its label may be absent."""
    names, label_names = source_names(earlier), earlier.get("label_names", [])
    had_header = not all(re.fullmatch(r"column \d+", name) for name in names)
    has_others = len(table.columns) != len(names)
    if (had_header and table.header) or (has_others and not (had_header or table.header)):
        filled = {folded(column.name) for column in table.columns if column.kind != "empty"}
        has_label = filled.intersection(map(folded, label_names))
        choice = choose(table, label or (label_names if has_label else []), [*names])
    else:  # without names on both sides, only the order can tell
        labels = _pick(table, label or [])
        if not labels and len(table.columns) > len(names) and "class_names" in earlier:
            labels = [_default_label(table, [])]
        order = f"it has no header, so its features are taken to be {some(names)}"
        choice = Choice(labels, _all_but(table.columns, labels), [order] if had_header else [])
    if len(choice.features) != len(names):
        problem = f"it has {len(choice.features)} features, where {len(names)} are needed"
        raise CsvError(f"{problem}. Give it a header with the names {some(names)}.")
    for column, name in zip(choice.features, names):
        column.name = name
    return choice


def _pick(table: Table, keys: Iterable[Key]) -> list[Column]:
    exact, loose = defaultdict[Key, list[Column]](list), defaultdict(list)
    width = table.columns[-1].position + 1
    for column in table.columns:
        loose[folded(column.name)].append(column)
        for key in column.name, column.position, column.position - width:
            exact[key].append(column)
    picked = []
    for key in keys:
        found = exact[tidy(key)] or loose[folded(key)] if isinstance(key, str) else exact[key]
        if len(found) != 1:
            raise CsvError(
                f"{'several columns are' if found else 'no column is'} {key!r}. Pick from "
                f"{some([c.name for c in table.columns])}, or by position from 0 to {width - 1}."
            )
        picked += found
    return picked


def _all_but(columns: Iterable[Column], used: Iterable[Column]) -> list[Column]:
    unwanted = set(used)
    return [column for column in columns if column not in unwanted]


def _default_label(table: Table, features: Sequence[Column]) -> Column:
    """The one text column or last column that looks like classes."""
    filled = [c for c in table.columns if c.kind != "empty" and not is_id(table, c)]
    unused = _all_but(filled, features)
    likely = [c for c in unused if not c.has_fractions() and c.has_few_values()]
    text = [c for c in likely if not c.is_meant_as_numbers()]
    truths = [c for c in likely if c.kind == "numbers" and not any(map(is_number, c.cells))]
    last = [c for c in likely if c is filled[-1] or len(unused) == 1]
    rivals = list(dict.fromkeys((text or truths) + last))  # beside text, True is a feature's value
    rivals += [c for c in likely if last and c not in rivals and folded(c.name) in LABEL_WORDS]
    if len(rivals) == 1:
        return rivals[0]
    by_count = sorted(likely, key=lambda column: column.n_different)
    fewest = [column for column in by_count if column.n_different > 1][:_MOST_SUGGESTED]
    listed = [column for column in by_count if column in rivals or column in fewest]
    names, positions = some([c.name for c in listed]), some([c.position for c in listed])
    doubt = f"the class may be in {names}, at position(s) {positions}"
    raise CsvError(
        f"{doubt if listed else 'no column looks like classes'}. Name the class column with "
        "label=, or a column of values to predict with target=."
    )


def is_id(table: Table, column: Column) -> bool:
    named_so = _ID_NAME.fullmatch(column.name) or (table.header[:1] == [""] and not column.position)
    numbers = column.values[~np.isnan(column.values)][:SAMPLE_ROWS]
    # "NO" is also a gas, and "index" a measurement, but an identifier has no fraction.
    return not column.has_fractions() and bool(named_so or counts_up(numbers, ROWS_TO_TRUST + 1))


def _default_features(table: Table, labels: Sequence[Column]) -> tuple[list[Column], list[str]]:
    """The columns of numbers, and notes on the others."""
    chosen, text, notes = [], [], []
    for column in _all_but(table.columns, labels):
        if is_id(table, column):
            reason = "numbers or names the rows, and so could give the answer away"
            notes.append(f"left out column {column.name!r}, which {reason}")
        elif column.kind == "empty":
            notes.append(f"left out column {column.name!r}, which is empty")
        elif column.is_meant_as_numbers() and not column.has_many_words():
            chosen.append(column)
        else:
            text.append(column)
    if text:
        names = f"column {text[0].name!r}, which holds"
        names = f"the columns {some([c.name for c in text])}, which hold" if text[1:] else names
        usable = {*chosen, *(column for column in text if column.has_categories())}
        listed = [column.name for column in table.columns if column in usable]
        cure = "To use the text that has few values as categories"
        cure = cure if len(usable) > len(chosen) else "To pick the columns yourself"
        notes.append(f"left out {names} text. {cure}, pass features={listed}")
    return chosen, notes


def _refuse_only_text(table: Table, label: list[Key] | None) -> None:
    """No column would be a feature by default, so say which ones can be."""
    others = [c for c in _all_but(table.columns, _pick(table, label or [])) if not is_id(table, c)]
    usable = [column for column in others if column.has_categories()]
    if len(usable) < (1 if label else 2) or any(c.is_meant_as_numbers() for c in others):
        return
    advice = ""
    if not label:
        named = [column for column in usable if folded(column.name) in LABEL_WORDS]
        usable.remove(likeliest := (named or usable)[-1])
        advice = f" That leaves {likeliest.name!r} for the class. For another, use label=."
    names = [column.name for column in usable]
    raise CsvError(
        f"its columns hold text. To use them as categories, pass features={names}.{advice}"
    )
