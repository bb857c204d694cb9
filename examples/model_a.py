"""Model A: the first article's Keras network on iris, built with Sequential and trained by fit."""

from argparse import Namespace

import _cli

import tinygrad_iris as tg
from tinygrad_iris.data import Dataset
from tinygrad_iris.nn import Linear, ReLU, Sequential, Softmax, Standardize

SEED = 0


def build(train: Dataset, seed: int, scaled: bool = False) -> Sequential:
    tg.manual_seed(seed)
    layers = [
        Linear(len(train.feature_names), 4),
        ReLU(),
        Linear(4, 8),
        ReLU(),
        Linear(8, 6),
        ReLU(),
        Linear(6, len(train.class_names)),
        Softmax(),
    ]
    return Sequential(Standardize(train.x), *layers) if scaled else Sequential(*layers)


def fit(model: Sequential, train: Dataset, verbose: bool = False) -> dict[str, list[float]]:
    optimizer = tg.optim.Adam(model.parameters(), lr=0.04, eps=1e-7)  # Keras's eps
    labels = tg.data.one_hot(train.y, len(train.class_names))
    return tg.fit(model, train.x, labels, optimizer, epochs=500, batch_size=32, verbose=verbose)


def compare_seeds(train: Dataset, test: Dataset, n_seeds: int) -> None:
    """The article shows one run. Its setting often fails, and scaling the inputs cures that."""
    print(f"\nTest accuracy over seeds 0 to {n_seeds - 1}:")
    for name, scaled in ("raw inputs, as published", False), ("with Standardize", True):
        accuracies = []
        for seed in range(n_seeds):
            model = build(train, seed, scaled)
            fit(model, train)
            accuracies.append(tg.evaluate(model, test.x, test.y)["accuracy"])
        failed = sum(accuracy < 0.9 for accuracy in accuracies)
        good = sum(accuracy > 0.95 for accuracy in accuracies)
        print(f"  {name:26}{failed:2} under 0.90, {good:2} over 0.95, worst {min(accuracies):.2f}")


def main(args: Namespace) -> None:
    if args.csv:
        table = tg.data.read_csv(args.csv, **_cli.csv_options(args))
    else:
        table = tg.data.load_iris()
    pairs = tg.plot.pairs(table, range(min(len(table.feature_names), 6)))
    train, test = tg.data.train_test_split(table, test_size=0.2, seed=0, stratify=False)

    model = build(train, SEED)
    print(model.summary(), end="\n\n")
    history = fit(model, train, verbose=True)

    last_losses = " ".join(f"{loss:.3f}" for loss in history["loss"][-3:])
    accuracy = tg.evaluate(model, test.x, test.y)["accuracy"]
    print(f"\n{'':22}{'here':20}published, on iris")
    print(f"{'parameters':22}{sum(p.size for p in model.parameters()):<20}135")
    print(f"{'test accuracy':22}{accuracy:<20.3f}1.000")
    print(f"{'last three losses':22}{last_losses:20}0.069 0.052 0.092 (means over batches)")
    if args.seeds:
        compare_seeds(train, test, args.seeds)

    curves = {f"a_{metric}": tg.plot.history(history, metric) for metric in ("loss", "accuracy")}
    _cli.save_figures(args.out, {"a_pairs": pairs, **curves})


parser = _cli.parser(__doc__)
parser.add_argument("--csv", metavar="FILE", help="a table to use in place of iris")
parser.add_argument("--seeds", type=int, default=20, help="how many seeds to compare (default: 20)")
_cli.add_csv_options(parser)

if __name__ == "__main__":
    _cli.run(main, parser)
