"""Learn to predict a column of your own table, and save the model. With --model, use it on FILE."""

from argparse import Namespace
from pathlib import Path

import _cli
import _tables
import numpy as np

import tinygrad_iris as tg
from tinygrad_iris.data import Dataset
from tinygrad_iris.nn import Linear, ReLU, Sequential, Standardize, Unstandardize


def build(first: Standardize, last: Unstandardize) -> Sequential:
    n_features, n_targets = first.in_features, last.in_features
    return Sequential(first, Linear(n_features, 32), ReLU(), Linear(32, n_targets), last)


def report(model: Sequential, train: Dataset, test: Dataset) -> None:
    print(f"\nTest r2: {tg.evaluate(model, test.x, test.y)['r2']:.3f} on {len(test)} rows")
    errors = np.sqrt(np.mean((tg.predict(model, test.x) - test.y) ** 2, axis=0))
    baselines = np.sqrt(np.mean((train.y.mean(axis=0) - test.y) ** 2, axis=0))
    for name, error, baseline in zip(test.label_names, errors, baselines):
        print(f"Test error (root mean square) in {name}: {error:.4g}")
        print(f"  always guessing the mean: {baseline:.4g}")


def predict(model: Sequential, rows: Dataset, targets: list[str], output: Path) -> None:
    answers = [[float(f"{value:.8g}") for value in row] for row in tg.predict(model, rows.x)]
    _tables.save_predictions(output, rows, [f"predicted {name}" for name in targets], answers)


def train_and_save(args: Namespace) -> None:
    table = tg.data.read_csv(args.file, **_cli.csv_options(args))
    print(f"{len(table)} rows\nfeatures: {table.feature_names}\ntargets: {table.label_names}\n")
    train, test = tg.data.train_test_split(table, test_size=0.2, seed=0)

    tg.manual_seed(0)
    model = build(Standardize(train.x), Unstandardize(train.y))
    epochs = _tables.epochs_for(train)
    history = tg.fit(model, train.x, train.y, loss=tg.mse_loss, epochs=epochs, validation=test)
    report(model, train, test)

    path = args.out / "model.npz"
    tg.save(path, model, data=table)
    print(f"\nSaved {path}. To use it: regress_csv.py NEW_ROWS.csv --model {path}")
    curves = tg.plot.history(history, labels=("training", "test"))
    _cli.save_figures(args.out, {"curves": curves, "predictions": tg.plot.predictions(model, test)})
    predict(model, test, table.label_names, args.out / "test_predictions.csv")


def load_and_predict(args: Namespace) -> None:
    names = tg.load(args.model)  # with no model, it reads only the names, which give the sizes
    features, targets = names["feature_names"], names.get("label_names")
    if names["class_names"] or not (features and targets):
        raise ValueError(f"{args.model} is not a model that regress_csv.py saved.")
    model = build(Standardize(n_features=len(features)), Unstandardize(n_features=len(targets)))
    tg.load(args.model, model)
    rows = _tables.read_new_rows(args, names)
    predict(model, rows, targets, args.out / f"{args.file.stem}_predictions.csv")


def main(args: Namespace) -> None:
    if args.model:
        load_and_predict(args)
    elif args.target:
        train_and_save(args)
    else:
        raise ValueError("name the column to predict with target=, or pass --model")


if __name__ == "__main__":
    _cli.run(main, _tables.parser(__doc__, of_values=True))
