"""Values and gradients at the edges, where finite differences can't judge."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import P, grad, peak_megabytes

import tinygrad_iris as tg


@pytest.mark.parametrize("shape", [(), (3,), (1, 3), (5, 1)])
def test_a_gradient_has_its_tensors_shape(shape):
    b = P(np.zeros(shape))
    grad(np.ones((5, 3)) + b)
    assert_array_equal(b.grad, np.full(shape, 15 / b.size), strict=True)


@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (lambda a: a @ [3.0, 4.0], np.eye(2), [[3, 4], [3, 4]]),
        (lambda x: x[[2, 2, 0]], [1.0, 2.0, 3.0], [1, 0, 2]),
        (lambda x: x.max(), [4.0, 4.0, 1.0], [0.5, 0.5, 0]),
        (lambda x: np.maximum(x, 1), [1.0], [0.5]),
        (lambda x: x.relu(), 0.0, 0),
        (abs, 0.0, 0),
        (lambda x: x**0, 0.0, 0),
        (lambda x: x**1, 0.0, 1),
        (lambda x: x**2, 0.0, 0),
        (lambda x: x**3, -3.0, 27),
        (lambda x: x ** np.array([0, 1, 2]), np.zeros(3), [0, 1, 0]),
        (lambda x: 0.0**x, 2.0, 0),
        (lambda x: x / 4, [7], [0.25]),
        (np.linalg.norm, [0.0, 0.0], [0, 0]),
        (np.std, [1.0, 1.0], [0, 0]),
        (lambda x: np.clip(x, 0, 1), [0.0, 1.0, 2.0], [1, 1, 0]),
        (lambda x: np.logaddexp(x, 1e17), 1e17, 0.5),
        (lambda x: np.logaddexp(x, 0), [-np.inf, 900], [0, 1]),
        (tg.sigmoid, [-900.0, 900.0], [0, 0]),
        (lambda x: x[:0], [1.0], [0]),
    ],
)
def test_gradient_at_an_edge(f, x, expected):
    x = P(x)
    grad(f(x))
    assert_array_equal(x.grad, expected)


def test_an_infinite_gradient_does_not_leak_through_a_closed_relu():
    x = P([-1.0, 4.0])
    with np.errstate(divide="ignore"):
        grad(np.sqrt(tg.relu(x)))
    assert x.grad.tolist() == [0, 0.25]


def test_softmax_and_sigmoid_do_not_overflow():
    assert_array_equal(tg.softmax([[1000.0, 0.0], [-1000.0, -1000.0]]), [[1, 0], [0.5, 0.5]])
    assert_array_equal(tg.sigmoid([-900.0, 900.0]), [0, 1])
    assert_allclose(tg.sigmoid(-700.0), np.exp(-700))


@pytest.mark.parametrize("shape", [(3, 2), (700, 3), (5, 300), (40, 30, 4)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_log_softmax_is_exact_for_rows_of_very_different_size(shape, dtype):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=shape) + rng.choice([-2000, 0, 90], (*shape[:-1], 1))).astype(dtype)
    exact = x.astype(np.float64) - np.logaddexp.reduce(x.astype(np.float64), -1, keepdims=True)
    assert_allclose(tg.log_softmax(x), exact, atol=1e-5 if dtype == np.float32 else 1e-11)


def test_float32_stays_float32():
    x = P(np.ones((2, 3), np.float32))
    for y in x.max(axis=1).mean(), x * 2.0, 2 / x, x**2, x.std(), tg.cross_entropy(x, [0, 1]):
        grad(y)
        assert y.dtype == x.grad.dtype == np.float32
    tg.optim.Adam([x], lr=np.float64(0.1)).step()
    assert x.dtype == np.float32


def test_mixed_dtypes_give_each_leaf_its_own():
    narrow, wide = P(np.ones(2, np.float32)), P(np.ones(2))
    grad(narrow * wide)
    assert (narrow.grad.dtype, wide.grad.dtype) == (np.float32, np.float64)


def test_a_loop_over_rows_does_not_make_a_zero_array_for_each():
    x = P(np.ones((50, 20_000)))
    total = sum(row[0] for row in x[:, :])
    tracemalloc.start()
    total.backward()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert x.grad[:, 0].sum() == x.grad.sum() == 50
    assert peak < 4 * x.data.nbytes


def test_shape_errors_show_both_shapes():
    for combine in np.matmul, np.add, np.dot:
        with pytest.raises(ValueError, match=r"\(2, 3\) and \(4, 5\)"):
            combine(P(np.ones((2, 3))), np.ones((4, 5)))


@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (np.prod, [2.0, 0.0, 3.0], [0, 6, 0]),
        (np.prod, [0.0, 0.0, 3.0], [0, 0, 0]),
        (np.prod, [1e-100, 1e100] * 8, [1e100, 1e-100] * 8),
        (lambda x: np.roll(a=x, shift=1)[0], [1.0, 2.0], [0, 1]),
        (np.linalg.det, [[1.0, 2.0], [2.0, 4.0]], [[4, -2], [-2, 1]]),
        (np.linalg.det, [np.zeros((2, 2)), np.eye(2)], [np.zeros((2, 2)), np.eye(2)]),
        (lambda a: np.linalg.eigh(a).eigenvalues, np.eye(2), np.eye(2)),
        (lambda x: np.hypot(x, 0), 0.0, 0),
        (lambda x: np.arctan2(x, 1e200), 1e200, 5e-201),
        (np.arcsinh, 1e200, 1e-200),
        (lambda x: np.linalg.norm(x, 1), [0.0, -2.0], [0, -1]),
        (lambda x: np.linalg.norm(x, 3), [0.0, 0.0], [0, 0]),
        (np.nan_to_num, [np.nan, np.inf, 1.0], [0, 0, 1]),
        (tg.logsumexp, [1e17, 1e17, -np.inf], [0.5, 0.5, 0]),
        (lambda x: np.exp(tg.logsumexp(x)), [-np.inf, -np.inf], [0, 0]),
        (lambda x: np.sort(x) * [1, 2, 3], [5.0, 5.0, 0.0], [2, 3, 1]),
        (lambda x: np.take(x, [True, True]), [1.0, 2.0], [0, 2]),
    ],
)
def test_more_of_numpy_at_an_edge(f, x, expected):
    x = P(x)
    grad(f(x))
    assert_allclose(x.grad, expected, rtol=1e-12)


def test_einsum_needs_no_more_memory_than_its_operands():
    a, b = P(np.ones((150, 150))), P(np.ones((150, 150)))
    assert peak_megabytes(lambda: grad(np.einsum("ij,jk->ik", a, b))) < 2  # "ijk" would be 27
    assert (a.grad == 150).all()


def test_the_second_derivative_of_a_singular_determinant():
    hessian = tg.hessian(np.linalg.det)(np.arange(1.0, 10).reshape(3, 3) / 10)
    assert_allclose(hessian[0, 0], [[0, 0, 0], [0, 0.9, -0.8], [0, -0.6, 0.5]], atol=1e-14)


@pytest.mark.parametrize("triangle", ["L", "U"])
def test_eigenvectors_have_numpys_signs(triangle):
    a = np.random.default_rng(0).normal(size=(5, 4, 4))
    for ours, numpys in zip(np.linalg.eigh(P(a), triangle), np.linalg.eigh(a, triangle)):
        np.testing.assert_array_equal(ours.numpy(), numpys)


@pytest.mark.parametrize("size", [4, 4000])
@pytest.mark.parametrize(
    "f",
    [tg.relu, lambda x: np.maximum(x, 0), lambda x: x.clip(0, 9), lambda x: np.where(x > 0, x, 0)],
)
def test_a_mask_stops_any_gradient_at_any_size(f, size):
    for g in 3.0, np.inf:
        x = P(np.float32([-1, 1] * size))
        f(x).backward(np.full(x.shape, g))
        np.testing.assert_array_equal(x.grad, np.float32([0, g] * size), strict=True)


@pytest.mark.parametrize("exponent", [3, 4.0, 5, np.int64(3)])
def test_a_small_whole_power(exponent):
    x = P(np.float32([-2, 0, 3]))
    (out := x**exponent).backward([1, 1, 1])
    assert out.tolist() == [v**exponent for v in (-2, 0, 3)] and out.dtype == np.float32
    assert x.grad.tolist() == [exponent * v ** (exponent - 1) for v in (-2, 0, 3)]


def test_an_exponent_that_only_happens_to_be_whole():
    exponent = P(1.5) * 2
    assert (2**exponent).item() == 8 and (np.arange(2) ** exponent).dtype == np.float64
