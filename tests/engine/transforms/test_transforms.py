from collections import namedtuple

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
    value, derivative = tg.value_and_grad(lambda x: x**3)(2.0)
    assert type(value) is type(derivative) is np.ndarray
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

    derivative, curvature = tg.grad(loss), tg.hessian(loss)
    if not recording:
        derivative, curvature = tg.no_grad()(derivative), tg.no_grad()(curvature)
    assert type(derivative(x)) is type(curvature(x)) is (tg.Tensor if recording else np.ndarray)
    measured = central_differences(lambda x: loss(x).item(), x)
    assert_allclose(derivative(x).tolist(), measured, atol=1e-8)
    measured = central_differences(lambda x: derivative(x)[0, 0].item(), x)
    assert_allclose(curvature(x)[0, 0].tolist(), measured, atol=1e-8)
    assert all(p.grad is None for p in model.parameters())


def test_a_gradient_penalty_reaches_the_weights():
    w = P(3.0)
    (tg.grad(lambda x: w * x**2)(P(2.0)) ** 2).backward()
    assert w.grad == 2 * 12 * 4


def test_the_logits_of_a_softmax_survive_a_transform():
    derivative = tg.grad(lambda x: tg.cross_entropy(tg.softmax(x), [0], from_logits=False))
    assert_array_equal(derivative([[-800.0, 800.0]]), [[-1, 1]])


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


def test_a_gradient_at_an_array_reaches_the_weights_that_f_captured():
    model, x = tg.nn.Linear(1, 1), np.ones((1, 1))
    model.weight.data = [[3]]
    derivative = tg.grad(lambda v: model(v).sum())
    (np.sum(derivative(x) ** 2) + model(x).sum()).backward()
    assert model.weight.grad == 7
    with pytest.raises(TypeError, match=r"\.numpy\(\).*no_grad.*tg\.grad"):
        np.asarray(derivative(x))
    with tg.no_grad():
        assert type(derivative(x)) is np.ndarray
    model.requires_grad_(False)
    assert type(derivative(x)) is np.ndarray


@pytest.mark.parametrize(
    "derivative",
    [
        lambda f: tg.value_and_grad(lambda x: f(x).sum())(np.ones(9))[1],
        lambda f: tg.jacobian(f)(np.ones(9)),
        lambda f: tg.jacobian(lambda x: f(x * np.ones(9)))(1.0),
        lambda f: tg.hessian(lambda x: f(x).sum())(np.ones(9)),
        lambda f: tg.jvp(f, np.ones(9), np.ones(9))[1],
    ],
)
def test_every_transform_keeps_a_captured_weight(derivative):
    w = P(3.0)
    derivative(lambda x: w * x**2).sum().backward()
    assert w.grad == 18


def test_a_jacobian_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"1,000,000 × 1,000,000.*jvp"):
        tg.jacobian(np.sin)(np.ones(10**6))


Pair = namedtuple("Pair", "w b")
TREE = {"gain": 2.0, "layers": [Pair(np.ones(2), [1.0, 3.0]), (np.float32(4), None)]}


def of_a_tree(tree):
    first, (last, _) = tree["layers"]
    return tree["gain"] * np.sum(first.w * first.b**2) * last


def test_a_gradient_has_the_structure_of_its_argument():
    gradient = tg.grad(of_a_tree)(TREE)
    first, (last, nothing) = gradient["layers"]
    assert (gradient["gain"], first.w.tolist(), first.b.tolist()) == (40, [8, 72], [16, 48])
    assert (last, last.dtype, nothing, type(gradient["layers"])) == (20, np.float32, None, list)
    assert tg.gradcheck(of_a_tree, TREE, order=2).ops == 5


def test_the_other_transforms_take_trees_too():
    assert tg.jacobian(lambda t: t["a"] * np.ones(9))({"a": 1.0})["a"].tolist() == [1] * 9
    assert tg.hessian(of_a_tree)(TREE)["gain"]["layers"][0].b.tolist() == [8, 24]
    value, tangent = tg.jvp(lambda t: [t["a"] * t["b"]], {"a": 2.0, "b": 3.0}, {"b": 1.0, "a": 0.0})
    assert (value, tangent) == ([6], [2])


def test_a_list_of_arrays_stays_a_list():
    def f(parts):
        return sum(np.sum(part**2) for part in parts + parts)

    parts = [np.ones(2), np.full(2, 3.0)]
    value, gradients = tg.value_and_grad(f)(parts)
    assert value == f(parts) == 40 and [g.tolist() for g in gradients] == [[4, 4], [12, 12]]
    assert tg.grad(lambda x: x[0] * x[1])((2.0, 3.0)) == (3, 2)


def test_a_wrong_gradient_in_a_tree_is_named_by_its_keys():
    with pytest.raises(tg.GradcheckError, match=r"argument 0\['w'\]\[1\]"):
        tg.gradcheck(lambda t: t["w"][0] * t["w"][1].detach(), {"w": (1.0, 2.0)})


def test_vjp_pulls_any_number_of_gradients_back():
    a, x = np.arange(6.0).reshape(3, 2), np.float32([1, 2])
    out, pull_back = tg.vjp(lambda x: np.sin(a @ x), x)
    assert_allclose(out, np.sin(a @ x), strict=True)
    for g in np.eye(3):
        assert_allclose(pull_back(g), np.float32(g * np.cos(a @ x) @ a), rtol=1e-6, strict=True)
    with pytest.raises(ValueError, match=r"shape of the output, \(3,\), not \(2,\)"):
        pull_back([1.0, 1.0])


def test_vjp_takes_and_gives_pytrees():
    out, pull_back = tg.vjp(lambda p: (p["a"] * p["b"], {"c": p["a"]}), {"a": 2.0, "b": 3.0})
    assert out == (6, {"c": 2}) and pull_back((1.0, {"c": 10.0})) == {"a": 13, "b": 2}


def test_vjp_is_differentiable_in_x_in_g_and_in_what_f_captured():
    assert tg.grad(lambda x: tg.vjp(lambda y: y**3, x)[1](2.0))(5.0) == 60
    assert tg.grad(tg.vjp(lambda y: y**3, 2.0)[1])(5.0) == 12
    w = P(3.0)
    _, pull_back = tg.vjp(lambda x: w * x * x, 4.0)
    pull_back(1.0).backward()
    assert w.grad == 8
