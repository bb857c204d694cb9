"""Where Tensors meet plain NumPy and Python: a gradient is kept, or its loss is an error."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pytest
from support import P, grad

import tinygrad_iris as tg


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda x: np.ones(2) - x, [-1, -1]),
        (lambda x: np.float64(2) * x, [2, 2]),
        (lambda x: np.ones((3, 2)) @ x, [3, 3]),
        (lambda x: [3, 4] * x, [3, 4]),
        (lambda x: np.sum(x, axis=0, out=None, dtype=None), [1, 1]),
        (lambda x: sum(x), [1, 1]),
    ],
)
def test_an_array_on_the_left_stays_in_the_graph(f, expected):
    x = P([1.0, 2.0])
    grad(f(x))
    assert x.grad.tolist() == expected


def assign(x):
    np.zeros(2)[0] = x[0]


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.ones(2).dot(x),
        lambda x: np.array([x[0], x[1]]),
        lambda x: tg.Tensor([x[0], x[1]]),
        lambda x: np.sum([x[0], x[1]]),
        lambda x: x * [x[0], x[1]],
        lambda x: math.sin(x[0]),
        lambda x: float(x[0]),
        np.asarray,
        assign,
    ],
)
def test_a_conversion_never_loses_a_gradient_silently(f):
    with pytest.raises((TypeError, ValueError)) as caught:
        f(P([1.0, 2.0]))
    assert "np.stack" in str(caught.value) + str(caught.value.__cause__)


@pytest.mark.parametrize(
    ("f", "named"),
    [
        (np.cumsum, "np.cumsum"),
        (np.sinh, "np.sinh"),
        (np.add.accumulate, "np.add.accumulate"),
        (lambda x: np.exp(x, out=np.zeros(2)), "out="),
        (lambda x: np.zeros(2).__iadd__(x), r"array \+= tensor"),
        (lambda x: np.exp(x, dtype=np.float32), "dtype="),
        (lambda x: np.sum(x, where=[True, False]), "where="),
        (lambda x: x.reshape(2, order="F"), "order="),
        (lambda x: np.linalg.norm(x, 1), "ord=1"),
        (lambda x: x.sum(dim=0), "Write axis="),
    ],
)
def test_what_has_no_rule_is_named(f, named):
    with pytest.raises(TypeError, match=rf"{named}.*numpy\(\)"):
        f(P([1.0, 2.0]))


def test_assigning_to_a_tracked_tensor_points_to_where():
    with pytest.raises(TypeError, match=r"np\.where"):
        P([1.0, 2.0])[0] = 1


def test_what_loses_no_gradient_just_works():
    x = P([1.0, 2.0])
    loss = (x * x).mean()
    assert f"{loss:.3f}" == "2.500"
    assert not loss < 0.1
    assert np.allclose(x.detach(), [1, 2])
    assert [bar.get_height() for bar in plt.bar(["a", "b"], x.detach())] == [1, 2]
    assert np.cumsum(x.detach()).tolist() == [1, 3]
    with tg.no_grad():
        assert np.asarray(x).tolist() == [1, 2] and math.floor(x[1]) == 2


def test_results_with_no_slope_are_plain_numpy():
    x = P([1.0, 2.0])
    for result in x > 1, x == x, np.zeros_like(x), np.argsort(x), np.sign(x), x.astype(int):
        assert type(result) is np.ndarray
    assert (np.argmax(x), np.shape(x), x.ndim, x.size, len(x)) == (1, (2,), 1, 2, 2)


def test_a_tensor_copies_and_becomes_float():
    source = np.array([1, 2])
    x = tg.Tensor(source)
    source[0] = 9
    assert (x.numpy().tolist(), x.dtype) == ([1, 2], np.float64)
    assert repr(P(np.float32([1]), "x")) == (
        "Tensor([1.], dtype=float32, requires_grad=True, name='x')"
    )


@pytest.mark.parametrize("bad", ["3", [1j], None, [[1.0], "a"]])
def test_a_tensor_needs_real_numbers(bad):
    with pytest.raises((TypeError, ValueError), match=r"real numbers|inhomogeneous"):
        tg.Tensor(bad)


def test_data_and_grad_keep_their_shape():
    x = P([1.0, 2.0])
    for attribute in "data", "grad":
        with pytest.raises(ValueError, match=r"\(2,\), not \(3,\)"):
            setattr(x, attribute, np.ones(3))


def test_an_assignment_that_would_be_lost_is_refused():
    x = tg.Tensor(np.zeros((2, 2)))
    for part in x[0], x.T, x.ravel():
        with pytest.raises(TypeError, match=r"x\[i, j\] = value"):
            part[1] = 5
        part.copy()[1] = 5
    x[0, 1] = 5
    x[1] += 1
    assert x.numpy().tolist() == [[0, 5], [1, 1]]
