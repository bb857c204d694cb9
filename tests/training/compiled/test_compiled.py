"""A compiled `fit` does what an eager one does."""

from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import assert_same_state, small_model, times

import tinygrad_iris as tg
from tinygrad_iris import nn
from tinygrad_iris.optim import SGD, Adam, AdamW
from tinygrad_iris.training.compiled import programs

WIDTH = 3
X = np.random.default_rng(0).normal(size=(23, WIDTH))
LAYERS = {
    "Linear": lambda dtype: nn.Linear(WIDTH, WIDTH, dtype),
    "no bias": lambda dtype: nn.Linear(WIDTH, WIDTH, dtype, bias=False),
    "nested": lambda dtype: nn.Sequential(*[nn.Linear(WIDTH, WIDTH, dtype)] * 2),
    "ReLU": lambda dtype: nn.ReLU(),
    "GELU": lambda dtype: nn.GELU(),
    "LeakyReLU": lambda dtype: nn.LeakyReLU(0.2),
    "Tanh": lambda dtype: nn.Tanh(),
    "np.sin": lambda dtype: np.sin,
    "Sigmoid": lambda dtype: nn.Sigmoid(),
    "Softmax": lambda dtype: nn.Softmax(),
    "Dropout": lambda dtype: nn.Dropout(0.3),
    "Standardize": lambda dtype: nn.Standardize(2 * X + 1),
    "Unstandardize": lambda dtype: nn.Unstandardize(X / 2),
}
# The loss, the targets, and a last layer that may be added.
TASKS = {
    "classes": (tg.cross_entropy, X.argmax(axis=1), nn.Softmax),
    "soft labels": (tg.cross_entropy, tg.softmax(X).numpy(), nn.Softmax),
    "answers": (tg.binary_cross_entropy, X > 0, nn.Sigmoid),
    "values": (tg.mse_loss, X[:, ::-1] + 1, nn.Tanh),
}
# A large eps, or Adam would blow the rounding in a gradient of 0 up to a whole step.
OPTIMIZERS = {
    "SGD": lambda params: SGD(params, 0.02),
    "Nesterov": lambda params: SGD(params, 0.02, 0.8, nesterov=True, weight_decay=0.1),
    "Adam": lambda params: Adam(params, 0.02, eps=1e-3, weight_decay=0.1),
    "AdamW": lambda params: AdamW(params, 0.02, (0.8, 0.9), eps=1e-3),
}


def set_dropout(model, optimizer):
    model[1].p = 0.5 - model[1].p


def switch_decay(model, optimizer):
    optimizer.weight_decay = 0 if optimizer.weight_decay else 0.1


def change_a_weight(model, optimizer):
    model[0].weight.data[0] += 0.25


CHANGES = {
    "nothing": lambda model, optimizer: None,
    "learning rate": lambda model, optimizer: setattr(optimizer, "lr", optimizer.lr / 2),
    "decay": switch_decay,
    "weight": change_a_weight,
    "layer": lambda model, optimizer: model.__setitem__(2, nn.Tanh()),
    "dropout rate": set_dropout,
    "seed": lambda model, optimizer: tg.manual_seed(5),
    "frozen": lambda model, optimizer: model[0].requires_grad_(not model[0].weight.requires_grad),
    "state": lambda model, optimizer: optimizer.load_state_dict(optimizer.state_dict()),
}


@pytest.fixture
def eager_steps(monkeypatch):
    """A list that grows with each step that is taken eagerly."""
    steps, backward = [], tg.Tensor.backward
    monkeypatch.setattr(tg.Tensor, "backward", lambda loss: steps.append(1) or backward(loss))
    return steps


def assert_runs_agree(run, eager_steps, tolerance):
    eager_steps.clear()
    ours = run(compile=True)
    assert not eager_steps
    for replayed, plain in zip(ours, run(compile=False), strict=True):
        assert replayed.keys() == plain.keys()
        for name in plain:
            if "accuracy" not in name or tolerance < 1e-6:  # rounding may tip a near tie
                assert_allclose(replayed[name], plain[name], tolerance, tolerance, strict=True)
    assert eager_steps


