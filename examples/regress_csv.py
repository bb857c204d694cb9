"""Learn to predict a column of your own table, and save the model. With --model, use it on FILE."""

from argparse import Namespace

import numpy as np
from _tables import Script

import tinygrad_iris as tg
from tinygrad_iris.data import Dataset
from tinygrad_iris.nn import Linear, ReLU, Sequential, Standardize, Unstandardize


class Regress(Script):
    name, of_values = "regress_csv.py", True

    def check(self, table: Dataset, args: Namespace) -> None:
        print(f"targets: {table.label_names}\n")

    def build(self, n_features: int, n_outputs: int, rows: Dataset | None = None) -> Sequential:
        first = Standardize(rows.x) if rows else Standardize(n_features=n_features)
        last = Unstandardize(rows.y) if rows else Unstandardize(n_features=n_outputs)
        return Sequential(first, Linear(n_features, 32), ReLU(), Linear(32, n_outputs), last)

    def report(self, model: Sequential, rows: Dataset, test: Dataset) -> dict[str, object]:
        print(f"\nTest r2: {tg.evaluate(model, test.x, test.y)['r2']:.3f} on {len(test)} rows")
        guesses = tg.predict(model, test.x), rows.y.mean(axis=0)
        errors = [np.sqrt(np.mean((guess - test.y) ** 2, axis=0)) for guess in guesses]
        for name, ours, plain in zip(test.label_names, *errors):
            print(f"Test error (root mean square) in {name}: {ours:.4g}")
            print(f"  always guessing the mean: {plain:.4g}")
        return {"predictions": tg.plot.predictions(model, test)}

    def answers(self, model: Sequential, names: list[str], rows: Dataset) -> list[list[object]]:
        values = [[float(f"{value:.8g}") for value in row] for row in tg.predict(model, rows.x)]
        return [[f"predicted {name}" for name in names], *values]


if __name__ == "__main__":
    Regress().run(__doc__)
