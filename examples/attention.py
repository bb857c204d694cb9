"""A small transformer reads this project's course letter by letter, and then writes some more."""

import re
from argparse import Namespace
from pathlib import Path

import _cli
import numpy as np

import tinygrad_iris as tg
from tinygrad_iris.nn import Embedding, LayerNorm, Linear, ReLU, SelfAttention, Sequential

COURSE = Path(__file__).parents[1] / "docs" / "course"
CONTEXT, WIDTH = 24, 48


class Block(tg.nn.Module):
    """Attention lets each letter look back. A feed-forward block then works on each by itself."""

    def __init__(self) -> None:
        self.attention = Sequential(LayerNorm(WIDTH), SelfAttention(WIDTH, n_heads=4, causal=True))
        self.feed_forward = Sequential(
            LayerNorm(WIDTH),
            Linear(WIDTH, 3 * WIDTH),
            ReLU(),
            Linear(3 * WIDTH, WIDTH),
        )

    def forward(self, x: tg.Tensor) -> tg.Tensor:
        x = x + self.attention(x)  # a residual connection gives the gradient a straight way back
        return x + self.feed_forward(x)


class Transformer(tg.nn.Module):
    def __init__(self, n_letters: int) -> None:
        self.token_embedding = Embedding(n_letters, WIDTH)
        self.positional_embedding = Embedding(CONTEXT, WIDTH)  # attention alone knows no order
        self.layers = Sequential(Block(), Block(), LayerNorm(WIDTH), Linear(WIDTH, n_letters))

    def forward(self, text: np.ndarray) -> tg.Tensor:
        """At each position, a logit for each letter that might come next."""
        positions = np.arange(text.shape[1])
        return self.layers(self.token_embedding(text) + self.positional_embedding(positions))


def read_course() -> str:
    """The course's sentences, without its code, tables and links."""
    text = " ".join(page.read_text(encoding="utf-8") for page in sorted(COURSE.glob("*.md")))
    text = re.sub(r"(?ms)```.*?```|^[|#<>!].*?$|\]\(.*?\)", " ", text).lower()
    return " ".join(re.sub(r"[^a-z.,\s]", "", text).split())


def examples(text: np.ndarray, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Stretches of the text, and the same stretches one letter later."""
    stretches = np.lib.stride_tricks.sliding_window_view(text, CONTEXT + 1)[::stride]
    return stretches[:, :-1], stretches[:, 1:]


def write(model: Transformer, text: list[int], length: int) -> list[int]:
    rng = np.random.default_rng(0)
    for _ in range(length):
        p = tg.predict_proba(model, text[-CONTEXT:])[-1].astype(float)
        p = p**2  # a temperature of 1/2, which leans to the likely letters
        text.append(rng.choice(len(p), p=p / p.sum()))
    return text


def main(args: Namespace) -> None:
    letters, text = np.unique(list(read_course()), return_inverse=True)
    train, test = np.split(text, [len(text) * 9 // 10])
    print(f"{len(text):,} letters of {len(letters)} kinds")

    tg.manual_seed(0)
    model = Transformer(len(letters)).astype(np.float32)
    optimizer = tg.optim.AdamW(model.parameters(), lr=0.005, weight_decay=0.1)
    x, y = examples(train, stride=5)
    validation = examples(test, stride=CONTEXT)
    history = tg.fit(model, x, y, optimizer, epochs=args.epochs, validation=validation)
    counts = np.bincount(train, minlength=len(letters)) + 1
    by_frequency = -np.log(counts / counts.sum())[test].mean()
    loss = history["val_loss"][-1]
    print(f"Loss on new text: {loss:.2f}; by frequency alone: {by_frequency:.2f}")

    start = np.searchsorted(letters, list("the gradient ")).tolist()
    print("\n" + "".join(letters[write(model, start, 300)]) + "\n")
    curves = tg.plot.history(history, labels=("seen", "new text"))
    _cli.save_figures(args.out, {"attention": curves})


if __name__ == "__main__":
    parser = _cli.parser(__doc__)
    parser.add_argument("--epochs", type=int, default=8, help="default: 8")
    _cli.run(main, parser)
