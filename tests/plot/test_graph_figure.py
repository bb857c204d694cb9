from itertools import combinations

import matplotlib.pyplot as plt
import model_a
import model_b
import numpy as np
import pytest
from matplotlib.path import Path
from support import P

import tinygrad_iris as tg


def loss_a(iris):
    return tg.cross_entropy(model_a.build(iris, 0)(iris.x), iris.y, from_logits=False)


def loss_b(iris):
    return tg.cross_entropy(model_b.network(iris.x, *model_b.initial_parameters()), iris.y, False)


def loss_c(iris):
    model = tg.nn.Sequential(tg.nn.Standardize(iris.x), tg.nn.Linear(4, 3))
    return tg.cross_entropy(model(iris.x), iris.y)


def diamonds(iris):
    x, w = P(2.0, "x"), P([1.0, 3.0], "w")
    h = x * w
    return (np.tanh(h * h + h) * w + x).sum() * x


def frames(ax):
    ax.figure.canvas.draw()
    boxes = [text.get_bbox_patch() for text in ax.texts]
    return [box.get_window_extent() for box in boxes if box]


@pytest.mark.parametrize("make", [loss_a, loss_b, loss_c, diamonds])
def test_boxes_are_clear_of_each_other_and_of_the_arrows(iris, make):
    ax = tg.plot.graph(make(iris))
    boxes = frames(ax)
    assert len(boxes) > 6
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    for arrow in ax.patches:
        line = arrow.get_path().vertices[:3]  # its head comes after these
        path = Path(ax.transData.transform(line))
        assert not any(path.intersects_bbox(box.padded(-3), filled=False) for box in boxes)


def test_it_shows_values_gradients_and_names_as_typed():
    x = P(3.0, name="$\\x_<$")
    ax = tg.plot.graph(x * x)
    assert len(frames(ax)) == 2 and x.grad is None
    assert "$\\x_<$\nvalue 3\ngrad  6" in [text.get_text() for text in ax.texts]


def test_a_large_graph_is_cut_short():
    y = P(1.0)
    for _ in range(1000):
        y = y + 1
    ax = tg.plot.graph(y, max_nodes=10)
    assert len(frames(ax)) == 10 and "Cut short at 10 boxes" in ax.texts[0].get_text()


def test_the_boxes_can_be_read_on_a_dark_style():
    with plt.style.context("dark_background"):
        title, *texts = tg.plot.graph(P(1.0) * 2).texts
    boxes = [text for text in texts if text.get_bbox_patch()]
    assert title.get_color() == "white" and {box.get_color() for box in boxes} == {"black"}


def test_each_use_of_a_value_is_an_edge_with_its_gradient():
    h = P(3.0) * 2
    ax = tg.plot.graph(h * h + h)
    labels = [text.get_text() for text in ax.texts[1:] if not text.get_bbox_patch()]
    assert sorted(labels) == ["1", "1", "26", "6", "6"]
    assert any(text.get_text().endswith("grad  13") for text in ax.texts)


def test_very_many_uses_are_cut_short_too():
    ax = tg.plot.graph(np.stack([P(1.0)] * 1000).sum(), max_nodes=5)
    assert len(ax.texts) < 25 and "Cut short" in ax.texts[0].get_text()
