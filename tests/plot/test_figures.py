import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text
from support import peak_megabytes, small_model

import tinygrad_iris as tg


def texts(drawn):
    drawn.figure.canvas.draw()
    return [text.get_text() for text in drawn.figure.findobj(Text)]


def test_a_class_keeps_its_colour_when_others_are_absent(iris):
    every, some = (tg.plot.scatter(rows).lines for rows in (iris, iris.take(iris.y > 0)))
    assert [line.get_color() for line in some] == [line.get_color() for line in every[1:]]


def test_a_slice_says_where_the_other_features_are_held(iris):
    for ax in tg.plot.contours(small_model(), iris), tg.plot.surface(small_model(), iris, "setosa"):
        assert "petal length (cm) = 3.758" in ax.get_title()
        assert ax.get_xlabel() == "sepal length (cm)"


def test_a_contour_lies_where_the_probability_is_its_level():
    spirals, model = tg.data.make_spirals(30, arms=2), tg.nn.Linear(2, 2)
    model.weight.data = [[3, 0], [1, 0]]
    points = tg.plot.contours(model, spirals, levels=[0.7]).collections[0].get_paths()[0].vertices
    np.testing.assert_allclose(tg.predict_proba(model, points)[:, 0], 0.7, atol=1e-3)


def test_each_class_has_its_region_filled_under_the_lines():
    spirals, model = tg.data.make_spirals(30), tg.nn.Linear(2, 3)
    model.weight.data = [[3, 0, -3], [1, -2, 1]]
    ax = tg.plot.contours(model, spirals)
    fills = [each for each in ax.collections if each.filled]
    inside = [fill.get_paths()[0].contains_points(spirals.x) for fill in fills]
    np.testing.assert_array_equal(inside, np.eye(3)[model(spirals.x).argmax(axis=1)].T)
    assert all(fill.zorder < ax.collections[0].zorder for fill in fills)


def test_the_confusion_matrix_has_true_classes_in_its_rows(iris):
    model = tg.nn.Linear(4, 3)
    model.weight.data, model.bias.data = np.zeros((4, 3)), [0, 1, 0]
    assert tg.plot.confusion(model, iris).images[0].get_array().tolist() == [[0, 50, 0]] * 3


def test_history_has_a_panel_for_each_metric():
    figure = tg.plot.history({"loss": [2, 1], "accuracy": [0, 1], "val_loss": [3, 2]})
    assert [len(ax.lines) for ax in figure.axes] == [2, 1]
    assert figure.axes[0].lines[1].get_xydata().tolist() == [[1, 3], [2, 2]]


def test_a_given_axes_is_used_and_no_figure_is_added(iris):
    _, (a, b, c, d) = plt.subplots(1, 4)
    assert tg.plot.scatter(iris, ax=a) is a
    assert tg.plot.contours(small_model(), iris, ax=b) is b
    assert tg.plot.confusion(small_model(), iris, ax=c) is c
    tg.plot.history({"loss": [1]}, ax=d)
    assert d.lines and len(plt.get_fignums()) == 1


def test_names_are_shown_as_typed():
    features, classes = ["$\\bad$", "a_b"], ["_hidden", "$5 or $\\6"]
    table, model = tg.data.Dataset(np.eye(2), [0, 1], features, classes), tg.nn.Linear(2, 2)
    for drawn in tg.plot.pairs(table), tg.plot.surface(model, table, 1, points=True):
        assert {*features, *classes} <= set(texts(drawn))
    assert set(classes) <= set(texts(tg.plot.confusion(model, table)))


def test_bad_choices_list_the_good_ones(iris):
    with pytest.raises(ValueError, match="setosa"):
        tg.plot.surface(small_model(), iris, "rose")
    with pytest.raises(ValueError, match="1 to 10 features"):
        tg.plot.pairs(tg.data.Dataset(np.eye(11), range(11)))


def test_predictions_stand_against_the_true_values():
    table, model = tg.data.Dataset([[1], [2]], [1.5, 4.5], label_names=["$x$"]), tg.nn.Linear(1, 1)
    model.weight.data = [[2]]
    with pytest.raises(ValueError, match="job is 'values'"):
        tg.plot.predictions(model, table)
    model.job = "values"
    ax = tg.plot.predictions(model, table)
    assert ax.lines[0].get_xydata().tolist() == [[1.5, 2], [4.5, 4]]
    assert {"true $x$", "r2 = 0.889 on 2 rows"} <= set(texts(ax))


def test_a_refused_call_leaves_no_figure(iris):
    values, model = tg.data.Dataset(iris.x, iris.x[:, 0]), small_model()
    model.job = "values"
    for draw in (
        lambda: tg.plot.scatter(iris, ["petal", 0]),
        lambda: tg.plot.pairs(values),
        lambda: tg.plot.contours(model, iris),
        lambda: tg.plot.surface(tg.nn.Linear(4, 2), iris, 0),
    ):
        with pytest.raises(ValueError):
            draw()
    assert plt.get_fignums() == []


def test_contours_on_many_features_need_no_grid_of_them_all():
    table = tg.data.Dataset(np.random.default_rng(0).normal(size=(4, 400)), [0, 1, 0, 1])
    assert peak_megabytes(lambda: tg.plot.contours(tg.nn.Linear(400, 2), table)) < 60  # not 140