def outcome(history, model, optimizer):
    state = optimizer.state_dict()
    moments = {f"moments {i}": each for i, each in enumerate(state["moments"])}
    return history, model.state_dict(), moments | {"steps": state["steps"]}


@times(8)
@given(
    layers=st.lists(st.sampled_from(sorted(LAYERS)), max_size=4),
    task=st.sampled_from(sorted(TASKS)),
    has_ending=st.booleans(),
    kind=st.sampled_from(sorted(OPTIMIZERS)),
    dtype=st.sampled_from([np.float32, np.float64]),
    batch_size=st.sampled_from([4, 11, 23, 50]),
    changes=st.lists(st.sampled_from(sorted(CHANGES)), min_size=3, max_size=3),
)
def test_compiled_and_uncompiled_runs_agree(
    eager_steps, layers, task, has_ending, kind, dtype, batch_size, changes
):
    loss, y, ending = TASKS[task]

    def run(compile):
        tg.manual_seed(0)
        first = LAYERS["Linear"](dtype), nn.Dropout(0), nn.ReLU()
        last = LAYERS["Linear"](dtype), *[ending()] * has_ending
        model = nn.Sequential(*first, *(LAYERS[name](dtype) for name in layers), *last)
        optimizer = OPTIMIZERS[kind](model.parameters())

        def callback(epoch, metrics):
            CHANGES[changes[epoch - 1]](model, optimizer)

        options = {"validation": (X[:5], y[:5]), "callback": callback, "compile": compile}
        history = tg.fit(model, X, y, optimizer, loss, 3, batch_size, verbose=False, **options)
        return outcome(history, model, optimizer)

    assert_runs_agree(run, eager_steps, 1e-3 if dtype is np.float32 else 1e-9)


RNG = np.random.default_rng(1)
IMAGES, TOKENS = RNG.normal(size=(10, 7, 6, 2)), RNG.integers(5, size=(10, 4))
NETWORKS = {
    "images": (IMAGES, lambda: [nn.Conv2d(2, 3, 3, 1, 1), nn.ReLU(), nn.MaxPool2d(2)], 27),
    "no bias": (IMAGES, lambda: [nn.Conv2d(2, 1, 5, bias=False), nn.GELU(), tg.leaky_relu], 6),
    "strides": (IMAGES, lambda: [nn.Conv2d(2, 3, 2, stride=2), nn.LayerNorm(3)], 27),
    "GRU": (TOKENS, lambda: [nn.Embedding(5, 4), nn.GRU(4, 3), nn.RNN(3, 2)], 8),
    "attention": (TOKENS, lambda: [nn.Embedding(5, 4), nn.SelfAttention(4, 2, causal=True)], 16),
    "wide": (RNG.normal(size=(10, 300)), lambda: [nn.Linear(300, 250), nn.ReLU()], 250),
    "whole numbers": (TOKENS, list, 4),
    "1,100 rows": (RNG.normal(size=(1100, 2)), list, 2),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_other_networks_agree(eager_steps, name):
    x, layers, width = NETWORKS[name]

    def run(compile):
        tg.manual_seed(0)
        model = nn.Sequential(*layers(), nn.Flatten(), nn.Linear(width, 20))
        optimizer = OPTIMIZERS["Adam"](model.parameters())
        options = {"epochs": 2, "batch_size": 7, "verbose": False, "compile": compile}
        history = tg.fit(model, x, np.arange(len(x)) % 20, optimizer, **options)
        return outcome(history, model, optimizer)

    assert_runs_agree(run, eager_steps, 1e-9)


class Subclass(nn.ReLU):
    pass


def patched(owner, name):
    method = getattr(owner, name)
    setattr(owner, name, lambda *args: method(*args))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda model, options: model.__setitem__(1, lambda x: x),
        lambda model, options: model.__setitem__(1, Subclass()),
        lambda model, options: patched(model[0], "forward"),
        lambda model, options: patched(options["optimizer"], "step"),
        lambda model, options: options.update(loss=lambda *args: tg.cross_entropy(*args)),
        lambda model, options: options.update(
            optimizer=type("Mine", (Adam,), {})(model.parameters())
        ),
        lambda model, options: tg.detect_anomaly(),
    ],
)
def test_a_users_code_runs_eagerly(iris, eager_steps, spoil):
    model = small_model()
    options = {"optimizer": Adam(model.parameters()), "epochs": 2, "verbose": False}
    with spoil(model, options) or nullcontext():
        tg.fit(model, iris.x, iris.y, **options)
    assert len(eager_steps) == 10


