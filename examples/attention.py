"""A causal self-attention block, made of NumPy calls. It learns to say a sequence backwards."""

from argparse import Namespace

import _cli
import matplotlib.pyplot as plt
import numpy as np

import tinygrad_iris as tg

N_DIGITS, LENGTH, WIDTH = 10, 5, 24


def make_sequences(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The text is like 3 1 4 1 5 5 1 4 1 3. Each digit of its second half must be predicted."""
    digits = rng.integers(N_DIGITS, size=(n, LENGTH))
    text = np.concatenate([digits, digits[:, ::-1]], axis=1)
    return text[:, :-1], text[:, LENGTH:]


class Attention(tg.nn.Module):
    def __init__(self, rng: np.random.Generator) -> None:
        self.digits = tg.Tensor(rng.normal(0, 0.3, (N_DIGITS, WIDTH)), requires_grad=True)
        self.places = tg.Tensor(rng.normal(0, 0.3, (2 * LENGTH - 1, WIDTH)), requires_grad=True)
        self.query, self.key, self.value = (tg.nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.output = tg.nn.Linear(WIDTH, N_DIGITS)

    def embed(self, text: np.ndarray) -> tg.Tensor:
        return self.digits[text] + self.places

    def weights(self, x: tg.Tensor) -> tg.Tensor:
        """How much each place looks at each other one. It may not look ahead."""
        scores = self.query(x) @ self.key(x).swapaxes(1, 2) / np.sqrt(WIDTH)
        is_past = np.tri(x.shape[1], dtype=bool)
        return tg.softmax(np.where(is_past, scores, -np.inf))

    def forward(self, text: np.ndarray) -> tg.Tensor:
        x = self.embed(text)
        x = x + self.weights(x) @ self.value(x)
        return self.output(x[:, LENGTH - 1 :])


def main(args: Namespace) -> None:
    tg.manual_seed(0)
    rng = np.random.default_rng(0)
    train, test = make_sequences(1000, rng), make_sequences(300, rng)
    model = Attention(rng)
    history = tg.fit(model, *train, epochs=10, validation=test)
    print(f"Accuracy on new sequences: {history['val_accuracy'][-1]:.1%}")

    _, ax = plt.subplots(figsize=(5.5, 4.5), layout="constrained")
    looks = model.weights(model.embed(test[0])).numpy().mean(axis=0)
    ax.figure.colorbar(ax.imshow(looks, cmap="Blues"), label="mean attention weight")
    ax.set(xlabel="place looked at", ylabel="place that looks")
    ax.set_title(f"From place {LENGTH - 1} on, each looks at the next digit to say", fontsize=10)
    _cli.save_figures(args.out, {"attention": ax})


if __name__ == "__main__":
    _cli.run(main, _cli.parser(__doc__))
