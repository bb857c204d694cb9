import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import P, grad

import tinygrad_iris as tg

hypot = tg.Op("hypot", np.hypot, lambda g, out, a, b: g * a / out, lambda g, out, a, b: g * b / out)


def test_broadcasting_and_higher_orders_come_free():
    assert tg.gradcheck(hypot, [[1.0], [2.0]], [3.0, 4.0, 5.0], order=2).ops == 1
    assert_allclose(tg.grad(tg.grad(hypot))(3.0, 4.0), 16 / 125)


def test_options_and_a_single_rule_for_many_inputs():
    weighted = tg.Op(
        "weighted",
        lambda *xs, by: sum(w * x for w, x in zip(by, xs)),
        lambda g, out, *xs, by: [g * w for w in by],
    )
    a, b, weights = P(1.0), P([1.0, 2.0]), [2, 3]
    y = weighted(a, b, by=weights)
    weights[0] = 100
    grad(y)
    assert (a.grad, b.grad.tolist()) == (4, [3, 3])


def test_a_rule_may_return_a_tensor():
    softplus = tg.Op("softplus", lambda x: np.logaddexp(0, x), lambda g, _, x: g * tg.sigmoid(x))
    x = P([0.0])
    grad(softplus(x))
    assert type(x.grad) is np.ndarray and x.grad == 0.5
    assert tg.grad(tg.grad(softplus))(0.0) == 0.25


def test_a_rule_that_writes_to_its_gradient_spoils_no_other():
    def rule(g, out, x):
        g[x < 0] = 0
        return g

    x, other = P([-1.0, 1.0]), P([1.0, 1.0])
    grad(other + tg.Op("gate", lambda x: np.maximum(x, 0), rule)(x))
    assert (x.grad.tolist(), other.grad.tolist()) == ([0, 1], [1, 1])


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda g, out, x: np.ones((4, 3)), r"shape \(4, 3\).*\(3,\)"),
        (lambda g, out, x: g.sum(), r"shape \(\).*\(3,\)"),
        (lambda g, out, x: None, "no gradient for input 0"),
        (lambda g, out, x: [g, g], "list of 1"),
        (lambda g, x: g, "takes 2 positional"),
    ],
)
def test_a_malformed_rule_is_named(rule, message):
    with pytest.raises((TypeError, ValueError), match=f"mine.*{message}"):
        grad(tg.Op("mine", np.negative, rule)(P(np.ones(3))))


def test_a_tracked_tensor_cannot_hide_in_an_option_or_a_closure():
    w = P(2.0)
    with pytest.raises(TypeError, match="by position"):
        tg.Op("scale", lambda x, by: x * by, lambda g, out, x, by: g * by)(P(1.0), by=w)
    with pytest.raises(TypeError, match="not an input"):
        tg.Op("scale", lambda x: x * w, lambda g, out, x: g * w)(P(1.0))


def test_an_op_has_one_output():
    with pytest.raises(TypeError, match="pair returned a tuple, but an op has one output"):
        tg.Op("pair", lambda x: (3 * x, x > 0), lambda g, out, x: 3 * g)(P([1.0]))
