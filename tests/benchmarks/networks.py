"""A hand-written Adam step on images and on sequences, in each library's own layers."""

from collections import deque
from itertools import cycle

import numpy as np
from baselines import flat_adam
from handouts import HANDOUTS, N_TOKENS, handout_step

WIDTH = 32
KEPT = ", last loss kept"  # as in a plain loop, where each graph lives until the next one is made
# For each: the shape of a batch.
NETWORKS = {
    "two convolutions, 8 × 8, batch 32": (32, 8, 8, 1),
    "two convolutions, 28 × 28, batch 64": (64, 28, 28, 1),
    "GRU, 16 steps, batch 32": (32, 16),
    "attention, 16 steps, batch 32": (32, 16),
    **{name: shape for name, (_, shape) in HANDOUTS.items()},
}


def our_network(network):
    import tinygrad_iris as tg
    from tinygrad_iris import nn

    tg.manual_seed(0)
    shape, f32 = NETWORKS[network], {"dtype": np.float32}
    if len(shape) == 4:
        return nn.Sequential(
            *(nn.Conv2d(1, 8, 3, padding=1, **f32), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(8, 16, 3, padding=1, **f32), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Flatten(), nn.Linear(shape[1] ** 2, 10, **f32)),
        )
    is_gru = network.startswith("GRU")
    middle = nn.GRU(WIDTH, WIDTH, **f32) if is_gru else nn.SelfAttention(WIDTH, 4, True, **f32)
    return nn.Sequential(
        nn.Embedding(N_TOKENS, WIDTH, **f32), middle, nn.Linear(WIDTH, N_TOKENS, **f32)
    )


def ours(model, batches):
    import tinygrad_iris as tg

    optimizer = tg.optim.Adam(model.parameters())

    def step(x, y):
        optimizer.zero_grad()
        (loss := tg.cross_entropy(model(x), y)).backward()
        optimizer.step()
        return loss

    return step, batches


def pytorch(model, batches):
    import torch
    from torch import nn

    w = [torch.tensor(p.numpy()) for p in model.parameters()]
    if batches[0][0].ndim == 4:
        layers = nn.Sequential(
            *(nn.Conv2d(1, 8, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(8, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Flatten(), nn.Linear(*w[4].shape)),
        )
        last = w[4].reshape(-1, 16, 10).permute(2, 1, 0).flatten(1)  # its channels come first
        w = [w[0].permute(3, 2, 0, 1), w[1], w[2].permute(3, 2, 0, 1), w[3], last, w[5]]
        forward, batches = layers, [(x.transpose(0, 3, 1, 2).copy(), y) for x, y in batches]
    else:
        if type(model[1]).__name__ == "GRU":
            mix = middle = nn.GRU(WIDTH, WIDTH, batch_first=True)
            middle_w = [torch.cat([w[at + 4].t(), w[at].t()]) for at in (1, 3, 2, 4)]
        else:
            middle = nn.MultiheadAttention(WIDTH, 4, batch_first=True)
            middle_w = [torch.cat(w[1:7:2], 1).T, torch.cat(w[2:7:2]), w[7].T, w[8]]
            mask = nn.Transformer.generate_square_subsequent_mask(batches[0][0].shape[1])

            def mix(x):
                return middle(x, x, x, attn_mask=mask, is_causal=True, need_weights=False)

        layers = nn.ModuleList([nn.Embedding(N_TOKENS, WIDTH), middle, nn.Linear(WIDTH, N_TOKENS)])
        w = [w[0], *middle_w, w[-2].T, w[-1]]

        def forward(x):
            return layers[2](mix(layers[0](x))[0]).flatten(0, 1)

    for p, value in zip(layers.parameters(), w, strict=True):
        p.data.copy_(value)
    optimizer = torch.optim.Adam(layers.parameters(), fused=True)

    def step(x, y):
        optimizer.zero_grad()
        (loss := nn.functional.cross_entropy(forward(x), y)).backward()
        optimizer.step()
        return loss

    return step, [(torch.tensor(x), torch.tensor(y.ravel())) for x, y in batches]


def mygrad(model, batches):
    import mygrad as mg
    from mygrad.nnet import conv_nd, max_pool, relu, softmax_crossentropy

    w = [p.numpy() for p in model.parameters()]
    for at in 0, 2:
        w[at], w[at + 1] = w[at].transpose(3, 2, 0, 1), w[at + 1][:, None, None]
    w[4] = w[4].reshape(-1, 16, 10).transpose(1, 0, 2).reshape(-1, 10)
    w, update = flat_adam(w, 1e-3)
    w = [mg.tensor(each, copy=False) for each in w]

    def step(x, y):
        for at in 0, 2:
            x = max_pool(relu(conv_nd(x, w[at], stride=1, padding=1) + w[at + 1]), (2, 2), 2)
        (loss := softmax_crossentropy(x.reshape(len(y), -1) @ w[4] + w[5], y)).backward()
        update([p.grad for p in w])
        return loss

    return step, [(x.transpose(0, 3, 1, 2).copy(), y) for x, y in batches]


def prepare_network(name, network):
    """The work of one step. It returns the loss after the first twenty, for all to agree on."""
    name, keeps_loss = name.removesuffix(KEPT), name.endswith(KEPT)
    rng, shape = np.random.default_rng(0), NETWORKS[network]
    if len(shape) == 4:
        batches = [
            (rng.random(shape, np.float32), rng.integers(10, size=shape[0])) for _ in range(10)
        ]
    else:
        batches = [tuple(rng.integers(N_TOKENS, size=(2, *shape))) for _ in range(10)]
    if network in HANDOUTS:
        step, batches = handout_step(name, HANDOUTS[network][0], batches)
    else:
        library = {"ours": ours, "PyTorch, fused": pytorch, "MyGrad": mygrad}[name]
        step, batches = library(our_network(network), batches)
    batches = cycle(batches)
    kept = deque(maxlen=int(keeps_loss))

    def work():
        kept.append(loss := step(*next(batches)))
        return loss.item()

    *_, result = (work() for _ in range(20))
    return lambda: work() and result
