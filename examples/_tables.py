"""What classify_csv.py and regress_csv.py share: training on a table, saving, and predicting."""

import math
from argparse import Namespace
from pathlib import Path

import _cli

import tinygrad_iris as tg
from tinygrad_iris.data import Dataset
from tinygrad_iris.nn import Sequential

STEPS = 1000  # about this many updates, in whole epochs, and at least 10 of those


class Script:
    """A subclass says how its model is built, judged and read."""

    name: str
    of_values: bool  # or else of classes

    @property
    def output_names(self) -> str:
        """Which of a table's lists has a name for each of the model's outputs."""
        return "label_names" if self.of_values else "class_names"

    def check(self, table: Dataset, args: Namespace) -> None:
        """Say what will be predicted, or refuse a table that doesn't suit."""
        raise NotImplementedError

    def build(self, n_features: int, n_outputs: int, rows: Dataset | None = None) -> Sequential:
        """A model that is scaled to these `rows`, or without them one for `tg.load` to fill."""
        raise NotImplementedError

    def report(self, model: Sequential, rows: Dataset, test: Dataset) -> dict[str, object]:
        """Print how good the model is, and return figures by name."""
        raise NotImplementedError

    def answers(self, model: Sequential, names: list[str], rows: Dataset) -> list[list[object]]:
        """The columns to add to a file of predictions: a header, and then a row for each."""
        raise NotImplementedError

    def train(self, args: Namespace) -> None:
        if self.of_values and not args.target:
            raise ValueError("name the column to predict with target=, or pass --model")
        table = tg.data.read_csv(args.file, **_cli.csv_options(args))
        print(f"{len(table)} rows\nfeatures: {table.feature_names}")
        self.check(table, args)
        rows, test = tg.data.train_test_split(table, test_size=0.2, seed=0)

        tg.manual_seed(0)
        model = self.build(len(table.feature_names), len(getattr(table, self.output_names)), rows)
        epochs = max(10, STEPS // math.ceil(len(rows) / 32))
        loss = tg.mse_loss if self.of_values else tg.cross_entropy
        history = tg.fit(model, rows.x, rows.y, loss=loss, epochs=epochs, validation=test)
        figures = self.report(model, rows, test)

        path = args.out / "model.npz"
        tg.save(path, model, data=table)
        print(f"\nSaved {path}. To use it: {self.name} NEW_ROWS.csv --model {path}")
        curves = tg.plot.history(history, labels=("training", "test"))
        _cli.save_figures(args.out, {"curves": curves, **figures})
        self.predict(path, test, args.out / "test_predictions.csv")

    def names_in(self, path: Path) -> dict[str, list[str]]:
        names = tg.load(path)
        has_names = names["feature_names"] and names.get(self.output_names)
        if not has_names or (self.of_values and names["class_names"]):
            raise ValueError(f"{path} is not a model that {self.name} saved. Use one that is.")
        return names

    def predict(self, path: Path, rows: Dataset, output: Path) -> None:
        names = self.names_in(path)  # which give the model's sizes
        model = self.build(len(names["feature_names"]), len(names[self.output_names]))
        tg.load(path, model)
        header, *answers = self.answers(model, names[self.output_names], rows)
        results = list(zip(rows.x.tolist(), answers))
        print(f"\nThe first predictions of {path}, as {', '.join(map(str, header))}:")
        for features, answer in results[:5]:
            print(f"  {features} -> {', '.join(map(str, answer))}")
        _cli.save_table(output, [[*rows.feature_names, *header], *([*x, *a] for x, a in results)])

    def main(self, args: Namespace) -> None:
        if not args.model:
            return self.train(args)
        # New rows need no answers, so whatever stands in that column is not read.
        like = self.names_in(args.model) | {"label_names": []}
        rows = tg.data.read_csv(args.file, like=like, **_cli.csv_options(args))
        self.predict(args.model, rows, args.out / f"{args.file.stem}_predictions.csv")

    def run(self, description: str | None) -> None:
        parser = _cli.parser(description)
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--model", type=Path, help="a model.npz that this script saved")
        _cli.add_csv_options(parser, self.of_values)
        _cli.run(self.main, parser)
