"""A small convolutional network, made of indexing and matmul. It learns which way a stroke runs."""

from argparse import Namespace

import _cli
import numpy as np

import tinygrad_iris as tg

SIDE = 10
STROKES = {"across": (0, 1), "down": (1, 0), "diagonal": (1, 1), "antidiagonal": (1, -1)}


def make_images(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Noisy images, each with a stroke of five pixels somewhere in it."""
    labels = rng.integers(len(STROKES), size=n)
    images = rng.normal(0, 0.2, (n, SIDE, SIDE))
    for image, direction in zip(images, np.array(list(STROKES.values()))[labels]):
        pixels = rng.integers(2, SIDE - 2, size=2) + np.outer(np.arange(-2, 3), direction)
        image[pixels[:, 0], pixels[:, 1]] += 1
    return images, labels


class Convolution(tg.nn.Module):
    """One Linear layer, applied to every window of an image."""

    def __init__(self, size: int, n_filters: int) -> None:
        self.size, self.filters = size, tg.nn.Linear(size * size, n_filters)

    def forward(self, images: tg.Tensor) -> tg.Tensor:
        n = images.shape[1] - self.size + 1
        offsets = np.ndindex(self.size, self.size)
        windows = np.stack([images[:, i : i + n, j : j + n] for i, j in offsets], axis=-1)
        return self.filters(windows)  # (batch, n, n, n_filters)


def strongest_response(maps: tg.Tensor) -> tg.Tensor:
    """Whether each filter fired anywhere, so that it doesn't matter where the stroke is."""
    return maps.max(axis=(1, 2))


def main(args: Namespace) -> None:
    tg.manual_seed(0)
    rng = np.random.default_rng(0)
    train, test = make_images(1000, rng), make_images(400, rng)
    model = tg.nn.Sequential(
        Convolution(3, 8), tg.nn.ReLU(), strongest_response, tg.nn.Linear(8, len(STROKES))
    )
    history = tg.fit(model, *train, epochs=15, validation=test)
    print(f"Accuracy on new images: {history['val_accuracy'][-1]:.1%}")
    _cli.save_figures(args.out, {"convolution": tg.plot.history(history)})


if __name__ == "__main__":
    _cli.run(main, _cli.parser(__doc__))
