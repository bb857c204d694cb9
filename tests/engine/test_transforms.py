import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import P, central_differences, small_model

import tinygrad_iris as tg


def test_nested_derivatives_keep_their_variables_apart():
    assert tg.grad(lambda x: x * tg.grad(lambda y: x + y)(x))(3.0) == 1
    assert tg.grad(lambda x: x * tg.grad(lambda y: x * y)(2.0))(3.0) == 6


def test_the_sixth_derivative():
    f = np.sin
    for _ in range(6):
        f = tg.grad(f)
    assert_allclose(f(0.3), -np.sin(0.3))


def test_results_are_arrays_unless_an_argument_is_tracked():
    value, slope = tg.value_and_grad(lambda x: x**3)(2.0)
    assert type(value) is type(slope) is np.ndarray
    x = P(2.0)
    tg.grad(lambda x: x**3)(x).backward()
    assert x.grad == 12


def test_argnums_and_an_unused_input():
    gradients = tg.grad(lambda a, b, c: a * c, argnums=(0, 1, -1))(2.0, np.ones(2), 5.0)
    assert [g.tolist() for g in gradients] == [5, [0, 0], 2]
    assert tg.grad(lambda x: 1.0)(3.0) == tg.hessian(lambda x: 2 * x)(3.0) == 0
    with pytest.raises(ValueError, match="argnums=1"):
        tg.grad(np.sin, 1)(0.0)
    with pytest.raises(ValueError, match="jacobian"):
        tg.grad(np.sin)([1.0, 2.0])


@pytest.mark.parametrize("recording", [True, False])
def test_transforms_reach_a_models_inputs_and_leave_grad_alone(iris, recording):
    model, x, y = small_model(tg.nn.Softmax()), iris.x[::50], iris.y[::50]

    def loss(x):
        return tg.cross_entropy(model(x), y, from_logits=False)

    slope, curvature = tg.grad(loss), tg.hessian(loss)
    if not recording:
        slope, curvature = tg.no_grad()(slope), tg.no_grad()(curvature)
    assert_allclose(slope(x), central_differences(lambda x: loss(x).item(), x), atol=1e-8)
    assert_allclose(curvature(x)[0, 0], central_differences(lambda x: slope(x)[0, 0], x), atol=1e-8)
    assert all(p.grad is None for p in model.parameters())


def test_a_gradient_penalty_reaches_the_weights():
    w = P(3.0)
    (tg.grad(lambda x: w * x**2)(P(2.0)) ** 2).backward()
    assert w.grad == 2 * 12 * 4


def test_the_logits_of_a_softmax_survive_a_transform():
    slope = tg.grad(lambda x: tg.cross_entropy(tg.softmax(x), [0], from_logits=False))
    assert_array_equal(slope([[-800.0, 800.0]]), [[-1, 1]])


@pytest.mark.parametrize("shape", [(2, 30), (30, 2), (3, 3)])
def test_a_jacobian_by_rows_or_by_columns(shape):
    rng = np.random.default_rng(0)
    a, x = rng.normal(size=shape), rng.normal(size=shape[1])
    jacobian = tg.jacobian(lambda x: np.sin(a @ x))
    assert_allclose(jacobian(x), np.cos(a @ x)[:, None] * a)
    second = -np.sin(a @ x)[:, None, None] * a[:, :, None] * a[:, None, :]
    assert_allclose(tg.jacobian(jacobian)(x), second)


def test_a_hessian_in_blocks():
    (aa, ab), (ba, bb) = tg.hessian(lambda a, b: np.sum(a**2) * b, (0, 1))([1.0, 2.0], 3.0)
    assert [m.tolist() for m in (aa, ab, ba, bb)] == [[[6, 0], [0, 6]], [2, 4], [2, 4], 0]


def test_jvp_nests_and_checks_its_direction():
    assert tg.grad(lambda x: tg.jvp(lambda y: y**3, x, 2.0)[1])(5.0) == 60
    assert tg.grad(lambda v: tg.jvp(lambda y: y**3, 2.0, v)[1])(5.0) == 12
    assert_array_equal(tg.jvp(tg.grad(lambda x: np.sum(x**3)), [1.0, 2.0], [1.0, 0.5])[1], [6, 6])
    with pytest.raises(ValueError, match="shape of x"):
        tg.jvp(np.sin, [1.0, 2.0], [1.0])


def test_a_higher_order_pass_uses_the_recorded_values():
    w = P(2.0)

    def f(x):
        y = w * x * x
        w.data = 100.0
        return y

    assert tg.grad(tg.grad(f))(1.0) == 4