def test_nothing_that_a_user_holds_changes_later(iris):
    model, held = small_model(), []

    def callback(epoch, metrics):
        weight = model[0].weight
        held.append(([weight.value, weight.data, (weight * weight).node.args[0]], weight.numpy()))

    tg.fit(model, iris.x, iris.y, epochs=3, callback=callback, verbose=False)
    assert all((array == then).all() for arrays, then in held for array in arrays)
    assert (held[0][1] != held[1][1]).any()


def test_ctrl_c_in_a_replay_leaves_the_last_whole_state(iris, monkeypatch):
    def run(epochs, expected):
        model = small_model(dropout=0.2)
        optimizer = Adam(model.parameters())
        with expected:
            tg.fit(model, iris.x, iris.y, optimizer, epochs=epochs, verbose=False)
        return outcome({}, model, optimizer)

    def interrupted(program):
        if next(calls) == 14:  # two epochs of five steps and a measurement, and two steps more
            replay(program[:-3])
            raise KeyboardInterrupt
        replay(program)

    unbroken, calls, replay = run(2, nullcontext()), iter(range(100)), programs.run
    monkeypatch.setattr(programs, "run", interrupted)
    for ours, expected in zip(run(9, pytest.raises(KeyboardInterrupt)), unbroken):
        assert_same_state(ours, expected)


def test_a_step_that_is_not_finite_gets_the_eager_answer(iris, eager_steps):
    def run(compile):
        model = small_model(dropout=0.2)
        model[3].bias.data[2] = -np.inf  # a class that is ruled out, and never the target
        optimizer = SGD(model.parameters(), 0.1)
        options = {"epochs": 2, "verbose": False, "compile": compile}
        return outcome(tg.fit(model, iris.x, iris.y % 2, optimizer, **options), model, optimizer)

    for ours, plain in zip(run(True), run(False)):
        assert_same_state(ours, plain)


def test_a_bad_token_is_refused_in_any_batch():
    tokens = TOKENS.copy()
    tokens[9, 1] = -1
    model = nn.Sequential(nn.Embedding(5, 2), nn.Flatten(), nn.Linear(8, 2))
    with pytest.raises(ValueError, match="from 0 to 4, but one is -1"):
        tg.fit(model, tokens, np.arange(10) % 2, batch_size=2, verbose=False)


def test_the_model_is_never_more_than_64_steps_behind(monkeypatch):
    model, lags, replay = nn.Linear(3, 3), [], programs.run
    optimizer = Adam(model.parameters())

    def look(program):  # as a signal handler or another thread might
        lags.append((len(lags) - optimizer.state_dict()["steps"][0], model.weight.numpy()))
        replay(program)

    monkeypatch.setattr(programs, "run", look)
    tg.fit(model, np.tile(X, (9, 1)), np.arange(207) % 3, optimizer, epochs=1, batch_size=1)
    assert max(lag for lag, _ in lags) < 64
    assert len({weight.tobytes() for _, weight in lags}) == 5


@pytest.mark.parametrize("epochs", [1, 3])
def test_a_step_of_too_many_calls_is_tried_once_and_then_taken_eagerly(
    eager_steps, monkeypatch, epochs
):
    tapes, start = [], programs.Tape.__enter__
    monkeypatch.setattr(programs.Tape, "__enter__", lambda tape: tapes.append(tape) or start(tape))
    model, x = nn.Sequential(nn.GRU(1, 2)), np.ones((2, 300, 1))
    tg.fit(model, x, np.ones((2, 300), int), epochs=epochs, callback=print, verbose=False)
    assert len(eager_steps) == epochs
    assert [len(tape.calls) for tape in tapes] == [programs.MOST_CALLS + 1]


def test_a_parameter_that_gets_no_gradient_gets_no_update(iris):
    model = small_model()
    model[0].spare = tg.Tensor(1.0, requires_grad=True)
    tg.fit(model, iris.x, iris.y, AdamW(model.parameters()), epochs=1, verbose=False)
    assert model[0].spare.item() == 1
