"""Three networks as a course's handouts write them, for a hand-written step in float32.

Each is written once. `lib` supplies the layers, and the calls that the two libraries spell
differently. PyTorch's images have their channels first, and ours last.
"""

from functools import partial
from types import SimpleNamespace

import numpy as np

N_TOKENS = 64


def our_library():
    import tinygrad_iris as tg

    def in_float32(layer):
        return partial(layer, dtype=np.float32)

    return SimpleNamespace(
        **{name: in_float32(getattr(tg.nn, name)) for name in ("Linear", "LayerNorm", "Embedding")},
        Conv2d=in_float32(tg.nn.Conv2d),
        BatchNorm=in_float32(tg.nn.BatchNorm),
        tanh=np.tanh,
        stack=np.stack,
        zeros=lambda shape: tg.Tensor(np.zeros(shape, np.float32)),
        positions=np.arange,
        hide_future=lambda scores: np.where(np.tri(scores.shape[-1], dtype=bool), scores, -np.inf),
        pool=lambda images: images.mean(axis=(1, 2)),
    )


def pytorch_library():
    import torch

    def hide_future(scores):
        return scores.masked_fill(torch.ones(scores.shape[-2:], dtype=bool).triu(1), -np.inf)

    return SimpleNamespace(
        **{name: getattr(torch.nn, name) for name in ("Linear", "LayerNorm", "Embedding")},
        Conv2d=torch.nn.Conv2d,
        BatchNorm=torch.nn.BatchNorm2d,
        tanh=torch.tanh,
        stack=torch.stack,
        zeros=torch.zeros,
        positions=torch.arange,
        hide_future=hide_future,
        pool=lambda images: images.mean(dim=(2, 3)),
    )


# Each network returns its layers and its forward function.


def gpt(lib, width=64, n_heads=4, context=64):
    def block():
        norms = [lib.LayerNorm(width) for _ in range(2)]
        sizes = [(width, width)] * 4 + [(width, 4 * width), (4 * width, width)]
        return norms + [lib.Linear(*size) for size in sizes]

    def gelu(x):
        return 0.5 * x * (1 + lib.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))

    tokens, positions = lib.Embedding(N_TOKENS, width), lib.Embedding(context, width)
    blocks, norm, head = (
        [block() for _ in range(3)],
        lib.LayerNorm(width),
        lib.Linear(width, N_TOKENS),
    )

    def forward(text):
        batch, time = text.shape
        x = tokens(text) + positions(lib.positions(time))
        for first, second, *projections, output, up, down in blocks:
            h = first(x)
            q, k, v = (p(h).reshape(batch, time, n_heads, -1).swapaxes(1, 2) for p in projections)
            attention = lib.hide_future(q @ k.mT / np.sqrt(width // n_heads)).softmax(-1)
            x = x + output((attention @ v).swapaxes(1, 2).reshape(batch, time, width))
            x = x + down(gelu(up(second(x))))
        return head(norm(x))

    return [tokens, positions, *(layer for each in blocks for layer in each), norm, head], forward


def lstm(lib, width=64):
    tokens, head = lib.Embedding(N_TOKENS, width), lib.Linear(width, N_TOKENS)
    from_input, from_state = lib.Linear(width, 4 * width), lib.Linear(width, 4 * width)

    def forward(text):
        x, states = tokens(text), []
        h = c = lib.zeros((len(text), width))
        for t in range(text.shape[1]):
            gates = from_input(x[:, t]) + from_state(h)
            i, f, g, o = (gates[:, n * width : (n + 1) * width] for n in range(4))
            c = f.sigmoid() * c + i.sigmoid() * lib.tanh(g)
            h = o.sigmoid() * lib.tanh(c)
            states.append(h)
        return head(lib.stack(states, 1))

    return [tokens, head, from_input, from_state], forward


def resnet(lib, width=16):
    def convolution(channels):
        return [lib.Conv2d(channels, width, 3, padding=1), lib.BatchNorm(width)]

    stem, head = convolution(3), lib.Linear(width, 10)
    blocks = [convolution(width) + convolution(width) for _ in range(2)]

    def forward(images):
        x = stem[1](stem[0](images)).relu()
        for first, first_norm, second, second_norm in blocks:
            x = (x + second_norm(second(first_norm(first(x)).relu()))).relu()
        return head(lib.pool(x))

    return [*stem, *blocks[0], *blocks[1], head], forward


# For each: the network, and the shape of a batch.
HANDOUTS = {
    "a three-block GPT, width 64, 64 steps, batch 16": (gpt, (16, 64)),
    "an LSTM by hand, width 64, 32 steps, batch 32": (lstm, (32, 32)),
    "residual blocks with BatchNorm, 32 × 32, batch 32": (resnet, (32, 32, 32, 3)),
}


def ours(network, batches):
    import tinygrad_iris as tg

    tg.manual_seed(0)
    layers, forward = network(our_library())
    optimizer = tg.optim.Adam(p for layer in layers for p in layer.parameters())
    return optimizer, lambda x, y: tg.cross_entropy(forward(x), y), batches


def pytorch(network, batches):
    import torch

    layers, forward = network(pytorch_library())
    params = [(layer, p) for layer in layers for p in layer.parameters()]
    for (layer, p), start in zip(params, ours(network, batches)[0].params, strict=True):
        value = start.numpy().transpose(3, 2, 0, 1) if p.ndim == 4 else start.numpy()
        p.data.copy_(torch.tensor(value.T if isinstance(layer, torch.nn.Linear) else value))

    def loss_of(x, y):
        return torch.nn.functional.cross_entropy(forward(x).flatten(0, -2), y)

    batches = [(x.transpose(0, 3, 1, 2).copy() if x.ndim == 4 else x, y) for x, y in batches]
    batches = [(torch.tensor(x), torch.tensor(y.ravel())) for x, y in batches]
    return torch.optim.Adam([p for _, p in params], fused=True), loss_of, batches


def handout_step(name, network, batches):
    optimizer, loss_of, batches = (ours if name == "ours" else pytorch)(network, batches)

    def step(x, y):
        optimizer.zero_grad()
        (loss := loss_of(x, y)).backward()
        optimizer.step()
        return loss

    return step, batches
