"""Newton's method against gradient descent, in the curved valley of Rosenbrock's function."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import _cli
import matplotlib.pyplot as plt
import numpy as np

import tinygrad_iris as tg

START, MINIMUM = np.array([-1.2, 1.0]), np.array([1.0, 1.0])


def rosenbrock(p: Any) -> Any:
    return (1 - p[0]) ** 2 + 100 * (p[1] - p[0] ** 2) ** 2


def descent_step(p: np.ndarray) -> np.ndarray:
    return p - 0.001 * tg.grad(rosenbrock)(p)


def newton_step(p: np.ndarray) -> np.ndarray:
    """Jump to the bottom of the bowl that matches the gradient and the curvature here."""
    return p - np.linalg.solve(tg.hessian(rosenbrock)(p), tg.grad(rosenbrock)(p))


def follow(step: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    path = [START]
    while len(path) <= 5000 and np.linalg.norm(path[-1] - MINIMUM) > 1e-6:
        path.append(step(path[-1]))
    return np.array(path)


def main(args: Namespace) -> None:
    _, ax = plt.subplots(figsize=(6.5, 5), layout="constrained")
    grid = np.meshgrid(np.linspace(-1.6, 1.6, 300), np.linspace(-3.6, 2, 300))
    ax.contour(*grid, rosenbrock(grid), np.logspace(-0.5, 3, 8), colors="#BBBBBB", linewidths=0.7)
    methods = {
        "gradient descent": (descent_step, {"color": "#E69F00", "linewidth": 3}),
        "Newton's method": (newton_step, {"color": "#0072B2", "marker": "o"}),
    }
    for name, (step, style) in methods.items():
        path = follow(step)
        miss = np.linalg.norm(path[-1] - MINIMUM)
        print(f"{name}: {miss:.1e} from the minimum after {len(path) - 1} steps")
        ax.plot(*path.T, label=f"{name}, {len(path) - 1} steps", **style)
    for point, name in (START, "start"), (MINIMUM, "minimum"):
        ax.annotate(name, tuple(point), (-10, 0), textcoords="offset points", ha="right")
    ax.set(xlabel="x", ylabel="y", title="Two ways down Rosenbrock's valley")
    ax.legend(loc="lower left")
    _cli.save_figures(args.out, {"newton": ax})


if __name__ == "__main__":
    _cli.run(main, _cli.parser(__doc__))
