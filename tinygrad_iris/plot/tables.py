"""Figures of a dataset."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..data.dataset import Dataset
from .style import (
    Feature,
    as_typed,
    class_legend,
    class_style,
    classes_in,
    colour,
    feature_axes,
    figure_maker,
    panel,
    position,
)

_MOST_PAIRED_FEATURES = 10


def _draw_points(ax: Axes, data: Dataset, across: int, up: int, size: float) -> None:
    for number in classes_in(data):
        rows = data.x[data.y == number]
        ax.plot(rows[:, across], rows[:, up], markersize=size, alpha=0.75, **class_style(number))


@figure_maker
def scatter(data: Dataset, features: Sequence[Feature] = (0, 1), ax: Axes | None = None) -> Axes:
    """Two features, by name or number, with one colour and marker for each class."""
    ax = panel(ax)
    _draw_points(ax, data, *feature_axes(ax, data, features), size=5)
    class_legend(ax, data, loc="best" if len(data) < 10_000 else "upper left")  # "best" is slow
    return ax


@figure_maker
def pairs(data: Dataset, features: Sequence[Feature] | None = None) -> Figure:
    """Each feature against each other one, with histograms on the diagonal. It takes up to 10."""
    names = data.feature_names
    shown = range(len(names)) if features is None else [position(f, names) for f in features]
    n = len(shown)
    if not 0 < n <= _MOST_PAIRED_FEATURES:
        raise ValueError(f"pick 1 to {_MOST_PAIRED_FEATURES} features with features=, not {n}")
    width, height = max(4.0, 1.9 * n) + 0.8, max(4.0, 1.9 * n) + 1
    figure, grid = plt.subplots(n, n, figsize=(width, height), squeeze=False)
    # Margins in inches. An automatic layout takes longer than drawing all the panels.
    figure.subplots_adjust(0.8 / width, 0.6 / height, 0.98, 1 - 0.5 / height, 0.08, 0.08)
    edges = {feature: np.histogram_bin_edges(data.x[:, feature], 16) for feature in shown}
    limits = {f: (e[0] - (e[1] - e[0]), e[-1] + (e[1] - e[0])) for f, e in edges.items()}
    for (row, column), ax in np.ndenumerate(grid):
        across, up = shown[column], shown[row]
        ax.set(xlim=limits[across], ylim=limits[up])
        if row == column:  # the vertical scale serves the row, so the histograms only fill it
            values = [data.x[data.y == c, up] for c in classes_in(data)]
            heights = np.array([np.histogram(each, edges[up])[0] for each in values])
            for number, counts in zip(classes_in(data), heights / (1.1 * heights.max())):
                style = {"color": colour(number), "transform": ax.get_xaxis_transform()}
                ax.stairs(counts, edges[up], fill=True, alpha=0.55, **style)
        else:
            _draw_points(ax, data, across, up, size=3.5)
        ax.set_xlabel(names[across], **as_typed()) if row == n - 1 else ax.set_xticks([])
        ax.set_ylabel(names[up], **as_typed()) if column == 0 else ax.set_yticks([])
    columns = min(len(classes_in(data)), 7)
    class_legend(figure, data, loc="upper center", ncols=columns, frameon=False)
    return figure
