"""Each shortcut equals its plain NumPy call, on both sides of each size limit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tinygrad_iris.engine import shortcuts


@pytest.fixture(params=[(3, 2), (1, 1), (0, 3), (2000, 3), (3, 2000), (130, 130), (4, 3, 2)])
def x(request):
    return np.random.default_rng(0).normal(size=request.param).astype(np.float32)


@pytest.mark.parametrize("axis", [0, 1, -1, -2, None, (0, 1)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_sum_over(x, axis, keepdims):
    plain = x.sum(axis, keepdims=keepdims)
    assert_allclose(shortcuts.sum_over(x, axis, keepdims), plain, atol=1e-4, strict=True)


def test_max_and_positive_part(x):
    assert_array_equal(shortcuts.max_along(x, -1), x.max(-1, keepdims=True), strict=True)
    assert_array_equal(shortcuts.positive_part(x), np.maximum(x, 0), strict=True)


@pytest.mark.parametrize("fill", [2, np.inf, np.nan])
def test_only_where_positive(x, fill):
    g = np.full_like(x, fill)
    ours = shortcuts.only_where_positive(np.maximum(x, 0), g)
    assert_array_equal(ours, np.where(x > 0, g, 0), strict=True)


@pytest.mark.parametrize("n_rows", [2, 50])
def test_add_at_counts_repeated_and_negative_rows(n_rows):
    rng = np.random.default_rng(0)
    rows, piece = rng.integers(-5, 5, (n_rows, 2), np.int8), rng.normal(size=(n_rows, 2, 100))
    ours, plain = np.zeros((2, 5, 100))
    shortcuts.add_at(ours, (rows,), piece)
    np.add.at(plain, rows, piece)
    assert_array_equal(ours, plain)


@pytest.mark.parametrize("n_classes", [3, 40])
@pytest.mark.parametrize("labels", [np.array([[2, 0]]), np.array(1), np.array([2.0])])
def test_one_hot(labels, n_classes):
    plain = np.eye(n_classes)[labels.astype(int)]
    assert_array_equal(shortcuts.one_hot(labels, n_classes, plain.dtype), plain, strict=True)
