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
        (np.cumprod, "np.cumprod"),
        (np.cbrt, "np.cbrt"),
        (lambda x: np.linalg.svd(np.outer(x, x)), "np.linalg.svd"),
        (np.fft.fft, "np.fft.fft"),
        (lambda x: np.pad(x, 1, "mean"), "np.pad.*'mean'"),
        (lambda x: np.pad(x, 1, "reflect", reflect_type="odd"), "np.pad.*'odd'"),
        (lambda x: np.pad(x, 1, constant_values=x[0]), "filling"),
        (lambda x: np.cross(x, x), "np.cross"),
        (np.add.accumulate, "np.add.accumulate"),
        (lambda x: np.exp(x, out=np.zeros(2)), "out="),
        (lambda x: np.zeros(2).__iadd__(x), r"array \+= tensor"),
        (lambda x: np.exp(x, dtype=np.float32), "dtype="),
        (lambda x: np.sum(x, where=[True, False]), "where="),
        (lambda x: x.reshape(2, order="F"), "order="),
        (lambda x: np.linalg.norm(np.outer(x, x), 1), "ord=1"),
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


def test_results_with_no_derivative_are_plain_numpy():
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


HIDDEN = np.ma.masked_equal([[1.0, -999.0]], -999)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    "use",
    [
        tg.Tensor,
        lambda a: P([[1.0, 2.0]]) * a,
        lambda a: tg.Tensor([a, a]),
        tg.nn.Linear(2, 2),
        tg.nn.Standardize,
        lambda a: tg.mse_loss([[1.0, 2.0]], a),
        lambda a: tg.fit(tg.nn.Linear(2, 2), a, [0]),
    ],
)
def test_an_array_that_would_be_misread_is_refused(use):
    with pytest.raises((TypeError, ValueError), match=r"hidden cells.*filled"):
        use(HIDDEN)
    with pytest.raises((TypeError, ValueError), match=r"np\.matrix.*np\.asarray"):
        use(np.matrix([[1.0, 2.0]]))


def test_a_masked_array_that_hides_nothing_is_an_array():
    assert (P([1.0]) * np.ma.array([2.0])).tolist() == [2]


def test_float16_does_not_widen_float32():
    x = P(np.float32([1]))
    assert (x * np.float16(2)).dtype == (np.float16([2]) + x).dtype == np.float32
    assert tg.Tensor(np.float16(2)).dtype == np.float64


def test_a_tensor_has_the_array_protocol():
    x, matrix = P(2.0), P([[1.0, 3.0]])
    assert (7 // x, divmod(7, x)[1].item(), matrix.tolist()) == (3, 1, [[1, 3]])
    assert 3.0 in matrix and 2.0 not in matrix
    assert x == pytest.approx(2.0) and x != pytest.approx(1.0) and x != None  # noqa: E711
    assert tg.grad(lambda x: np.sum(x, axis=0) + np.max(x, axis=-1))(1.0) == 2
    assert matrix.mT.shape == (2, 1) and matrix.cumsum().prod().item() == 4


def test_pandas_leaves_an_operator_to_the_tensor():
    class Series:
        """Like pandas's, it handles `series - x` unless x claims a higher priority than 4,000."""

        def __array__(self, dtype=None, copy=None):
            return np.array([5.0])

        def __sub__(self, other):
            return NotImplemented if other.__pandas_priority__ > 4000 else np.asarray(other)

    x = P([2.0])
    grad(Series() - x)
    assert x.grad == -1


def test_plotting_a_result_says_what_to_do():
    with pytest.raises(TypeError, match=r"\.numpy\(\)"):
        plt.plot(P([1.0, 2.0]) * 2)
    for draw in lambda: plt.plot([P(1.0) * 2, P(1.0) * 3]), lambda: plt.imshow(P(np.eye(2))):
        with pytest.raises(TypeError, match=r"^call \.numpy\(\).* \.item\(\) on each loss"):
            draw()


def test_another_librarys_ufunc_is_not_called_numpys():
    with pytest.raises(TypeError, match=r"^abs \(vectorized\) has no derivative rule"):
        np.frompyfunc(abs, 1, 1)(P(1.0))


def test_an_option_with_no_rule_is_plain_numpy_on_a_constant():
    assert np.pad(tg.Tensor([1.0, 3.0]), 1, "mean").tolist() == [2, 1, 3, 2]


def test_a_numpy_scalar_counts_as_a_python_number():
    x, root = P(np.float32([1])), np.sqrt(2)
    for result in x / root, root * x, root - x, x + root, x**root, root**x, x / np.int64(3):
        assert result.dtype == np.float32
    assert (x * np.array([root])).dtype == (x * tg.Tensor(root)).dtype == np.float64


def test_more_functions_that_give_plain_results():
    x = P([0.0, 1.4])
    results = np.around(x), np.argwhere(x), np.flatnonzero(x)
    assert [(type(r), r.tolist()) for r in results] == [
        (np.ndarray, v) for v in ([0, 1], [[1]], [1])
    ]


def test_the_likeliest_cure_for_a_conversion():
    with pytest.raises(TypeError, match=r"^call \.item\(\)"):
        float(P(1.0) * 2)
    with pytest.raises(TypeError, match=r"frame\.to_numpy\(\) @ tensor"):
        np.asarray(P([1.0]))  # as pandas does in `frame @ tensor`
