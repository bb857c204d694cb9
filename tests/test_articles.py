"""The three models of the articles give the published numbers."""

import csv
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import model_a
import model_b
import model_c
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import times

import tinygrad_iris as tg


@pytest.fixture(scope="module")
def birds():
    return tg.data.load_penguins(features=["bill_length_mm", "body_mass_g"])


def accuracy_of_model_a(iris, seed, scaled):
    train, test = tg.data.train_test_split(iris, stratify=False)
    model = model_a.build(train, seed, scaled)
    model_a.fit(model, train)
    return tg.evaluate(model, test.x, test.y)["accuracy"]


def test_model_a(iris):
    counts = [line.split()[-1] for line in model_a.build(iris, 0).summary().splitlines()[1:]]
    assert [count for count in counts if count != "0"] == ["20", "40", "54", "21", "135"]
    assert accuracy_of_model_a(iris, model_a.SEED, scaled=False) == 1


def test_model_a_is_dependable_on_standardised_inputs(iris):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        scores = pool.map(partial(accuracy_of_model_a, iris, scaled=True), range(20))
        assert sum(score >= 29 / 30 for score in scores) >= 18


def test_model_b():
    history = model_b.descend()
    ours = [[history[metric][step] for metric in model_b.METRICS] for step in range(0, 51, 10)]
    assert_allclose(ours, list(model_b.PUBLISHED.values()), rtol=0, atol=1e-6)


def test_model_c(birds, tmp_path, capsys):
    model_c.main(model_c.parser.parse_args([f"--out={tmp_path}"]))
    out = capsys.readouterr().out
    assert ": converged" in out and "326 of 342" in out and "stand in" in out
    assert len(list(tmp_path.glob("*.png"))) == 4

    with open(tmp_path / "c_parameters.csv", encoding="utf-8-sig") as file:
        table = np.array([row[1:] for row in csv.reader(file)][1:], float)
    scores = np.column_stack([np.ones(342), birds.x]) @ table.T
    loss = np.mean(np.logaddexp.reduce(scores, axis=1) - scores[np.arange(342), birds.y])
    assert abs(loss - 0.11338053) < 1e-6
    assert_allclose(table.sum(axis=0), 0, atol=1e-12)


def test_model_c_has_the_gradient_that_the_article_derives(birds):
    rows = np.column_stack([np.ones(342), birds.x])
    table = np.random.default_rng(0).normal(size=(3, 3)) / rows.mean(axis=0)
    ours = tg.grad(lambda table: tg.cross_entropy(rows @ table.T, birds.y))(table)
    p = np.exp(rows @ table.T)
    p /= p.sum(axis=1, keepdims=True)
    assert_allclose(ours, (p - tg.data.one_hot(birds.y)).T @ rows / 342, rtol=1e-10)


@pytest.mark.parametrize("name", "ABC")
@times(0.5)
@given(seed=st.integers(0, 2**32), rows=st.lists(st.integers(0, 149), min_size=1, max_size=8))
def test_a_whole_model_against_finite_differences(iris, birds, name, seed, rows):
    if name == "A":
        model = model_a.build(iris, seed)
        params, table = model.parameters(), iris
    elif name == "B":
        params, table = model_b.initial_parameters(), iris

        def model(x):
            return model_b.network(x, *params)
    else:
        model, table = model_c.build(birds), birds.take(slice(None, None, 2))
        params = model.parameters()
    rng = np.random.default_rng(seed)
    for p in params:
        p.data += rng.normal(0, 0.3, p.shape)

    def loss(x):
        return tg.cross_entropy(model(x), table.y[rows], from_logits=False)

    assert tg.gradcheck(loss, table.x[rows], params=params).ops >= 5
