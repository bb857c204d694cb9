"""What has names goes by its names."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import COMPILED_OR_NOT, Frame, classifier

import tinygrad_iris as tg
from tinygrad_iris.data import Dataset
from tinygrad_iris.nn import Linear, Sequential, Standardize, Unstandardize


class Series(dict):
    """As much of a pandas Series as the library looks at."""

    def __array__(self, dtype=None, copy=None):
        return np.array(list(self.values()))


def both_orders(values, names):
    return Frame(values, names), Frame(values[:, ::-1], names[::-1])


def test_class_weights_go_by_their_index():
    def loss(weights):
        return tg.cross_entropy([[0.0, 1.0], [0.0, 3.0]], [0, 1], weights=weights).item()

    assert loss(Series({1: 0.1, 0: 0.9})) == loss([0.9, 0.1]) != loss([0.1, 0.9])
    for index in "ab", (1, 2), (0,):
        with pytest.raises(ValueError, match="numbered 0 to 1"):
            loss(Series.fromkeys(index, 1.0))


def test_a_dataset_takes_a_frames_names(iris):
    frame, turned = both_orders(iris.x, "abcd")
    data = Dataset(frame, Frame(iris.x[:, :2], "pq"))
    assert (data.feature_names, data.label_names) == (list("abcd"), list("pq"))
    assert_array_equal(Dataset(turned, iris.y, list("abcd")).x, iris.x)
    assert Dataset(Frame(iris.x, range(4)), iris.y).feature_names[0] == "feature 0"


@COMPILED_OR_NOT
def test_the_scaling_layers_settle_the_order(iris, compile):
    xs, ys = both_orders(iris.x[:, :2], "ab"), both_orders(iris.x[:, 2:], "pq")
    histories = []
    for x, y in zip(xs, ys):
        tg.manual_seed(0)
        model = Sequential(Standardize(xs[0]), Linear(2, 2), Unstandardize(ys[0]))
        assert_array_equal(model(x).numpy(), model(xs[0].values).numpy())
        options = {"validation": Dataset(x, ys[0].values), "compile": compile, "verbose": False}
        histories.append(tg.fit(model, x, y, loss=tg.mse_loss, epochs=2, **options))
    assert histories[0] == histories[1]


def test_a_scaling_layers_names_are_saved_with_it(iris, tmp_path):
    frame, turned = both_orders(iris.x, "abcd")
    model = Sequential(Standardize(frame), Linear(4, 3))
    tg.save(tmp_path / "m.npz", model)
    for first in Standardize(n_features=4), Standardize(turned):
        tg.load(tmp_path / "m.npz", twin := Sequential(first, Linear(4, 3)))
        assert_allclose(tg.predict_proba(twin, turned), tg.predict_proba(model, iris.x))
    (twin := Sequential(Standardize(turned), Linear(4, 3))).load_state_dict(model.state_dict())
    assert_allclose(twin(turned).numpy(), model(iris.x).numpy())


def test_names_that_stand_where_they_stood_raise_no_alarm(iris, tmp_path):
    model = Sequential(np.log, Standardize(Frame(np.log(iris.x), "ABcd")), Linear(4, 3))
    frame, turned = both_orders(iris.x, "abcd")
    tg.fit(model, frame, iris.y, epochs=1, verbose=False)
    tg.save(tmp_path / "m.npz", model, feature_names=turned.columns)
    assert tg.load(tmp_path / "m.npz")["feature_names"] == frame.columns


def test_plain_arrays_and_their_dataset_go_alike(iris):
    frame, turned = both_orders(iris.x, "abcd")
    model, data = Sequential(Standardize(frame), Linear(4, 3)), Dataset(turned, iris.y)
    history = tg.fit(model, data.x, data.y, validation=data, epochs=1, verbose=False)
    assert history["loss"] == history["val_loss"]


def test_a_loaded_model_goes_by_its_feature_names(iris, tmp_path):
    tg.save(tmp_path / "m.npz", classifier(), feature_names="abcd")
    tg.load(tmp_path / "m.npz", model := classifier(seed=1))
    expected, turned = tg.predict_proba(model, iris.x), both_orders(iris.x, "abcd")[1]
    assert_array_equal(tg.predict_proba(model, turned), expected)
    assert_array_equal(
        tg.predict_proba(model, Series(zip("dcba", turned.values[0]))),
        tg.predict_proba(model, iris.x[0]),
    )
    assert_array_equal(tg.predict_proba(model, Frame(iris.x, "wxyz")), expected)
    with pytest.raises(ValueError, match="to_numpy"):
        tg.predict(model, Frame(iris.x, "dcbz"))
    titles = [tg.plot.confusion(model, Dataset(x, iris.y)).get_title() for x in (turned, iris.x)]
    assert titles[0] == titles[1]


@pytest.mark.parametrize("use", [tg.fit, tg.evaluate])
def test_no_order_is_guessed_if_the_model_changes_x_before_scaling_it(iris, use):
    frame, turned = both_orders(iris.x, "abcd")
    model = Sequential(lambda x: x[:, ::-1], Standardize(turned), Linear(4, 3))
    with pytest.raises(ValueError, match=r"changes x before that layer.*to_numpy"):
        use(model, frame, iris.y)
    assert use(model, frame.values, iris.y)
