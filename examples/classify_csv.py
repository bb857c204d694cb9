"""Train a classifier on your own table and save it. With --model, classify FILE's rows instead."""

import math
from argparse import Namespace
from pathlib import Path

import _cli
import numpy as np

import tinygrad_iris as tg
from tinygrad_iris.data import Dataset
from tinygrad_iris.nn import Linear, ReLU, Sequential, Standardize

STEPS = 1000  # about this many updates, in whole epochs, and at least 10 of those


def build(scaling: Standardize, n_classes: int) -> Sequential:
    return Sequential(scaling, Linear(scaling.in_features, 32), ReLU(), Linear(32, n_classes))


def load(path: Path) -> Sequential:
    names = tg.load(path)  # the names give the model's sizes
    if not (names["feature_names"] and names["class_names"]):
        raise ValueError(f"{path} holds no names. Use a model that this script saved.")
    model = build(Standardize(n_features=len(names["feature_names"])), len(names["class_names"]))
    tg.load(path, model)
    return model


def report(model: Sequential, test: Dataset) -> None:
    predicted = tg.predict(model, test.x)
    print(f"\nTest accuracy: {tg.accuracy(predicted, test.y):.1%} of {len(test)} rows")
    print("precision  recall  rows  class")
    for number, name in enumerate(test.class_names):
        said, were = predicted == number, test.y == number
        right = np.sum(said & were)
        precision, recall = (f"{right / n:.1%}" if n else "-" for n in (said.sum(), were.sum()))
        print(f"{precision:>9}  {recall:>6}  {were.sum():4}  {name}")


def classify(model_path: Path, rows: Dataset, output: Path) -> None:
    probabilities = tg.predict_proba(load(model_path), rows.x)
    names = [rows.class_names[number] for number in probabilities.argmax(axis=1)]
    results = list(zip(rows.x.tolist(), names, probabilities.max(axis=1).round(4).tolist()))
    print(f"\nThe first predictions of {model_path}:")
    for features, name, probability in results[:5]:
        print(f"  {features} -> {name} ({probability:.1%})")
    header = [*rows.feature_names, "predicted class", "probability"]
    _cli.save_table(output, [header, *([*x, name, p] for x, name, p in results)])


def train(args: Namespace) -> None:
    table = tg.data.read_csv(args.file, **_cli.csv_options(args))
    print(f"{len(table)} rows\nfeatures: {table.feature_names}\nclasses: {table.class_names}\n")
    if not 2 <= len(table.class_names) <= len(table) / 2:
        raise ValueError(
            f"{args.file}: {table.label_names} has {len(table.class_names)} different value(s) in "
            f"{len(table)} rows, so it can't be the class. Name the class column with label=."
        )
    rows, test = tg.data.train_test_split(table, test_size=0.2, seed=0)

    tg.manual_seed(0)
    model = build(Standardize(rows.x), len(table.class_names))
    epochs = max(10, STEPS // math.ceil(len(rows) / 32))
    history = tg.fit(model, rows.x, rows.y, epochs=epochs, validation=test)
    report(model, test)

    path = args.out / "model.npz"
    tg.save(path, model, class_names=table.class_names, feature_names=table.feature_names)
    print(f"\nSaved {path}. To use it: classify_csv.py NEW_ROWS.csv --model {path}")
    curves = tg.plot.history(history, labels=("training", "test"))
    _cli.save_figures(args.out, {"curves": curves, "confusion": tg.plot.confusion(model, test)})
    classify(path, test, args.out / "test_predictions.csv")


def main(args: Namespace) -> None:
    if args.model:
        rows = tg.data.read_csv(args.file, like=tg.load(args.model), **_cli.csv_options(args))
        classify(args.model, rows, args.out / f"{args.file.stem}_predictions.csv")
    else:
        train(args)


if __name__ == "__main__":
    parser = _cli.parser(__doc__)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--model", type=Path, help="a model.npz that this script saved")
    _cli.add_csv_options(parser)
    _cli.run(main, parser)
