import copy
import json

import numpy as np
import pytest
from descent_cases import CASES, RECORD, descend
from numpy.testing import assert_allclose, assert_array_equal
from support import P, grad

import tinygrad_iris as tg
from tinygrad_iris.optim import SGD, Adam


@pytest.mark.parametrize("name", CASES)
def test_100_steps_match_pytorch(name):
    expected = json.loads(RECORD.read_text())["weights"][name]
    assert_allclose(descend(tg.Tensor, tg.optim, *CASES[name]), expected, rtol=0, atol=1e-10)


def test_adams_eps_is_added_after_the_bias_correction():
    w = P(0.0)
    w.grad = 1e-8
    Adam([w], lr=0.1, eps=1e-8).step()
    assert_allclose(w.item(), -0.05)


def test_a_parameter_without_a_gradient_is_skipped():
    used, idle = P(1.0), P(1.0)
    optimizer = tg.optim.AdamW([used, idle], lr=0.1)
    used.grad = 1.0
    optimizer.step()
    assert idle.item() == 1 and optimizer.state_dict()["steps"] == [1, 0]


def test_a_long_vector_is_updated_like_short_ones():
    values = np.random.default_rng(0).normal(size=(5, 20_000))
    whole, rows = P(values), [P(row[:10]) for row in values]
    for params in [whole], rows:
        optimizer = Adam(params, lr=0.1)
        for _ in range(3):
            optimizer.zero_grad()
            grad(sum(np.sin(p).sum() for p in params))
            optimizer.step()
    assert_array_equal(whole.data[:, :10], [row.data for row in rows])


def test_changes_between_steps_are_honoured():
    narrow, wide = P(np.float32([1])), P([1.0])
    optimizer = SGD([narrow, wide], lr=0.5)
    narrow.grad = wide.grad = [1]
    optimizer.step()
    assert narrow.grad == wide.grad == 1
    wide.data[0], optimizer.lr = 10, 0.25
    wide.grad *= 2
    optimizer.step()
    assert (narrow.item(), narrow.dtype, wide.item()) == (0.25, np.float32, 9.5)


def test_a_deep_copy_carries_on_alone():
    def step(optimizer):
        optimizer.zero_grad()
        grad(optimizer.params[0] ** 2)
        optimizer.step()
        return optimizer.params[0].item()

    optimizer = Adam([P([1.0])], lr=0.1)
    step(optimizer)
    twin = copy.deepcopy(optimizer)
    assert [step(twin), step(twin)] == [step(optimizer), step(optimizer)]


def test_float32_moments_do_not_linger_as_denormals():
    w = P(np.float32([1]))
    optimizer = Adam([w], betas=(0.9, 0.9))
    for step in range(1500):
        w.grad = [step == 0]
        optimizer.step()
        moments = optimizer.state_dict()["moments"][0]
        assert not ((moments != 0) & (moments < np.finfo(np.float32).tiny)).any()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SGD([], 0.1), "no parameters"),
        (lambda: SGD(tg.nn.Linear(1, 1), 0.1), r"model\.parameters\(\)"),
        (lambda: SGD([P(1.0)], -1), "lr must be"),
        (lambda: SGD([P(1.0)], 0.1, nesterov=True), "momentum"),
        (lambda: Adam([P(1.0)], betas=(0.9, 1)), "betas"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


class Careless(tg.optim.Optimizer):
    n_moments = 1

    def update(self, w, g, t, v):
        v = 0.9 * v + g
        w -= self.lr * v
        return w


def test_a_users_update_can_spoil_no_graph_and_lose_no_moment_silently():
    w = P([3.0])
    optimizer, w.grad = Careless([w], lr=1), [1]
    with pytest.warns(UserWarning, match="in place"):
        optimizer.step()
    square = w * w
    optimizer.step()
    w.grad = None
    square.backward()
    assert (w.item(), w.grad) == (1, 4)


def test_a_frozen_weight_stays_and_an_unfrozen_one_trains():
    model = tg.nn.Sequential(tg.nn.Linear(1, 1), tg.nn.Linear(1, 1).requires_grad_(False))
    optimizer = Adam(model.parameters(), lr=0.1)

    def moved():
        before = [layer.weight.item() for layer in model]
        model.zero_grad()
        grad(model([1.0]))
        optimizer.step()
        return [layer.weight.item() != value for layer, value in zip(model, before)]

    assert moved() == [True, False]
    model[0].requires_grad_(False)
    model[1].requires_grad_(True)
    frozen = model[0].weight.item()
    with pytest.warns(UserWarning, match="changed nothing"):
        optimizer.step()  # with the gradient from before it was frozen
    assert moved() == [False, True] and model[0].weight.item() == frozen


def step_with(update, n_moments=0, sizes=(2,)):
    kind = type("Mine", (tg.optim.Optimizer,), {"update": update, "n_moments": n_moments})
    params = [P(np.zeros(size)) for size in sizes]
    grad(sum(p.sum() for p in params))
    kind(params, lr=1).step()
    return params


def test_a_users_update_sees_whole_parameters():
    params = step_with(lambda self, w, g, t: w - g / np.linalg.norm(g), sizes=(300_000, 4))
    assert_allclose([np.linalg.norm(p.data) for p in params], 1)


def test_an_update_that_returns_nothing_is_refused():
    with pytest.raises(TypeError, match=r"Mine\.update\(\) must return the new weights"):
        step_with(lambda self, w, g, t: None)


def test_an_update_that_rebinds_one_of_its_moments_is_warned_of():
    def update(self, w, g, t, m, v):
        m += g
        v = v + g * g
        return w - m / v

    with pytest.warns(UserWarning, match="in place"):
        step_with(update, n_moments=2)


def test_clipping_leaves_small_gradients_and_refuses_broken_ones():
    w, idle = P(np.float32([0, 0])), P(1.0)
    w.grad = [3, 4]
    assert tg.optim.clip_grad_norm([w, idle], 6) == 5 and w.grad.tolist() == [3, 4]
    w.grad = [3e30, 4e30]
    tg.optim.clip_grad_norm(w, 5)
    assert_allclose(w.grad, np.float32([3, 4]), rtol=1e-6, strict=True)
    w.grad = [np.nan, 1]
    with pytest.raises(FloatingPointError, match="detect_anomaly"):
        tg.optim.clip_grad_norm([w], 5)
