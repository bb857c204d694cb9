"""A large network learns the noise in a few spiral points. Three remedies hold it back."""

from argparse import Namespace

import _cli
import matplotlib.pyplot as plt

import tinygrad_iris as tg
from tinygrad_iris.nn import Dropout, Linear, ReLU, Sequential

# For each run: the dropout rate, the weight decay, and the patience.
RUNS = {
    "no remedy": (0.0, 0.0, None),
    "early stopping": (0.0, 0.0, 60),
    "weight decay": (0.0, 0.5, None),
    "dropout": (0.5, 0.0, None),
}


def main(args: Namespace) -> None:
    train = tg.data.make_spirals(120, noise=0.6, seed=0)
    validation = tg.data.make_spirals(300, noise=0.6, seed=1)
    test = tg.data.make_spirals(3000, noise=0.6, seed=2)  # no choice is made on these rows

    figure, axes = plt.subplots(2, len(RUNS), figsize=(15, 7), sharey="row", layout="constrained")
    print(f"{'':16}train loss  test loss  train accuracy  test accuracy")
    for (name, (rate, decay, patience)), (above, below) in zip(RUNS.items(), axes.T):
        tg.manual_seed(0)
        model = Sequential(
            Linear(2, 64),
            ReLU(),
            Dropout(rate),
            Linear(64, 64),
            ReLU(),
            Dropout(rate),
            Linear(64, 3),
        )
        optimizer = tg.optim.AdamW(model.parameters(), lr=0.005, weight_decay=decay)
        history = tg.fit(
            model,
            train.x,
            train.y,
            optimizer,
            epochs=800,
            validation=validation,
            patience=patience,
            verbose=False,
        )

        seen, unseen = tg.evaluate(model, train.x, train.y), tg.evaluate(model, test.x, test.y)
        losses = f"{seen['loss']:10.3f}{unseen['loss']:11.3f}"
        print(f"{name:16}{losses}{seen['accuracy']:16.1%}{unseen['accuracy']:15.1%}")
        tg.plot.history(history, "loss", above)
        above.set_title(name)
        tg.plot.contours(model, train, levels=[0.5], ax=below).get_legend().remove()
    _cli.save_figures(args.out, {"overfitting": figure})


if __name__ == "__main__":
    _cli.run(main, _cli.parser(__doc__))
