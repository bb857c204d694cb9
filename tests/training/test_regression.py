"""With a last `Unstandardize`, `fit` takes its gradient in standardized units."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import COMPILED_OR_NOT

import tinygrad_iris as tg
from tinygrad_iris.nn import Linear, Module, Sequential, Tanh, Unstandardize

X = np.random.default_rng(0).normal(size=(128, 2))
Y = np.column_stack([X[:, 0] + X[:, 1], np.tanh(X[:, 0] - X[:, 1])])


def mlp(n_outputs, *last, dtype=np.float64):
    tg.manual_seed(0)
    return Sequential(Linear(2, 16, dtype), Tanh(), Linear(16, n_outputs, dtype), *last)


def fit(model, y, optimizer=None, **options):
    return tg.fit(model, X, y, optimizer, tg.mse_loss, **{"epochs": 20, "verbose": False} | options)


@COMPILED_OR_NOT
@pytest.mark.parametrize("units", [[300_000, 3], [1e-6, 1e-6], [20, 20]])
@pytest.mark.parametrize("kind", [tg.optim.Adam, tg.optim.SGD])
def test_any_units_train_as_if_scaled_by_hand(compile, units, kind):
    y = (Y + 1) * units
    scaled = (y - y.mean(axis=0)) / y.std(axis=0)
    plain = mlp(2)
    expected = fit(plain, scaled, kind(plain.parameters(), lr=0.01), compile=compile)
    model = mlp(2, Unstandardize(y))
    history = fit(model, y, kind(model.parameters(), lr=0.01), compile=compile)
    assert_allclose(history["r2"], expected["r2"], atol=1e-7)
    assert history["r2"][-1] > 0.8
    assert_allclose(history["loss"][-1], np.mean((tg.predict(model, X) - y) ** 2))


class Own(Module):
    def __init__(self, y):
        self.last, self.body = Unstandardize(y), mlp(1, dtype=np.float32)

    def forward(self, x):
        return self.last(self.body(x))[:, 0]


def test_a_module_of_your_own_may_end_so_too():
    y = Y[:, 0] * 1e-9
    assert fit(Own(y), y)["r2"][-1] > 0.95
    summed = partial(tg.mse_loss, reduction="sum")
    assert tg.fit(Own(y), X, y, loss=summed, epochs=20, verbose=False)["r2"][-1] > 0.95


@COMPILED_OR_NOT
def test_an_optimizer_keeps_to_the_units_that_it_started_in(tmp_path, compile):
    y = Y * [1000, 1]

    def by_hand(model, optimizer):
        optimizer.zero_grad()
        tg.mse_loss(model(X), y).backward()
        optimizer.step()

    def by_fit(model, optimizer):
        fit(model, y, optimizer, epochs=1, batch_size=len(X), compile=compile)

    def saved(model, optimizer):
        tg.save(tmp_path / "m.npz", model, optimizer)
        vars(optimizer).update(vars(tg.optim.Adam(model.parameters())))
        vars(optimizer).pop("standardized_targets", None)
        tg.load(tmp_path / "m.npz", model, optimizer)

    def weight_after(*steps):
        model = mlp(2, Unstandardize(y))
        optimizer = tg.optim.Adam(model.parameters())
        for step in steps:
            step(model, optimizer)
        return model[0].weight.numpy()

    assert_allclose(weight_after(by_hand, saved, by_fit), weight_after(by_hand, by_hand))
    assert_allclose(weight_after(by_fit, saved, by_fit), weight_after(by_fit, by_fit))
    assert not np.allclose(weight_after(by_fit, by_fit), weight_after(by_hand, by_hand))
