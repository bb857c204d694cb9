import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import P

from tinygrad_iris.optim import conjugate_gradient


def valley(x, y):
    return lambda: (1 - x) ** 2 + 100 * (y - x**2) ** 2


def test_it_finds_the_bottom_of_rosenbrocks_valley():
    x, y = P(-1.2), P(1.0)
    result = conjugate_gradient(valley(x, y), [x, y])
    assert result.converged and result.iterations < 60
    assert_allclose([x.item(), y.item(), result.loss], [1, 1, 0], atol=1e-6)
    assert x.grad is None


def test_a_search_that_stops_short_says_so():
    x, y = P(-1.2), P(1.0)
    with pytest.warns(RuntimeWarning, match="not converged.*max_iterations=3"):
        result = conjugate_gradient(valley(x, y), [x, y], max_iterations=3)
    assert not result.converged and result.loss == valley(x, y)().item() < 24.2


def test_a_step_out_of_the_domain_is_taken_back():
    x = P(np.float32([0.01, 30]))
    assert conjugate_gradient(lambda: np.sum(x - np.log(x)), [x]).converged
    assert_allclose(x.data, np.float32([1, 1]), rtol=1e-3, strict=True)


def test_a_loss_computed_beforehand_is_refused():
    x = P(1.0)
    with pytest.raises(ValueError, match="each time"):
        conjugate_gradient(lambda: 1.0, [x])
