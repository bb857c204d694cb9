"""`result[index] = value` on a tracked result."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import P, grad

import tinygrad_iris as tg

SCORES, LABELS = np.array([[1.0, 2.5, 0.2], [0.3, -1.0, 0.9]]), np.array([0, 2])


def hinge(scores, y):
    margins = np.maximum(0, scores - scores[range(2), y][:, None] + 1)
    margins[range(2), y] = 0
    return margins.sum()


def masked(scores, y):
    scores = scores * 2
    scores[scores < 0] = -np.inf
    return tg.cross_entropy(scores, y)


def error(scores, y):
    d = tg.softmax(scores)
    d[range(2), y] -= 1
    return (d**2).sum()


@pytest.mark.parametrize("loss", [hinge, masked, error])
def test_the_handouts_lines(loss):
    tg.gradcheck(loss, SCORES, LABELS, order=2)
    with tg.detect_anomaly():
        assert "setitem" in str(tg.explain(loss(P(SCORES), LABELS)))
    exec(tg.gradient_source(lambda x: loss(x, LABELS), SCORES), program := {})
    other = np.abs(SCORES[::-1]) * [1, -1, 1]
    assert_allclose(program["value_and_grad"](other)[1][0], tg.grad(loss)(other, LABELS))


def test_what_was_taken_earlier_keeps_the_old_values():
    x = P([2.0, 3.0])
    h = x * 1
    square, first, column = h * h, h[:1], h.reshape(2, 1)
    h[0] = 10
    assert (h.tolist(), first.tolist(), column.tolist()) == ([10, 3], [2], [[2], [3]])
    assert (square.inputs[0].tolist(), square.inputs[0].op.name) == ([2, 3], "multiply")
    grad(square + h)
    assert x.grad.tolist() == [4, 7]


def test_retain_grad_follows_the_new_value():
    h = P([2.0, 3.0]) * 1
    h.retain_grad()
    h[0] = 5 * h[1]
    grad(h * [7, 1])
    assert h.grad.tolist() == [7, 1]


def test_the_last_of_repeated_writes_gets_the_gradient():
    x, value = P(np.zeros(3)), P([[1.0, 2.0, 3.0]])
    h = x * 1
    h[[0, 0, 1]] = value
    grad(h * [10, 20, 30])
    assert (h.tolist(), value.grad.tolist(), x.grad.tolist()) == (
        [2, 3, 0],
        [[0, 10, 20]],
        [0, 0, 30],
    )


def test_a_transforms_argument_and_result_can_be_assigned_to():
    def f(x):
        x[0] = x[1] ** 3
        return x * 1

    out, pull_back = tg.vjp(f, P([1.0, 2.0]))
    out[:] = 0
    assert pull_back([1.0, 1.0]).tolist() == [0, 13]


def test_an_assignment_that_changes_no_value_still_cuts_the_gradient():
    z = P([[0.0, 1.0]])
    p = tg.softmax(z)
    p[0, 0] = p[0, 0].item()
    tg.cross_entropy(p, [0], from_logits=False).backward()
    assert not z.grad.any()


def test_it_leaves_no_cycle(request):
    gc.disable()
    request.addfinalizer(gc.enable)
    h = P([1.0, 2.0]) * 1
    h[0] -= 1
    reference = weakref.ref(h)
    del h
    assert reference() is None


@pytest.mark.parametrize(
    "target", [lambda w: w, lambda w: (w * 1)[:], lambda w: w.T, lambda w: tg.Tensor([0.0, 0.0])]
)
def test_what_stays_refused(target):
    w = P([1.0, 2.0])
    with pytest.raises(TypeError, match=r"np\.stack"):
        target(w)[0] = w[1]
