"""The figure of a training run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..engine.numpy_api.dispatch import value_of
from .style import as_typed, colour, figure_maker, legend


@figure_maker
def history(
    history: Mapping[str, Sequence[float]] | Sequence[Any],
    metric: str | None = None,
    ax: Axes | None = None,
    *,
    xlabel: str = "epoch",
    start: int = 1,
    labels: tuple[str, str] = ("training", "validation"),
) -> Any:
    """The figure of what `fit` returned, with a panel for each metric; or of a list of losses.

    `metric` picks one panel, which `ax` can then hold. The horizontal axis counts from `start`.
    """
    curves = history if hasattr(history, "keys") else {"loss": history}
    history = {name: [*map(value_of, values)] for name, values in dict[str, Any](curves).items()}
    known = list(dict.fromkeys(name.removeprefix("val_") for name in history))
    if not known or metric not in (None, *known):
        raise ValueError(
            f"this history has the metrics {known}, so it can't show {metric or 'any'}"
        )
    metrics = [metric] if metric else known[:1] if ax else known
    layout: Any = {"figsize": (5 * len(metrics), 3.8), "layout": "constrained"}
    axes = [ax] if ax else plt.subplots(1, len(metrics), squeeze=False, **layout)[1][0]
    for name, panel in zip(metrics, axes):
        lines = {}
        for number, (key, dashes) in enumerate([(name, "-"), (f"val_{name}", "--")]):
            if key in history:
                steps = range(start, start + len(history[key]))
                style: Any = {"color": colour(number), "marker": "o" if len(steps) < 10 else ""}
                (lines[labels[number]],) = panel.plot(steps, history[key], dashes, **style)
        panel.set_xlabel(xlabel, **as_typed())
        panel.set_ylabel("accuracy (fraction right)" if name == "accuracy" else name, **as_typed())
        panel.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        panel.grid(alpha=0.3)
        corner = "lower right" if name in ("accuracy", "r2") else "best"
        legend(panel, list(lines.values()), list(lines), loc=corner)
    return axes[0].figure
