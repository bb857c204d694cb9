"""A convolutional network reads handwritten digits. It shows its filters and its mistakes."""

import math
from argparse import Namespace

import _cli
import matplotlib.pyplot as plt
import numpy as np

import tinygrad_iris as tg
from tinygrad_iris.nn import Conv2d, Dropout, Flatten, Linear, MaxPool2d, ReLU, Sequential

EPOCHS, FIRST_RATE = 30, 0.005


def draw(images: np.ndarray, titles: list[str], heading: str, **style: object) -> plt.Figure:
    columns = min(max(len(images), 3), 8)
    rows = max(math.ceil(len(images) / columns), 1)
    size = 1.3 * columns, 1.5 * rows + 0.4
    figure, grid = plt.subplots(rows, columns, figsize=size, layout="constrained")
    for ax, image, title in zip(grid.flat, images, titles):
        ax.imshow(image, **style)
        ax.set_title(title, fontsize=9)
    for ax in grid.flat:
        ax.set_axis_off()
    figure.suptitle(heading)
    return figure


def main(args: Namespace) -> None:
    tg.manual_seed(0)
    train, test = tg.data.train_test_split(tg.data.load_digits())
    model = Sequential(
        Conv2d(1, 16, 3, padding=1),
        ReLU(),
        Conv2d(16, 32, 3, padding=1),
        ReLU(),
        MaxPool2d(2),
        Flatten(),
        Dropout(0.5),
        Linear(4 * 4 * 32, 10),
    ).astype(np.float32)
    print(model.summary(train.x[:1]), end="\n\n")
    optimizer = tg.optim.Adam(model.parameters(), lr=FIRST_RATE)

    def slow_down(epoch: int, metrics: dict[str, float]) -> None:
        optimizer.lr = FIRST_RATE * (1 - epoch / EPOCHS)

    tg.fit(model, train.x, train.y, optimizer, epochs=EPOCHS, callback=slow_down)

    predicted = tg.predict(model, test.x)
    wrong = np.flatnonzero(predicted != test.y)
    print(f"Accuracy on {len(test)} new images: {tg.accuracy(predicted, test.y):.1%}")

    filters = np.moveaxis(model[0].weight.numpy()[:, :, 0], -1, 0)
    reach = np.abs(filters).max()
    figures = {
        "filters": draw(
            filters,
            [f"filter {number}" for number in range(len(filters))],
            "The first layer's filters: red looks for ink, and blue for none",
            cmap="RdBu_r",
            vmin=-reach,
            vmax=reach,
        ),
        "mistakes": draw(
            test.x[wrong, :, :, 0],
            [f"{test.y[row]}, read as {predicted[row]}" for row in wrong],
            f"The {len(wrong)} mistake(s) in {len(test)} new images",
            cmap="gray_r",
        ),
    }
    _cli.save_figures(args.out, figures)


if __name__ == "__main__":
    _cli.run(main, _cli.parser(__doc__))
