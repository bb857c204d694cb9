"""A Gaussian process, whose kernel is fitted by the gradient of its marginal likelihood."""

from argparse import Namespace
from typing import Any

import _cli
import matplotlib.pyplot as plt
import numpy as np

import tinygrad_iris as tg

NOISE = 0.2


def kernel(logs: dict[str, Any], a: np.ndarray, b: np.ndarray) -> Any:
    """How alike the values at two places are. Each parameter is a log, and so stays positive."""
    distances = (a[:, None] - b) / np.exp(logs["length"])
    return np.exp(2 * logs["height"] - distances**2 / 2)


def covariance(logs: dict[str, Any], x: np.ndarray) -> Any:
    return kernel(logs, x, x) + np.exp(2 * logs["noise"]) * np.eye(len(x))


def negative_log_likelihood(logs: dict[str, Any], x: np.ndarray, y: np.ndarray) -> Any:
    """Of the marginal likelihood: for each point, and less a constant."""
    k = covariance(logs, x)
    return (y @ np.linalg.solve(k, y) + np.linalg.slogdet(k).logabsdet) / (2 * len(x))


def main(args: Namespace) -> None:
    rng = np.random.default_rng(0)
    x = rng.uniform(-4, 4, 60)
    y = np.sin(2 * x) + rng.normal(0, NOISE, len(x))

    logs = {"length": 0.0, "height": 0.0, "noise": 0.0}
    for _ in range(200):
        gradient = tg.grad(negative_log_likelihood)(logs, x, y)
        logs = {name: logs[name] - 0.3 * gradient[name] for name in logs}
    print(", ".join(f"{name} {np.exp(value):.3f}" for name, value in logs.items()))
    print(f"The data were made with a noise of {NOISE}.")

    grid = np.linspace(-6, 6, 400)
    across = kernel(logs, x, grid)
    weights = np.linalg.solve(covariance(logs, x), across)
    mean = y @ weights
    band = 2 * np.sqrt(np.exp(2 * logs["height"]) - np.sum(across * weights, axis=0))
    _, ax = plt.subplots(figsize=(8, 4), layout="constrained")
    ax.fill_between(
        grid, mean - band, mean + band, color="#CFE6F5", label="two standard deviations"
    )
    ax.plot(grid, mean, color="#0072B2", label="mean")
    ax.plot(x, y, "k.", label="data")
    ax.set(xlabel="x", ylabel="y", title="Away from its data, a Gaussian process is unsure")
    ax.legend(loc="lower center", ncols=3)
    _cli.save_figures(args.out, {"gaussian_process": ax})


if __name__ == "__main__":
    _cli.run(main, _cli.parser(__doc__))
