"""Small helpers for classify_csv.py and regress_csv.py."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import _cli

import tinygrad_iris as tg
from tinygrad_iris.data import Dataset


def parser(description: str | None, of_values: bool) -> ArgumentParser:
    parser = _cli.parser(description)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--model", type=Path, help="a model.npz that this script saved")
    _cli.add_csv_options(parser, of_values)
    return parser


def epochs_for(train: Dataset) -> int:
    """About 1,000 steps in batches of 32, and at least 10 epochs."""
    return max(10, 1000 // math.ceil(len(train) / 32))


def read_new_rows(args: Namespace, names: dict[str, Any]) -> Dataset:
    """New rows need no answers, so whatever stands in that column is not read."""
    return tg.data.read_csv(args.file, like=names | {"label_names": []}, **_cli.csv_options(args))


def save_predictions(
    path: Path, rows: Dataset, header: Sequence[str], answers: Sequence[Sequence[object]]
) -> None:
    """Print the first few, and save each beside its row's features."""
    results = list(zip(rows.x.tolist(), answers))
    print(f"\nThe first rows, and their {', '.join(header)}:")
    for features, answer in results[:5]:
        print(f"  {features} -> {', '.join(map(str, answer))}")
    lines = [[*features, *answer] for features, answer in results]
    _cli.save_table(path, [[*rows.feature_names, *header], *lines])
