import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tinygrad_iris import data
from tinygrad_iris.data.dataset import describe


def test_the_bundled_tables(iris):
    assert_allclose(iris.x.sum(axis=0), [876.5, 458.6, 563.7, 179.9])
    assert np.bincount(iris.y).tolist() == [50, 50, 50]
    birds = data.load_penguins(features=["body_mass_g", 0])
    assert birds.x[0].tolist() == [3750, 39.1] and np.bincount(birds.y).tolist() == [151, 68, 123]
    assert [len(part) for part in data.load_iris_tensorflow()] == [120, 30]


def test_the_digits():
    digits = data.load_digits()
    assert digits.x.shape == (1797, 8, 8, 1) and (digits.x.min(), digits.x.max()) == (0, 1)
    assert (16 * digits.x[0, 0, :, 0]).tolist() == [0, 0, 5, 13, 9, 1, 0, 0]
    assert 16 * digits.x.sum() == 561718 and digits.class_names == list("0123456789")
    assert np.bincount(digits.y).tolist() == [178, 182, 177, 183, 181, 182, 181, 179, 174, 180]


def test_a_split_keeps_each_class_share_and_every_row(iris):
    for seed in range(5):
        train, test = data.train_test_split(iris, seed=seed)
        assert np.bincount(test.y).tolist() == [10, 10, 10]
        assert sorted([*train.x.tolist(), *test.x.tolist()]) == sorted(iris.x.tolist())


def test_a_class_of_one_row_stays_in_training():
    train, _ = data.train_test_split(data.Dataset(np.eye(9), [0] * 8 + [1]), test_size=0.5)
    assert 1 in train.y


def test_an_unstratified_split_gives_scikit_learns_rows(iris):
    _, test = data.train_test_split(iris, test_size=0.2, seed=0, stratify=False)
    assert_array_equal(test.x[:5], iris.x[[114, 62, 33, 107, 7]])


@pytest.mark.parametrize(
    ("y", "n_classes"),
    [
        ([0, 2], 3),
        ([0.0, 999.0], 1000),
        ([True, False], 2),
        (range(1500), 1500),
        ([0, 1000], 0),
        ([250000.0, 3000000.0], 0),
        ([0.5, 1], 0),
        ([-1, 1], 0),
        ([[0, 1], [1, 0]], 0),
    ],
)
def test_small_whole_numbers_are_classes_and_the_rest_values(y, n_classes):
    table = data.Dataset(np.ones((len(y), 1)), y)
    assert len(table.class_names) == n_classes
    assert_array_equal(table.y, y)


def test_classes_or_values_is_settled_once():
    values = data.Dataset(np.eye(5), [0, 1, 2, 1, 2.5])
    assert values.take([0, 1]).class_names == []
    assert data.Dataset(np.eye(2), [0, 1], class_names=[]).take([0]).class_names == []
    assert len(data.Dataset(np.ones((1500, 1)), range(1500)).take([1400]).class_names) == 1500


def test_a_split_of_values_is_a_plain_shuffle(iris):
    values = data.Dataset(iris.x, iris.y, class_names=[])
    train, test = data.train_test_split(values)
    assert train.class_names == test.class_names == []
    assert_array_equal(test.x, data.train_test_split(iris, stratify=False)[1].x)


def test_rows_may_have_any_shape():
    images = np.random.default_rng(0).random((10, 4, 4, 1))
    train, _ = data.train_test_split(data.Dataset(images, images))
    assert_array_equal(train.x, train.y)
    assert train.feature_names == [] and repr(train) == "Dataset(8 rows, shape (4, 4, 1), values)"


def test_a_description_survives_json(iris):
    description = describe(iris)
    assert json.loads(json.dumps(description)) == description
    assert description["label_names"] == ["species"]


def test_shuffled_batches_keep_rows_with_their_labels():
    cut = list(data.batches(np.arange(10) * 2, np.arange(10), 4, np.random.default_rng(0)))
    x, y = map(np.concatenate, zip(*cut))
    assert [len(labels) for _, labels in cut] == [4, 4, 2]
    assert x.tolist() == (2 * y).tolist() and sorted(y) == list(range(10)) != y.tolist()


def test_spirals_follow_their_seed():
    assert_array_equal(data.make_spirals(30, 0.1, 1).x, data.make_spirals(30, 0.1, 1).x)
    assert (data.make_spirals(30, 0.1, 1).x != data.make_spirals(30, 0.1, 2).x).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: data.one_hot([0, 3], 3), "from 0 to 2, but row 1 has 3"),
        (lambda: data.one_hot([-1]), "from 0 up"),
        (lambda: data.one_hot(["a"]), "np.unique"),
        (lambda: data.Dataset(np.eye(2), [0]), "2 rows but y has 1"),
        (lambda: data.Dataset(np.eye(2), ["a", "b"]), "np.unique"),
        (lambda: data.Dataset(np.eye(2), [0, np.nan]), "row 1 of y has nan"),
        (lambda: data.Dataset(np.eye(2), [0, 0.5], [], ["a", "b"]), "row 1 has 0.5"),
        (lambda: data.Dataset(np.eye(2), np.eye(2), [], ["a", "b"]), "a vector of class numbers"),
        (lambda: data.Dataset(np.ones((2, 1, 1)), None, ["a"]), r"shape \(rows, 1\)"),
        (lambda: data.Dataset(np.eye(2), np.eye(2)).take(0), r"take\(\[0\]\)"),
        (lambda: data.train_test_split(data.load_iris(), 1.0), "some of the 150 rows"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_hidden_cells_are_refused():
    with pytest.raises(ValueError, match="hidden cells"):
        data.Dataset(np.ma.masked_equal([[1.0], [-999.0]], -999), [0, 1])


@pytest.mark.parametrize("y", [2, [[0, 2], [1, 1]], [[[1]], [[2]]]])
def test_one_hot_adds_a_last_axis_to_any_shape(y):
    np.testing.assert_array_equal(data.one_hot(y), np.eye(3)[np.array(y)], strict=True)
    with pytest.raises(ValueError, match="from 0 to 1, but row 1 has 2"):
        data.one_hot([[0, 0, 0], [1, 1, 2]], 2)
