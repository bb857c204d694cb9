import copy
from contextlib import nullcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import P

import tinygrad_iris as tg

ce, bce = tg.cross_entropy, tg.binary_cross_entropy


def test_nothing_is_clipped():
    x = P([[-800.0, 800.0]])
    loss = ce(x, [0])
    loss.backward()
    assert (loss.item(), x.grad.tolist()) == (1600, [[-1, 1]])


@pytest.mark.parametrize("labels", [[0], [[1, 0, 0]]])
def test_a_class_can_be_ruled_out(labels):
    x = P([[1.0, 1.0, -np.inf]])
    loss = ce(x, labels)
    loss.backward()
    assert_allclose(loss.item(), np.log(2))
    assert_allclose(x.grad, [[-0.5, 0.5, 0]])


@pytest.mark.parametrize("mode", [nullcontext, tg.no_grad])
@pytest.mark.parametrize("make", [P, np.array])
def test_a_softmax_is_never_taken_twice(mode, make):
    with mode(), pytest.raises(ValueError, match="from_logits=False"):
        ce(tg.softmax(make([[50.0, 0.0, 0.0]])), [0])
    with mode(), pytest.raises(ValueError, match="from_logits=False"):
        bce(tg.sigmoid(make([50.0])), [0])


def test_probabilities_remember_their_logits():
    x = P([[-800.0, 800.0]])
    loss = ce(tg.softmax(x), [0], from_logits=False)
    loss.backward()
    assert (loss.item(), x.grad.tolist()) == (1600, [[-1, 1]])
    assert bce(tg.sigmoid([-800.0]), [1], from_logits=False).item() == 800


def test_the_logits_do_not_outlive_a_write():
    p = tg.softmax([[0.0, 0.0]])
    p.data[0] = [0.25, 0.75]
    assert_allclose(ce(p, [0], from_logits=False).item(), np.log(4))


def test_retained_probabilities_get_their_gradient():
    p = tg.softmax(P([[0.0, 0.0]]))
    p.retain_grad()
    ce(p, [0], from_logits=False).backward()
    assert_array_equal(p.grad, [[-2, 0]])


def test_a_zero_probability_costs_nothing_unless_it_is_the_target():
    p = P([[1.0, 0.0]])
    ce(p, [0], from_logits=False).backward()
    assert p.grad.tolist() == [[-1, 0]]
    assert bce([0.0, 1.0], [0, 1], from_logits=False).item() == 0


@pytest.mark.parametrize("labels", [[0, 2], [0.0, 2.0], [[0], [2]], [[1, 0, 0], [0, 0, 1]]])
def test_each_form_of_labels(labels):
    assert_allclose(ce(np.log([[0.5, 0.3, 0.2]] * 2), labels).item(), np.log(10) / 2)
    assert tg.accuracy([[0.5, 0.3, 0.2]] * 2, labels) == 0.5


@pytest.mark.parametrize(
    ("shape", "labels", "message"),
    [
        ((3, 3), [1, 2, 3], "from 0 to 2, but one is 3"),
        ((1, 3), [-1], "from 0 to 2"),
        ((2, 3), [0.0, 1.5], "one is 1.5"),
        ((2, 3), [0.0, np.nan], "one is nan"),
        ((2, 1), [0, 0], r"\(2, 1\).*binary_cross_entropy"),
        ((2, 3), [0, 1, 2], r"\(3,\).*\(2, 3\)"),
        ((1, 3), [[1, 1, 0]], "one-hot"),
        ((1, 3), [[2, -1, 0]], "one-hot"),
    ],
)
def test_bad_labels(shape, labels, message):
    with pytest.raises(ValueError, match=message):
        ce(np.zeros(shape), labels)


def test_logits_are_not_taken_for_probabilities():
    with pytest.raises(ValueError, match="from 0 to 1"):
        ce([[2.0, -1.0]], [0], from_logits=False)
    with pytest.raises(ValueError, match="0 and 1"):
        bce([0.0, 0.0], [1, 2])


def test_nothing_is_broadcast():
    with pytest.raises(ValueError, match=r"\(2, 1\).*\(2,\)"):
        tg.mse_loss([[1.0], [3.0]], [1.0, 3.0])
    assert bce([[9.0], [-9.0]], [1, 0]).item() == bce([9.0, -9.0], [1, 0]).item()
    assert tg.accuracy([0, 1, 1], [[0], [1], [0]]) == 2 / 3
    with pytest.raises(ValueError, match=r"\(3,\).*\(2,\)"):
        tg.accuracy([0, 1, 1], [0, 1])


def test_binary_cross_entropy_has_the_right_derivative_at_zero():
    assert tg.grad(bce)([0.0], [1]) == -0.5


