"""The checker is shown to fail, and to name the op at fault."""

import numpy as np
import pytest
from support import P, small_model

import tinygrad_iris as tg
from tinygrad_iris.engine.ops.activations import softmax_op
from tinygrad_iris.engine.ops.arithmetic import matmul
from tinygrad_iris.engine.ops.elementwise import exp, tanh

X, W = np.random.default_rng(0).normal(size=(2, 3, 3))


def deep(x, w):
    return np.exp(tg.softmax(np.tanh(x @ w) @ w)).sum()


def test_a_right_function_passes():
    assert tg.gradcheck(deep, X, W, order=2) == (6, [])


@pytest.mark.parametrize(
    ("op", "position", "rule"),
    [
        (tanh, 0, lambda g, out, x: 1.01 * g * (1 - out * out)),
        (exp, 0, lambda g, out, x: -g * out),
        (matmul, 1, lambda g, out, a, b: a @ g),
        (softmax_op, 0, lambda g, out, x, axis: 0 * g),
    ],
    ids=["1% off", "wrong sign", "missing transpose", "zero softmax"],
)
def test_a_planted_fault_is_named(monkeypatch, op, position, rule):
    monkeypatch.setattr(op, "rules", [*op.rules[:position], rule, *op.rules[position + 1 :]])
    message = rf"in {op.name}, input {position}, element \(\d, \d\): backpropagation gives .* but"
    with pytest.raises(tg.GradcheckError, match=message):
        tg.gradcheck(deep, X, W)


def test_faults_that_the_whole_function_hides(monkeypatch):
    flip = tg.Op("flip", lambda x: 2 * x, lambda g, out, x: -2 * g)
    with pytest.raises(tg.GradcheckError, match="flip"):
        tg.gradcheck(lambda x: flip(flip(x)), X)
    monkeypatch.setattr(softmax_op, "rules", [lambda g, out, x, axis: 0 * g])
    with pytest.raises(tg.GradcheckError, match="softmax"):
        tg.gradcheck(lambda x: tg.softmax(x).sum(), X)


def test_one_wrong_element_among_thousands_is_found():
    derivatives = np.ones((60, 50))
    derivatives[41, 7] = 1.01
    almost = tg.Op("almost", lambda x: x, lambda g, out, x: g * derivatives)
    with pytest.raises(tg.GradcheckError, match=r"element \(41, 7\)"):
        tg.gradcheck(almost, np.ones((60, 50)))


def test_a_kink_is_reported_but_hides_no_fault():
    assert tg.gradcheck(tg.relu, [1.0, 0.0]).kinks == ["relu, input 0, element (1,)"]
    assert tg.gradcheck(np.max, [4.0, 4.0]).kinks
    assert tg.gradcheck(lambda x: tg.relu(x) - tg.relu(-x), [0.0]).kinks
    halved = tg.Op("halved", np.abs, lambda g, out, x: g * np.sign(x) / 2)
    with pytest.raises(tg.GradcheckError, match="halved"):
        tg.gradcheck(halved, [0.0])


@pytest.mark.parametrize(
    ("f", "x"), [(np.log, 1e-7), (np.sqrt, 1e-9), (np.exp, 300.0), (np.sin, 1e6), (np.abs, 1e-6)]
)
def test_steep_curves_are_neither_kinks_nor_faults(f, x):
    assert tg.gradcheck(f, [x]).kinks == []


def test_a_rule_that_is_right_only_at_first_order():
    cube = tg.Op(
        "cube",
        lambda x: x**3,
        lambda g, out, x: (
            g * 3 * x * tg.Tensor(x.detach()) if isinstance(x, tg.Tensor) else g * 3 * x * x
        ),
    )
    tg.gradcheck(cube, X)
    with pytest.raises(tg.GradcheckError, match="second derivative in cube"):
        tg.gradcheck(cube, X, order=2)


def test_a_gradient_lost_between_ops():
    with pytest.raises(tg.GradcheckError, match="detach"):
        tg.gradcheck(lambda x: x * x.detach(), X)


def test_a_float32_model_with_dropout_is_checked_and_left_as_it_was(iris):
    model = tg.nn.Sequential(tg.nn.Linear(4, 4, np.float32), small_model(dropout=0.5))
    before = model[0].weight.numpy()
    tg.gradcheck(lambda: tg.cross_entropy(model(iris.x[:9]), iris.y[:9]), params=model.parameters())
    np.testing.assert_array_equal(model[0].weight.data, before, strict=True)
    assert model[0].weight.grad is None


def test_integers_pass_through_and_something_must_be_checked():
    assert tg.gradcheck(tg.cross_entropy, X, np.array([0, 2, 1])).ops
    with pytest.raises(ValueError, match="floats"):
        tg.gradcheck(np.sin, [1, 2])
    with pytest.raises(tg.GradcheckError, match="NaN"):
        tg.gradcheck(np.log, P([-1.0]))


@pytest.mark.parametrize(
    "f", [tg.softmax, tg.sigmoid, np.tanh, lambda z: tg.cross_entropy(z, [0, 1, 2])]
)
@pytest.mark.parametrize("scale", [10, 30])
def test_saturation_raises_no_false_alarm(f, scale):
    for x in X, W:
        assert tg.gradcheck(f, scale * x, order=2).kinks == []


@pytest.mark.parametrize("scale", [1, 1e-20, 1e20])
def test_the_derivatives_can_be_checked_by_hand(scale):
    cube = tg.Op("cube", lambda x: scale * x**3, lambda g, out, x: scale * g * 2 * x**2)
    with pytest.raises(tg.GradcheckError) as caught:
        tg.gradcheck(cube, [2.0, 1.0])
    assert f"gives {8 * scale:g}, but finite differences give {12 * scale:g}." in str(caught.value)


@pytest.mark.parametrize(
    "rule",
    [
        lambda g, out, x: g,
        lambda g, out, x: -g,
        lambda g, out, x: np.maximum(g, 0) * np.sign(x),
        lambda g, out, x: np.minimum(g, 0) * np.sign(x),
    ],
)
def test_a_rule_that_is_right_for_one_sign_only(rule):
    with pytest.raises(tg.GradcheckError, match="lopsided"):
        tg.gradcheck(tg.Op("lopsided", np.abs, rule), 0.0)


@pytest.mark.parametrize("n", [3, 100, 3000])
@pytest.mark.parametrize(
    "forward",
    [
        lambda x: np.sum(x.astype(np.float32) ** 2),
        lambda x: np.sum(x.astype(np.float16) ** 2),
        lambda x: np.sum(x**2) + 1e12,
    ],
)
def test_it_never_passes_what_it_could_not_measure(forward, n):
    halved = tg.Op("sumsq", forward, lambda g, out, x: g * x)
    for seed in range(3):
        with pytest.raises(tg.GradcheckError, match="sumsq"):
            tg.gradcheck(halved, np.random.default_rng(seed).normal(size=n))


def test_ties_a_narrow_domain_and_several_outputs_raise_no_false_alarm():
    assert tg.gradcheck(np.sort, [1.0, 1.0, 1.0]).kinks
    assert tg.gradcheck(np.linalg.cholesky, [[2e-3, 1e-3], [1e-3, 2e-3]]).ops == 1
    assert tg.gradcheck(lambda x: {"parts": np.split(x, 3)}, X).ops


def test_a_derivative_at_a_kink_lies_between_those_of_its_sides():
    steep = tg.Op("steep", np.abs, lambda g, out, x: g * np.where(x == 0, 2, np.sign(x)))
    with pytest.raises(tg.GradcheckError, match="steep"):
        tg.gradcheck(steep, [0.0, 1.0])
