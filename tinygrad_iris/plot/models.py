"""Figures of what a model predicts."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from ..data.dataset import Dataset
from ..engine.op import Array
from ..nn.module import Module
from ..training.evaluation import evaluate, predict, predict_proba
from ..training.support.inputs import InputSpec
from .style import (
    Feature,
    as_typed,
    class_legend,
    class_style,
    classes_in,
    colour,
    feature_axes,
    figure_maker,
    legend,
    panel,
    position,
)
from .tables import scatter

_GRID, _MOST_NUMBERS_AT_ONCE = 211, 2_000_000
_MOST_HELD_NAMED = 6
_MOST_CLASSES_COUNTED = 30
_LABEL: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 9}
_LABEL["bbox"] = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0}


def _probabilities(model: Module, data: Dataset, x: Array) -> Array:
    x = InputSpec(model).table(x, data.feature_names)
    if model.job == "values":
        raise ValueError("this model predicts values, not classes. Use tg.plot.predictions.")
    probabilities = predict_proba(model, x)
    if probabilities.shape[1] < len(data.class_names):
        raise ValueError(
            f"the model has {probabilities.shape[1]} outputs, but the dataset has the classes "
            f"{data.class_names}. Pass the dataset that the model was made for."
        )
    return probabilities


def _slice(model: Module, data: Dataset, across: int, up: int) -> tuple[Array, Array, Array, str]:
    """The probabilities over a grid of two features, and a line on where the others are held."""
    low, high = data.x.min(axis=0), data.x.max(axis=0)
    margin = 0.05 * np.where(high > low, high - low, 1)
    xs, ys = np.meshgrid(*np.linspace(low - margin, high + margin, _GRID).T[[across, up]])
    means, parts = data.x.mean(axis=0), []
    points = np.column_stack([xs.ravel(), ys.ravel()])
    for some in np.array_split(points, len(points) * len(means) // _MOST_NUMBERS_AT_ONCE + 1):
        rows = np.tile(means, (len(some), 1))
        rows[:, [across, up]] = some
        parts.append(_probabilities(model, data, rows))
    others = [i for i in range(len(means)) if i not in (across, up)]
    held = [f"{data.feature_names[i]} = {means[i]:.4g}" for i in others]
    listed = ", ".join(held) if len(held) <= _MOST_HELD_NAMED else f"the other {len(held)} features"
    note = "\n" + textwrap.fill(f"Held at the mean: {listed}", 70) if held else ""
    return xs, ys, np.concatenate(parts).reshape(_GRID, _GRID, -1), note


@figure_maker
def contours(
    model: Module,
    data: Dataset,
    features: Sequence[Feature] = (0, 1),
    levels: Sequence[float] = (0.5, 0.95),
    ax: Axes | None = None,
) -> Axes:
    """The points, each class's region, and the lines where its probability reaches `levels`."""
    ax = scatter(data, features, ax)
    across, up = feature_axes(ax, data, features)
    xs, ys, probabilities, note = _slice(model, data, across, up)
    to_panel = (ax.transData + ax.transAxes.inverted()).transform
    ax.set(xlim=(xs.min(), xs.max()), ylim=(ys.min(), ys.max()))
    taken = to_panel(data.x[:: len(data) // 500 + 1, [across, up]])
    for number in range(probabilities.shape[-1]):
        p = probabilities[..., number]
        if reached := sorted(level for level in set(levels) if p.min() < level < p.max()):
            dashes = ["solid" if level == min(levels) else "dashed" for level in reached]
            lines = ax.contour(xs, ys, p, reached, colors=colour(number), linestyles=dashes)
            for level, path in zip(reached, lines.get_paths()):
                spot = _clearest(to_panel(path.vertices), taken)
                ax.annotate(f"{level:g}", spot, None, "axes fraction", c=colour(number), **_LABEL)
                taken = np.vstack([taken, spot])
    for number in np.unique(probabilities.argmax(axis=-1)):  # fill where the class is likeliest
        lead = probabilities[..., number] - np.delete(probabilities, number, axis=-1).max(axis=-1)
        ax.contourf(xs, ys, lead, [0, 2], colors=[colour(number)], alpha=0.12, zorder=0)
    ax.set_title(f"Probability of each class{note}", fontsize=10, **as_typed())
    return ax


def _clearest(spots: Array, taken: Array) -> Array:
    """The spot for a label that is furthest from the points, the other labels and the frame."""
    to_others = np.linalg.norm(spots[:, None] - taken, axis=-1).min(axis=1)
    to_frame = np.minimum(spots, 1 - spots).min(axis=1)
    return spots[np.minimum(to_others, to_frame).argmax()]


@figure_maker
def surface(
    model: Module,
    data: Dataset,
    target: Feature,
    points: bool = False,
    features: Sequence[Feature] = (0, 1),
    ax: Any = None,
) -> Any:
    """One class's probability in 3-D. With `points`, its rows stand at 1 and the rest at 0."""
    chosen = position(target, data.class_names)
    if ax is None:
        ax = plt.figure(figsize=(6.5, 5.5), layout="constrained").add_subplot(projection="3d")
    elif ax.name != "3d":
        raise ValueError("a surface needs 3-D axes. Make them with add_subplot(projection='3d').")
    across, up = feature_axes(ax, data, features)
    xs, ys, probabilities, note = _slice(model, data, across, up)
    ax.computed_zorder = False  # or the surface would hide the points that lie on it
    style = {"cmap": "cividis", "vmin": 0, "vmax": 1, "rcount": 70, "ccount": 70, "linewidth": 0}
    ax.plot_surface(xs, ys, probabilities[..., chosen], alpha=0.5 if points else 1, **style)
    if points:
        for number in classes_in(data):
            rows, height = data.x[data.y == number], float(number == chosen)
            ax.plot(rows[:, across], rows[:, up], height, markersize=4, **class_style(number))
        class_legend(ax, data, loc="upper left")
    ax.set(zlabel="probability", zlim=(0, 1))
    ax.set_title(f"Probability of {data.class_names[chosen]}{note}", fontsize=10, **as_typed())
    ax.locator_params(nbins=5)
    ax.view_init(elev=25, azim=30)
    ax.set_box_aspect(None, zoom=0.9)
    return ax


@figure_maker
def confusion(model: Module, data: Dataset, ax: Axes | None = None) -> Axes:
    """How many rows of each class were given each prediction. Past 30 classes it has no numbers."""
    classes_in(data)
    probabilities = _probabilities(model, data, data.x)
    n = probabilities.shape[1]
    counts = np.bincount(data.y * n + probabilities.argmax(axis=1), minlength=n * n).reshape(n, n)
    side = min(3.2 + 0.35 * n, 12)
    ax = panel(ax, (side + 0.4, side))
    image = ax.imshow(counts, cmap="Blues", vmin=0)
    if n <= _MOST_CLASSES_COUNTED:
        names = [*data.class_names, *map(str, range(len(data.class_names), n))]
        slanted: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(n), names, **slanted, **as_typed())
        ax.set_yticks(range(n), names, **as_typed())
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if count > counts.max() * 0.6 else "black"
            ax.text(column, row, str(count), ha="center", va="center", color=ink, in_layout=False)
    else:
        ax.figure.colorbar(image, label="rows")
    ax.set(xlabel="predicted class", ylabel="true class")
    ax.set_title(f"{counts.trace()} of {counts.sum()} rows right", fontsize=10)
    return ax


@figure_maker
def predictions(model: Module, data: Dataset, ax: Axes | None = None) -> Axes:
    """A regression's predictions against the true values. A perfect one lies on the diagonal."""
    x = InputSpec(model).table(data.x, data.feature_names)
    if model.job != "values" or data.y is None:
        raise ValueError(
            "this figure needs rows with targets, and a model whose job is 'values', not "
            f"{model.job!r}. For classes, use tg.plot.confusion."
        )
    truth, r2 = data.y.reshape(len(data), -1), evaluate(model, x, data.y)["r2"]
    predicted = predict(model, x).reshape(truth.shape)
    names = data.label_names if len(data.label_names) == truth.shape[1] else []
    if not names:  # as for an image's pixels, which get one colour between them
        truth, predicted = truth.reshape(-1, 1), predicted.reshape(-1, 1)
    ax = panel(ax, (5, 5))
    points = [
        ax.plot(*pair, markersize=4, alpha=0.7, **class_style(number))[0]
        for number, pair in enumerate(zip(truth.T, predicted.T))
    ]
    limits = min(*ax.get_xlim(), *ax.get_ylim()), max(*ax.get_xlim(), *ax.get_ylim())
    ax.plot(limits, limits, "--", color="#888888", linewidth=1, zorder=1)
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    what = names[0] if len(names) == 1 else "value"
    ax.set_xlabel(f"true {what}", **as_typed())
    ax.set_ylabel(f"predicted {what}", **as_typed())
    ax.set_title(f"r2 = {r2:.3f} on {len(data):,} rows", fontsize=10)
    if len(names) > 1:
        legend(ax, points, names, loc="upper left")
    return ax
