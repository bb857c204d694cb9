"""The layers that must match PyTorch's. tests/benchmarks/record_pytorch.py records its results."""

from functools import partial
from pathlib import Path

import numpy as np

from tinygrad_iris import nn

RECORD = Path(__file__).with_name("pytorch_layers.json")


class Padded(nn.SelfAttention):
    """Its samples are padded at the end, at the start, and throughout."""

    MASK = ((True, True, False), (False, True, True), (False, False, False))

    def forward(self, x):
        return super().forward(x, mask=self.MASK)


class Cross(nn.CrossAttention):
    """The first two steps attend to the other three."""

    def forward(self, x):
        return super().forward(x[:, :2], x[:, 2:], getattr(self, "MASK", None))


class PaddedCross(Cross):
    MASK = Padded.MASK


# For each: the layer, its arguments, and the shape of its input.
CASES = {
    "convolution": (nn.Conv2d, (2, 3, 3), (2, 4, 5, 2)),
    "strides and padding": (nn.Conv2d, (2, 2, 3, 2, 1), (2, 6, 5, 2)),
    "a stride past the kernel": (nn.Conv2d, (1, 2, 2, 3, 2), (1, 4, 4, 1)),
    "pooling with rows left over": (nn.MaxPool2d, (2,), (2, 5, 7, 2)),
    "BatchNorm": (nn.BatchNorm, (3, 0.3), (4, 3)),
    "BatchNorm on images": (nn.BatchNorm, (2,), (2, 3, 2, 2)),
    "LayerNorm": (nn.LayerNorm, (4,), (2, 3, 4)),
    "Embedding": (nn.Embedding, (4, 3), (2, 5)),
    "RNN": (nn.RNN, (3, 2), (2, 4, 3)),
    "GRU": (nn.GRU, (3, 2), (2, 4, 3)),
    "attention": (nn.SelfAttention, (4,), (2, 3, 4)),
    "causal attention with two heads": (nn.SelfAttention, (4, 2, True), (2, 3, 4)),
    "attention with padding": (Padded, (4, 2), (3, 3, 4)),
    "causal attention with padding": (Padded, (4, 2, True), (3, 3, 4)),
    "convolution with no bias": (partial(nn.Conv2d, bias=False), (2, 3, 2), (2, 3, 4, 2)),
    "an oblong convolution": (nn.Conv2d, (2, 2, (1, 3), (1, 2), (0, 2)), (2, 3, 5, 2)),
    "same padding": (nn.Conv2d, (1, 2, (3, 5), 1, "same"), (1, 4, 4, 1)),
    "overlapping, padded pooling": (nn.MaxPool2d, (3, 2, 1), (2, 5, 4, 2)),
    "oblong pooling": (nn.MaxPool2d, ((1, 2), (2, 1), (0, 1)), (2, 3, 4, 2)),
    "average pooling": (nn.AvgPool2d, (2,), (2, 5, 4, 2)),
    "padded average pooling": (nn.AvgPool2d, ((3, 2), (1, 2), 1), (1, 3, 4, 2)),
    "cross-attention": (Cross, (4, 2), (2, 5, 4)),
    "cross-attention with padding": (PaddedCross, (4, 2), (3, 5, 4)),
    "GELU": (nn.GELU, (), (2, 5)),
    "LeakyReLU": (nn.LeakyReLU, (0.2,), (2, 5)),
}
CLASS_WEIGHTS = [0.5, 2.0, 1.0]
LABELS = {"numbers": [1, 1, 0, 2], "probabilities": [[0.2, 0.5, 0.3], [0, 1, 0]] * 2}


def numbers(shape, seed):
    """Irregular values that don't depend on a random generator."""
    return np.sin((seed + 1.7) * np.arange(1.0, np.prod(shape) + 1) ** 1.3).reshape(shape)


def prepared(name):
    """A layer with fixed weights, and an input for it."""
    kind, arguments, shape = CASES[name]
    layer, x = kind(*arguments), numbers(shape, 0)
    for seed, p in enumerate(layer.parameters(), 1):
        p.data = numbers(p.shape, seed)
    return layer, (np.abs(x) * 3.99).astype(int) if kind is nn.Embedding else x
