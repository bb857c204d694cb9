"""A physics-informed network solves u'' + u' + 4u = 0, a damped spring, with no data at all."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import _cli
import matplotlib.pyplot as plt
import numpy as np

import tinygrad_iris as tg
from tinygrad_iris.nn import Linear, Sequential, Tanh

END = 3.0


def derivative(f: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Each output depends on one input, so the gradient of their sum holds all the derivatives."""
    return tg.grad(lambda t: f(t).sum())


def exact(t: np.ndarray) -> np.ndarray:
    frequency = np.sqrt(15) / 2
    return np.exp(-t / 2) * (np.cos(frequency * t) + np.sin(frequency * t) / (2 * frequency))


def main(args: Namespace) -> None:
    tg.manual_seed(0)
    network = Sequential(Linear(1, 16), Tanh(), Linear(16, 1))

    def u(t: Any) -> Any:
        """Whatever the network says, this starts at rest at 1."""
        return 1 + t**2 * network(t - END / 2)

    def residual_loss() -> tg.Tensor:
        """The derivatives with respect to t use the parameters, so this loss reaches those too."""
        t = np.linspace(0, END, 40)[:, None]
        return np.mean((derivative(derivative(u))(t) + derivative(u)(t) + 4 * u(t)) ** 2)

    result = tg.optim.conjugate_gradient(residual_loss, network.parameters(), 5000, tolerance=3e-5)
    print(f"Loss {result.loss:.1e}: {result.message}")

    t = np.linspace(0, END, 301)[:, None]
    found = u(t).numpy()
    print(f"Largest error: {np.abs(found - exact(t)).max():.1e}")
    _, ax = plt.subplots(figsize=(6.5, 4), layout="constrained")
    ax.plot(t, exact(t), color="#E69F00", linewidth=5, label="exact")
    ax.plot(t, found, "--", color="#0072B2", label="network")
    ax.set(xlabel="t", ylabel="u", title="A damped spring, learned from its equation alone")
    ax.legend()
    _cli.save_figures(args.out, {"physics": ax})


if __name__ == "__main__":
    _cli.run(main, _cli.parser(__doc__))
