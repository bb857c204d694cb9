"""The first six derivatives of tanh, each made by applying grad to the one before."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import _cli
import matplotlib.pyplot as plt
import numpy as np

import tinygrad_iris as tg

COLOURS = ("#000000", "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")


def derivative(f: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Each output depends on one input, so the gradient of their sum holds all the derivatives."""
    return tg.grad(lambda x: np.sum(f(x)))


def main(args: Namespace) -> None:
    x = np.linspace(-3, 3, 601)
    _, ax = plt.subplots(figsize=(8, 4.5), layout="constrained")
    f: Callable[[Any], Any] = np.tanh
    for order, colour in enumerate(COLOURS):
        y = f(x)
        peak = np.abs(y).max()
        print(f"derivative {order}: {y[300] + 0:3.0f} at 0, and at most {peak:.3g} in size")
        label = f"derivative {order}, ÷ {peak:.3g}" if order else "tanh"
        ax.plot(x, y / peak, "--" if order % 2 else "-", color=colour, label=label)
        f = derivative(f)
    ax.set(xlabel="x", ylabel="value, as a fraction of its peak", title="tanh and its derivatives")
    ax.figure.legend(loc="outside right center")
    _cli.save_figures(args.out, {"tanh_derivatives": ax})


if __name__ == "__main__":
    _cli.run(main, _cli.parser(__doc__))
