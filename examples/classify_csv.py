"""Train a classifier on your own table and save it. With --model, classify FILE's rows instead."""

from argparse import Namespace

import numpy as np
from _tables import Script

import tinygrad_iris as tg
from tinygrad_iris.data import Dataset
from tinygrad_iris.nn import Linear, ReLU, Sequential, Standardize


class Classify(Script):
    name, of_values = "classify_csv.py", False

    def check(self, table: Dataset, args: Namespace) -> None:
        print(f"classes: {table.class_names}\n")
        if not 2 <= len(table.class_names) <= len(table) / 2:
            raise ValueError(
                f"{args.file}: {table.label_names} has {len(table.class_names)} different value(s) "
                f"in {len(table)} rows, so it can't be the class. Name that column with label=."
            )

    def build(self, n_features: int, n_outputs: int, rows: Dataset | None = None) -> Sequential:
        scaling = Standardize(rows.x) if rows else Standardize(n_features=n_features)
        return Sequential(scaling, Linear(n_features, 32), ReLU(), Linear(32, n_outputs))

    def report(self, model: Sequential, rows: Dataset, test: Dataset) -> dict[str, object]:
        predicted = tg.predict(model, test.x)
        print(f"\nTest accuracy: {tg.accuracy(predicted, test.y):.1%} of {len(test)} rows")
        print("precision  recall  rows  class")
        for number, name in enumerate(test.class_names):
            said, were = predicted == number, test.y == number
            right = np.sum(said & were)
            precision, recall = (f"{right / n:.1%}" if n else "-" for n in (said.sum(), were.sum()))
            print(f"{precision:>9}  {recall:>6}  {were.sum():4}  {name}")
        return {"confusion": tg.plot.confusion(model, test)}

    def answers(self, model: Sequential, names: list[str], rows: Dataset) -> list[list[object]]:
        probabilities = tg.predict_proba(model, rows.x)
        best = [[names[row.argmax()], round(float(row.max()), 4)] for row in probabilities]
        return [["predicted class", "probability"], *best]


if __name__ == "__main__":
    Classify().run(__doc__)
