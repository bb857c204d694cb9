"""The runs on which the optimizers must match PyTorch's. To record PyTorch's results again:

pip install ".[bench]" && python tests/benchmarks/record_pytorch.py
"""

from pathlib import Path

import numpy as np

RECORD = Path(__file__).with_name("pytorch_results.json")
CASES = {
    "plain SGD": ("SGD", {"lr": 0.05}),
    "momentum": ("SGD", {"lr": 0.02, "momentum": 0.9, "weight_decay": 0.01}),
    "Nesterov": ("SGD", {"lr": 0.02, "momentum": 0.8, "nesterov": True}),
    "Adam": ("Adam", {}),
    "Adam, all set": ("Adam", {"lr": 0.03, "betas": (0.8, 0.9), "eps": 1e-3, "weight_decay": 0.1}),
    "AdamW": ("AdamW", {"lr": 0.03}),
    "AdamW, strong decay": ("AdamW", {"lr": 0.01, "weight_decay": 0.5}),
}


def descend(tensor, optimizers, kind, settings):
    """100 steps in float64, with either library. The bias has no gradient on every third one."""
    x = tensor(np.sin(np.arange(12.0)).reshape(4, 3))
    weight = tensor(np.cos(np.arange(6.0)).reshape(3, 2), requires_grad=True)
    bias = tensor(np.array([0.5, -0.5]), requires_grad=True)
    optimizer = getattr(optimizers, kind)([weight, bias], **settings)
    for step in range(100):
        hidden = x @ weight + bias if step % 3 else x @ weight
        optimizer.zero_grad()
        ((hidden.tanh() - x[:, :2]) ** 2).mean().backward()
        optimizer.step()
    return [value for p in (weight, bias) for value in p.detach().numpy().ravel().tolist()]
