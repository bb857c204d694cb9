"""An optimizer refuses a gradient from a graph that is older than its parameter's last step."""

import numpy as np
import pytest
from numpy.testing import assert_equal
from support import COMPILED_OR_NOT, P

import tinygrad_iris as tg
from tinygrad_iris.nn import GRU, Linear
from tinygrad_iris.optim import SGD, Adam

X = np.random.default_rng(0).normal(size=(4, 3, 2))
stale = pytest.raises(RuntimeError, match=r"recorded before its last step.*detach\(\)")


class Plain(tg.optim.Optimizer):
    def update(self, w, g, t):
        return w - self.lr * g


def step(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


@pytest.mark.parametrize("kind", [SGD, Adam, Plain])
def test_one_loss_cannot_serve_two_steps_and_nothing_changes(kind):
    fresh, w = P(1.0), P(2.0)
    optimizer, square = kind([fresh, w], 0.1), w * w
    step(optimizer, square + fresh)
    before = fresh.item(), w.item(), optimizer.state_dict()
    with stale:
        step(optimizer, square + fresh)
    assert_equal((fresh.item(), w.item(), optimizer.state_dict()), before)
    step(optimizer, w * w)


def test_nor_one_backward_pass_nor_a_new_optimizer():
    w = P(2.0)
    step(optimizer := SGD([w], 0.1), loss := w * w)
    with stale:
        optimizer.step()
    with stale:
        step(SGD([w], 0.1), loss)


@pytest.mark.parametrize("clips", [False, True])
def test_a_carried_state_must_be_detached(clips):
    def train(cut):
        layer, state = GRU(2, 3), None
        optimizer = Adam(layer.parameters())
        for _ in range(3):
            out = layer(X, state)
            optimizer.zero_grad()
            out.sum().backward()
            for p in layer.parameters() if clips else ():
                p.grad = p.grad.clip(-1, 1)
            optimizer.step()
            state = cut(out[:, -1])

    train(tg.Tensor.detach)
    with stale:
        train(lambda state: state)


@COMPILED_OR_NOT
def test_the_steps_of_fit_count_too(iris, compile):
    model = Linear(4, 3)
    loss = model(iris.x).sum()
    tg.fit(model, iris.x, iris.y, epochs=1, verbose=False, compile=compile)
    with stale:
        step(SGD(model.parameters(), 0.1), loss)


@pytest.mark.parametrize("order", ["DG", "GD", "DDG"])
@pytest.mark.parametrize("detaches", [True, False])
@pytest.mark.parametrize("one_forward", [True, False])
def test_a_gan_raises_no_false_alarm(order, detaches, one_forward):
    generator, critic = Linear(2, 2), Linear(2, 1)
    optimizers = {"G": Adam(generator.parameters()), "D": Adam(critic.parameters())}

    def loss_of(player, fake):
        if player == "G":
            return -critic(fake).mean()
        return critic(fake.detach() if detaches else fake).mean() - np.tanh(critic(X)).mean()

    for _ in range(3):
        fake = generator(X)
        losses = {player: loss_of(player, fake) for player in "DG"}
        for player in order:
            step(
                optimizers[player], (one_forward and losses.pop(player, 0)) or loss_of(player, fake)
            )
    assert optimizers["G"].state_dict()["steps"] == [3, 3]


def test_accumulation_and_writes_raise_no_false_alarm():
    w = P([1.0])
    optimizer = SGD([w], 0.125)
    for _ in range(2):
        losses = [(w * w).sum() for _ in range(2)]
        w.data *= 1
        for loss in losses:
            loss.backward()
        optimizer.step()
        w.grad[...] = 0
    optimizer.step()
    w.grad[...] = 1  # by hand, from no graph
    optimizer.step()
    assert w.item() == 0.125


@pytest.mark.parametrize("kind", [SGD, Plain])
def test_two_optimizers_may_share_a_gradient_but_each_only_once(kind):
    w = P(2.0)
    first, second = kind([w], 0.125), kind([w], 0.125)
    for _ in range(2):
        step(first, w * w)
        second.step()
    assert w.item() == 0.5
    for optimizer in first, second:
        with stale:
            optimizer.step()


@pytest.mark.parametrize("kind", [Adam, Plain])
def test_a_step_with_no_gradient_warns_unless_all_is_frozen(kind):
    old = Linear(2, 1)
    optimizer, rebuilt = kind(old.parameters(), 0.1), Linear(2, 1)
    with pytest.warns(UserWarning, match=r"backward\(\).*make the optimizer again") as caught:
        step(optimizer, rebuilt(X).sum())
    assert [warning.filename for warning in caught] == [__file__]
    old.requires_grad_(False)
    optimizer.step()


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_forgotten_zero_grad_gives_one_warning_for_all_the_parameters(by_hand):
    params = [P(1.0, name=f"w{i}") for i in range(41)]
    optimizer = SGD(params, 0.01)
    with pytest.warns(UserWarning, match="zero_grad") as caught:
        for _ in range(4):
            sum(w * w for w in params).backward()
            for w in params if by_hand else ():
                w.data -= 0.01 * w.grad
            if not by_hand:
                optimizer.step()
    assert len(caught) == 1


def test_clipping_does_not_make_a_used_gradient_new():
    optimizer = SGD([w := P(2.0)], 0.1)
    (w * w).backward()
    tg.optim.clip_grad_norm([w], 1)
    optimizer.step()
    with pytest.raises(RuntimeError, match="make the optimizer again"):
        optimizer.step()
    assert w.item() == pytest.approx(1.9)
