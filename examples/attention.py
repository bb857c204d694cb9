"""A small transformer reads this project's course letter by letter, and then writes some more."""

import re
from argparse import Namespace
from pathlib import Path

import _cli
import numpy as np

import tinygrad_iris as tg
from tinygrad_iris.nn import Embedding, LayerNorm, Linear, ReLU, SelfAttention, Sequential

COURSE = Path(__file__).parents[1] / "docs" / "course"
CONTEXT, WIDTH, DTYPE = 24, 48, np.float32


class Block(tg.nn.Module):
    """Attention lets each letter look back at earlier ones. Then each thinks by itself."""

    def __init__(self) -> None:
        self.attend = Sequential(
            LayerNorm(WIDTH, dtype=DTYPE), SelfAttention(WIDTH, 4, causal=True, dtype=DTYPE)
        )
        self.think = Sequential(
            LayerNorm(WIDTH, dtype=DTYPE),
            *(Linear(WIDTH, 3 * WIDTH, DTYPE), ReLU(), Linear(3 * WIDTH, WIDTH, DTYPE)),
        )

    def forward(self, x: tg.Tensor) -> tg.Tensor:
        x = x + self.attend(x)  # adding to x leaves the gradient a straight way back
        return x + self.think(x)


class Transformer(tg.nn.Module):
    def __init__(self, n_letters: int) -> None:
        self.letters = Embedding(n_letters, WIDTH, DTYPE)
        self.places = Embedding(CONTEXT, WIDTH, DTYPE)  # attention alone can't tell the order
        last = LayerNorm(WIDTH, dtype=DTYPE), Linear(WIDTH, n_letters, DTYPE)
        self.layers = Sequential(Block(), Block(), *last)

    def forward(self, text: np.ndarray) -> tg.Tensor:
        """At each place, a score for each letter that might come next."""
        return self.layers(self.letters(text) + self.places(np.arange(text.shape[1])))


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
        odds = tg.predict_proba(model, text[-CONTEXT:])[-1].astype(float) ** 2  # lean to the likely
        text.append(rng.choice(len(odds), p=odds / odds.sum()))
    return text


def main(args: Namespace) -> None:
    letters, text = np.unique(list(read_course()), return_inverse=True)
    train, test = np.split(text, [len(text) * 9 // 10])
    print(f"{len(text):,} letters of {len(letters)} kinds")

    tg.manual_seed(0)
    model = Transformer(len(letters))
    optimizer = tg.optim.AdamW(model.parameters(), lr=0.005, weight_decay=0.1)
    validation = examples(test, CONTEXT)
    history = tg.fit(
        model, *examples(train, 5), optimizer, epochs=args.epochs, validation=validation
    )
    counts = np.bincount(train, minlength=len(letters)) + 1
    by_frequency = -np.log(counts / counts.sum())[test].mean()
    print(
        f"Loss on new text: {history['val_loss'][-1]:.2f}; by frequency alone: {by_frequency:.2f}"
    )

    start = np.searchsorted(letters, list("the gradient ")).tolist()
    print("\n" + "".join(letters[write(model, start, 300)]) + "\n")
    _cli.save_figures(
        args.out, {"attention": tg.plot.history(history, labels=("seen", "new text"))}
    )


if __name__ == "__main__":
    parser = _cli.parser(__doc__)
    parser.add_argument("--epochs", type=int, default=8, help="default: 8")
    _cli.run(main, parser)
