"""Model B: the first article's GradientTape network, with its loop written out on Tensors."""

from argparse import Namespace
from collections import defaultdict

import _cli
import numpy as np

import tinygrad_iris as tg

LEARNING_RATE = 0.5
METRICS = ("accuracy", "loss", "val_accuracy", "val_loss")
PUBLISHED = {
    0: (0.43333334, 2.2056413, 0.4, 1.721138),
    10: (0.94166666, 0.20531389, 0.96666664, 0.24966088),
    20: (0.95, 0.14953992, 1.0, 0.16710347),
    30: (0.9583333, 0.12234607, 1.0, 0.12469266),
    40: (0.9583333, 0.10509937, 1.0, 0.09986884),
    50: (0.9583333, 0.092933945, 1.0, 0.08488502),
}


def initial_parameters() -> list[tg.Tensor]:
    rng = np.random.RandomState(612)
    values = {"W1": rng.randn(4, 16), "B1": np.zeros(16), "W2": rng.randn(16, 3), "B2": np.zeros(3)}
    return [tg.Tensor(value, requires_grad=True, name=name) for name, value in values.items()]


def network(x: np.ndarray, w1: tg.Tensor, b1: tg.Tensor, w2: tg.Tensor, b2: tg.Tensor) -> tg.Tensor:
    hidden = tg.relu(x @ w1 + b1)
    return tg.softmax(hidden @ w2 + b2)


def descend() -> dict[str, list[float]]:
    train, test = tg.data.load_iris_tensorflow()
    # The article centres each set on its own mean. In real use the training mean serves for both,
    # since a single new flower has no mean of its own.
    x_train, x_test = train.x - train.x.mean(axis=0), test.x - test.x.mean(axis=0)
    params = initial_parameters()

    history = defaultdict(list)
    for _ in range(51):
        p_train = network(x_train, *params)
        loss = tg.cross_entropy(p_train, train.y, from_logits=False)
        with tg.no_grad():
            p_test = network(x_test, *params)
        history["loss"].append(loss.item())
        history["val_loss"].append(tg.cross_entropy(p_test, test.y, from_logits=False).item())
        history["accuracy"].append(tg.accuracy(p_train, train.y))
        history["val_accuracy"].append(tg.accuracy(p_test, test.y))

        loss.backward()
        for w in params:
            w.data -= LEARNING_RATE * w.grad
            w.grad = None
    return history


def main(args: Namespace) -> None:
    history = descend()
    print("Each value here, with the published one in brackets:")
    titles = ("train accuracy", "train loss", "test accuracy", "test loss")
    print("step  " + "".join(f"{title:22}" for title in titles).rstrip())
    largest = 0.0
    for step, published in PUBLISHED.items():
        pairs = [(history[metric][step], theirs) for metric, theirs in zip(METRICS, published)]
        print(f"{step:4}  " + "   ".join(f"{ours:.6f} ({theirs:.6f})" for ours, theirs in pairs))
        largest = max(largest, *(abs(ours - theirs) for ours, theirs in pairs))
    print(f"Largest difference: {largest:.1e}")

    curves = tg.plot.history(history, xlabel="step", start=0, labels=("training", "test"))
    _cli.save_figures(args.out, {"b_curves": curves})


parser = _cli.parser(__doc__)

if __name__ == "__main__":
    _cli.run(main, parser)