@pytest.mark.parametrize(
    "move", [lambda p: p[:1], lambda p: p[0], lambda p: p[[0], :], lambda p: p.reshape(1, 1, 2)]
)
def test_whole_rows_of_a_softmax_still_remember_their_logits(move):
    x = P([[-800.0, 800.0]])
    p = move(tg.softmax(x))
    labels = np.zeros(p.shape[:-1], int)
    with pytest.raises(ValueError, match="from_logits=False"):
        ce(p, labels)
    ce(p, labels, from_logits=False).backward()
    assert x.grad.tolist() == [[-1, 1]]


@pytest.mark.parametrize(
    "move", [lambda p: p.T, lambda p: p[[[0, 1]], [[0, 1]]], lambda p: p[:, [0, 0]]]
)
def test_mixed_up_rows_are_just_numbers(move):
    p = move(tg.softmax(P([[0.0, 1.0], [3.0, 1.0]])))
    labels = [0] * len(p)
    assert_allclose(ce(p, labels, from_logits=False).item(), -np.log(p.numpy()[:, 0]).mean())


def test_one_softmax_made_into_a_batch_is_not_taken_twice():
    with pytest.raises(ValueError, match="from_logits=False"):
        ce(tg.softmax([50.0, 0.0, 0.0])[None], [0])


@pytest.mark.parametrize("mode", [nullcontext, tg.no_grad])
@pytest.mark.parametrize(
    "leave",
    [
        lambda p: p.copy(),
        lambda p: +p,
        lambda p: p.astype(np.float32),
        lambda p: p.T.T,
        lambda p: p.ravel().reshape(p.shape),
        lambda p: np.concatenate([p[:1], p[1:]]),
        lambda p: np.stack(list(p)),
        lambda p: np.flip(p),
        lambda p: p.detach(),
        copy.deepcopy,
        lambda p: p * 1 + 0,
        lambda p: np.clip(p, 0, 1),
    ],
)
def test_an_op_that_leaves_a_softmax_as_it_is_does_not_hide_it(mode, leave):
    with mode():
        p = leave(tg.softmax(P([[0.0, 1.0], [3.0, 1.0]])))
        with pytest.raises(ValueError, match="from_logits=False"):
            ce(p, [0, 0])
        assert_allclose(ce(p, [0, 0], False).item(), -np.log(p.numpy()[:, 0]).mean(), rtol=1e-6)


def test_a_weight_that_starts_at_one_makes_new_logits():
    assert_allclose(bce(tg.sigmoid([0.0]) * P(1.0), [0]).item(), np.log1p(np.exp(0.5)))


def test_a_factor_of_one_still_gets_its_gradient():
    factor = P(1.0)
    ce(tg.softmax([[0.0, 1.0]]) * factor, [0], from_logits=False).backward()
    assert_allclose(factor.grad, -1)


def test_a_probability_that_rounding_took_past_one():
    p = P([1 + 2**-52])
    loss = bce(p, [1], from_logits=False)
    loss.backward()
    assert (loss.item(), p.grad) == (0, -1)


@pytest.mark.parametrize(
    "move",
    [
        lambda p: np.hstack([p[:, :1], p[:, 1:].detach()]),
        lambda p: np.hstack([p[:, :1].detach(), p[:, 1:]]),
        lambda p: np.hstack([p[:, :2], tg.softmax(np.log(p) * 1)[:, 2:]]),
        lambda p: p[:, [0, 0, 2]],
    ],
)
def test_the_remembered_logits_give_the_gradient_of_the_long_way(move):
    z = [[0.0, 1.0, 2.0]]
    short = tg.grad(lambda z: ce(move(tg.softmax(z)), [0], from_logits=False))(z)
    assert_allclose(short, tg.grad(lambda z: -np.log(move(tg.softmax(z))[0, 0]))(z), atol=1e-15)


@pytest.mark.parametrize("logit", [2.0, 40.0])
def test_clipped_probabilities_get_no_second_sigmoid_or_softmax(logit):
    def ending_in(activation):
        return tg.nn.Sequential(lambda z: np.clip(activation(z), 1e-7, 1 - 1e-7))

    expected = -np.log(min(tg.sigmoid(logit).item(), 1 - 1e-7))
    found = tg.evaluate(ending_in(tg.sigmoid), [[logit], [-logit]], [1, 0], bce)
    assert found == pytest.approx({"loss": expected, "accuracy": 1})
    assert tg.evaluate(ending_in(tg.softmax), [[0, logit]], [1])["loss"] == pytest.approx(expected)
    with pytest.raises(ValueError, match="second time"):
        bce(tg.sigmoid([logit]).clip(0.1, 0.9), [1])


def test_each_samples_loss_needs_matching_shapes():
    scores, labels = np.array([[2.0], [-2.0]]), np.array([1, 0])
    with pytest.raises(ValueError, match=r"\(2, 1\).*\(2,\).*Reshape"):
        bce(scores, labels, reduction="none")
    each = bce(scores.ravel(), labels, reduction="none")
    assert each.shape == (2,) and each.mean().item() == bce(scores, labels).item()
