"""Train a classifier on your own table and save it. With --model, classify FILE's rows instead."""

from argparse import Namespace
from pathlib import Path

import _cli
import _tables
import numpy as np

import tinygrad_iris as tg
from tinygrad_iris.data import Dataset
from tinygrad_iris.nn import Linear, ReLU, Sequential, Standardize


def build(scaling: Standardize, n_classes: int) -> Sequential:
    return Sequential(scaling, Linear(scaling.in_features, 32), ReLU(), Linear(32, n_classes))


def report(model: Sequential, test: Dataset) -> None:
    predicted = tg.predict(model, test.x)
    print(f"\nTest accuracy: {tg.accuracy(predicted, test.y):.1%} of {len(test)} rows")
    print("precision  recall  rows  class")
    for number, name in enumerate(test.class_names):
        said, were = predicted == number, test.y == number
        right = np.sum(said & were)
        precision = f"{right / said.sum():.1%}" if said.any() else "-"
        recall = f"{right / were.sum():.1%}" if were.any() else "-"
        print(f"{precision:>9}  {recall:>6}  {were.sum():4}  {name}")


def classify(model: Sequential, rows: Dataset, output: Path) -> None:
    probabilities = tg.predict_proba(model, rows.x)
    answers = [[rows.class_names[p.argmax()], round(float(p.max()), 4)] for p in probabilities]
    _tables.save_predictions(output, rows, ["predicted class", "probability"], answers)


def train_and_save(args: Namespace) -> None:
    table = tg.data.read_csv(args.file, **_cli.csv_options(args))
    print(f"{len(table)} rows\nfeatures: {table.feature_names}\nclasses: {table.class_names}\n")
    if not 2 <= len(table.class_names) <= len(table) / 2:
        raise ValueError(
            f"{args.file}: {table.label_names} has {len(table.class_names)} different value(s) "
            f"in {len(table)} rows, so it can't be the class. Name that column with label=."
        )
    train, test = tg.data.train_test_split(table, test_size=0.2, seed=0)

    tg.manual_seed(0)
    model = build(Standardize(train.x), len(table.class_names))
    history = tg.fit(model, train.x, train.y, epochs=_tables.epochs_for(train), validation=test)
    report(model, test)

    path = args.out / "model.npz"
    tg.save(path, model, data=table)
    print(f"\nSaved {path}. To use it: classify_csv.py NEW_ROWS.csv --model {path}")
    curves = tg.plot.history(history, labels=("training", "test"))
    _cli.save_figures(args.out, {"curves": curves, "confusion": tg.plot.confusion(model, test)})
    classify(model, test, args.out / "test_predictions.csv")


def load_and_classify(args: Namespace) -> None:
    names = tg.load(args.model)  # with no model, it reads only the names, which give the sizes
    if not (names["feature_names"] and names["class_names"]):
        raise ValueError(f"{args.model} is not a model that classify_csv.py saved.")
    model = build(Standardize(n_features=len(names["feature_names"])), len(names["class_names"]))
    tg.load(args.model, model)
    rows = _tables.read_new_rows(args, names)
    classify(model, rows, args.out / f"{args.file.stem}_predictions.csv")


def main(args: Namespace) -> None:
    if args.model:
        load_and_classify(args)
    else:
        train_and_save(args)


if __name__ == "__main__":
    _cli.run(main, _tables.parser(__doc__, of_values=False))
