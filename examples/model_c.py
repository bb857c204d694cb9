"""Model C: the second article's softmax regression, fitted by conjugate gradients.

The article's table of fish could not be found, so the Palmer penguins stand in for it: three
classes, a length and a weight. --csv takes a file in its form: three one-hot columns come first.
"""

from argparse import Namespace

import _cli
import numpy as np

import tinygrad_iris as tg
from tinygrad_iris.data import Dataset
from tinygrad_iris.nn import Linear, Sequential, Softmax, Standardize

PENGUIN_OPTIMUM = 0.11338053  # scikit-learn's Newton solver and SciPy's BFGS agree on it


def build(table: Dataset) -> Sequential:
    # Lengths near 40 beside weights near 4,000 make a narrow valley, so fit on a common scale.
    layer = Linear(len(table.feature_names), len(table.class_names))
    layer.weight.data = np.zeros(layer.weight.shape)
    return Sequential(Standardize(table.x), layer, Softmax())


def fit(model: Sequential, table: Dataset) -> tg.optim.Result:
    def loss() -> tg.Tensor:
        return tg.cross_entropy(model(table.x), table.y, from_logits=False)

    return tg.optim.conjugate_gradient(loss, model.parameters())


def coefficients(model: Sequential) -> np.ndarray:
    """A row for each class: its intercept and its slopes, in the data's own units."""
    scaling, layer = model[0], model[1]
    slopes = layer.weight.data.T / scaling.scale.data
    rows = np.column_stack([layer.bias.data - slopes @ scaling.mean.data, slopes])
    return rows - rows.mean(axis=0)  # adding one vector to every row changes no probability


def main(args: Namespace) -> None:
    if args.csv:
        table = tg.data.read_csv(args.csv, **_cli.csv_options(args))
    else:
        print("The Palmer penguins stand in for the article's table, which could not be found.")
        table = tg.data.load_penguins(features=["bill_length_mm", "body_mass_g"])
    figures = {"c_scatter": tg.plot.scatter(table)}

    model = build(table)
    result = fit(model, table)
    header = ["class", "intercept", *table.feature_names]
    rows = [[name, *row] for name, row in zip(table.class_names, coefficients(model).tolist())]
    print(f"{header[0]:12}" + "".join(f" {title:>15}" for title in header[1:]))
    for name, *values in rows:
        print(f"{name:12}" + "".join(f" {value:#15.6g}" for value in values))
    right = np.sum(tg.predict(model, table.x) == table.y)
    reference = "" if args.csv else f" (the known optimum is {PENGUIN_OPTIMUM})"
    print(f"Loss {result.loss:.8f}{reference}: {result.message}.")
    print(f"{right} of {len(table)} rows are classified correctly.")
    _cli.save_table(args.out / "c_parameters.csv", [header, *rows])

    figures["c_contours"] = tg.plot.contours(model, table, levels=(0.5, 0.95))
    figures["c_surface"] = tg.plot.surface(model, table, target=1)
    figures["c_surface_points"] = tg.plot.surface(model, table, target=1, points=True)
    if not args.csv:
        for ax in figures.values():
            ax.figure.supxlabel("Palmer penguins, standing in for the article's data", fontsize=9)
    _cli.save_figures(args.out, figures)


parser = _cli.parser(__doc__)
parser.add_argument("--csv", metavar="FILE", help="a table to use in place of the penguins")
_cli.add_csv_options(parser)
parser.set_defaults(label=[0, 1, 2])

if __name__ == "__main__":
    _cli.run(main, parser)
