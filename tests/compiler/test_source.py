import ast

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from op_table import TABLE
from random_programs import inputs, programs
from support import small_model, times

import tinygrad_iris as tg
from tinygrad_iris.engine.support.random import generator


def check_on_fresh_inputs(f, examples, fresh):
    source, module = tg.gradient_source(f, *examples), {}
    exec(source, module)
    value, gradients = module["value_and_grad"](*fresh)
    floats = [i for i, array in enumerate(fresh) if np.asarray(array).dtype.kind == "f"]
    with tg.no_grad():
        expected_value, expected = tg.value_and_grad(f, floats)(*fresh)
    assert_allclose(value, expected_value, rtol=1e-10, atol=1e-12)
    for ours, theirs in zip(gradients, expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-9, atol=1e-11, strict=True)
    return source


@times(5)
@given(programs, inputs, inputs)
def test_random_programs(program, examples, fresh):
    tree = ast.parse(check_on_fresh_inputs(program, examples, fresh)).body[-1]
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    stored, read = ({n.id for n in names if type(n.ctx) is c} for c in (ast.Store, ast.Load))
    assert stored <= read  # no dead lines


@times(0.35)
@given(st.data())
def test_every_op(data):
    for row in (row for name, row in TABLE.items() if name != "dropout"):
        f, arrays, _ = data.draw(row)
        fresh = [np.flip(array) for array in arrays]
        check_on_fresh_inputs(lambda *xs, f=f: np.sum(np.sin(f(*xs))), arrays, fresh)


def test_labels_and_masks_are_not_baked_in(iris):
    model = small_model(tg.nn.Softmax())

    def loss(x, y):
        return tg.cross_entropy(model(x), y, from_logits=False)

    check_on_fresh_inputs(loss, [iris.x[:3], iris.y[:3]], [-iris.x[::50], iris.y[::50]])


def test_integer_arrays_can_be_indices():
    examples, fresh = [[1.0, 2.0, 3.0], [0, 1]], [np.array([4.0, 5.0, 6.0]), np.array([2, 2])]
    check_on_fresh_inputs(lambda x, rows: np.sum(x[rows] ** 2), examples, fresh)


def test_a_gradient_of_a_gradient():
    check_on_fresh_inputs(tg.grad(lambda x: tg.relu(x) ** 3), [-1.0], [2.0])


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x.sum() if x[0] > 0 else x.mean(),
        lambda x: x[x > 0].sum(),
        lambda x: x[np.nonzero(x > 0)].sum(),
        lambda x: x.sum() * x[0].item(),
        lambda x: x.sum() * x.numpy()[0],
        lambda x: x.sum() * x.data[0],
        lambda x: max(x),
        lambda x: x.sum() * len(np.intersect1d(x.astype(int), [5, 6])),
    ],
)
def test_what_depends_on_values_is_refused(f):
    with pytest.raises(TypeError, match=r"can't follow.*np\.where"):
        tg.gradient_source(f, [1.0, -1.0])


def test_any_name_becomes_a_plain_variable():
    def f(np_, checked):
        h = np_ * checked
        h.name = "x = 1\nimport os  # $é"
        return np.sin(h).sum()

    assert "import os" not in check_on_fresh_inputs(f, [[1.0], [2.0]], [[3.0], [4.0]])


def test_the_program_refuses_other_shapes_and_argnums_narrows_it():
    module = {}
    exec(tg.gradient_source(lambda a, b: np.mean(a * b), [1.0], [2.0], argnums=1), module)
    assert module["value_and_grad"]([3.0], [4.0]) == (12, ([3],))
    with pytest.raises(ValueError, match=r"\(1,\), not \(2,\)"):
        module["value_and_grad"]([3.0, 3.0], [4.0])


@pytest.mark.parametrize("label", [3, -1])
def test_the_program_refuses_labels_that_the_engine_refuses(label):
    module = {}
    exec(tg.gradient_source(tg.cross_entropy, np.ones((1, 3)), [0]), module)
    with pytest.raises(AssertionError, match="from 0 to 2"):
        module["value_and_grad"](np.ones((1, 3)), [label])


def program_of(f, *examples):
    module = {}
    exec(tg.gradient_source(f, *examples), module)
    return module["value_and_grad"]


def test_it_is_a_string_that_shows_as_text():
    source = tg.gradient_source(np.sum, [1.0])
    assert isinstance(source, str) and repr(source) == str(source) and "\n" in repr(source)


@pytest.mark.parametrize("rows", [lambda x: x, lambda x: np.ones((2, 4))])
def test_dropout_is_refused_and_draws_nothing(rows):
    model, state = small_model(dropout=0.5), generator().bit_generator.state
    with pytest.raises(TypeError, match=r"dropout.*model\.eval\(\)"):
        tg.gradient_source(lambda x: model(rows(x)).sum() * x.sum(), np.ones((2, 4)))
    assert generator().bit_generator.state == state


@pytest.mark.parametrize(
    ("loss", "good", "bad"),
    [
        (tg.cross_entropy, [[0, 1]], [[1, 1]]),
        (tg.cross_entropy, [[0, 1]], [[2, -1]]),
        (tg.binary_cross_entropy, [[0, 1]], [[0, 2]]),
        (lambda x, y: tg.cross_entropy(x * y, [0], from_logits=False), [[1, 1]], [[1, 9]]),
    ],
)
def test_the_program_makes_each_check_that_the_loss_makes(loss, good, bad):
    x = np.full((1, 2), 0.5)
    with pytest.raises(ValueError, match="must be"):
        loss(x, np.array(bad))
    with pytest.raises(AssertionError, match="must be"):
        program_of(loss, x, good)(x, bad)


def test_an_index_is_not_wrapped_round_to_fit():
    program = program_of(lambda x, i: x[i].sum(), np.ones(300), np.int8([1]))
    assert program(np.arange(300.0), [200])[0] == 200


def test_a_write_in_a_users_op_is_followed_or_refused():
    def doubling(part):
        def forward(x):
            alias = part(x)
            alias *= 2
            return x

        op = tg.Op("double", forward, lambda g, out, x: 2 * g)
        return lambda x: np.sum(op(x) * x)

    check_on_fresh_inputs(doubling(lambda x: x), [[1.0, 2.0]], [np.array([3.0, 4.0])])
    for view in lambda x: x[:], lambda x: x.reshape(2, 1), lambda x: x.T:
        with pytest.raises(TypeError, match="a write into a view"):
            tg.gradient_source(doubling(view), [1.0, 2.0])


class RunningMean(tg.nn.Module):
    def __init__(self):
        self.rebound, self.in_place, self.log = tg.Tensor([1.0]), tg.Tensor([1.0]), []

    def forward(self, x):
        self.rebound = 0.5 * self.rebound + x.detach()
        self.in_place *= 0.5
        self.in_place += x.detach()
        self.log.append(x * 2)
        return np.sum(x * self.rebound * self.in_place)


def test_a_model_that_keeps_a_running_mean_is_left_as_it_was():
    model = RunningMean()
    program = program_of(model, [3.0])
    assert model.rebound.data.tolist() == model.in_place.data.tolist() == [1]
    assert model.log[0].numpy() == 6 and (model.log[0] + 1).item() == 7
    assert program([5.0]) == (151.25, ([30.25],)) and model(tg.Tensor([5.0])).item() == 151.25


def test_a_sort_is_redone_for_other_values():
    examples, fresh = [[1.0, 2.0, 3.0]], [np.array([6.0, 4.0, 5.0])]
    check_on_fresh_inputs(lambda x: np.sort(x) @ [1, 2, 4], examples, fresh)
    check_on_fresh_inputs(lambda x: x.take(x.argsort()) @ [1, 2, 4], examples, fresh)
    with pytest.raises(TypeError, match="can't follow"):
        tg.gradient_source(lambda x: np.repeat(x, (x > 1) * 2).sum(), *examples)


def test_a_captured_table_can_be_indexed_by_an_argument():
    table = tg.Tensor(np.arange(6.0).reshape(3, 2))
    check_on_fresh_inputs(lambda x, i: np.sum(table[i] * x), [[1.0, 2.0], [0]], [np.ones(2), [2]])


def test_a_tree_keeps_its_structure():
    program = program_of(lambda p: p["a b"] * p["w"][0].sum(), {"a b": 1.0, "w": [np.ones(1)]})
    assert program({"a b": 2.0, "w": [[3.0]]}) == (6, ({"a b": 3, "w": [[2]]},))
    with pytest.raises(AssertionError, match="another structure"):
        program({"a b": 2.0, "w": [[3.0], [4.0]]})


def test_an_index_into_a_softmax_may_mix_its_classes_up():
    def loss(x, i):
        return tg.cross_entropy(tg.softmax(x)[:, i], [2], from_logits=False)

    x = np.array([[0.0, 1.0, 2.0]])
    check_on_fresh_inputs(loss, [x, [0, 1, 2]], [x, [1, 1, 0]])


@pytest.mark.parametrize(
    "write",
    [
        lambda x, y: np.clip(x, 0, 1, y),
        lambda x, y: np.nan_to_num(y, copy=False),
        lambda x, y: np.clip(x, 0, 1, np.zeros(2)),
        lambda x, y: np.copyto(y, 0),
    ],
)
def test_a_write_by_numpy_is_refused(write):
    op = tg.Op("mine", lambda x: [write(x, y := x * 1), y][1], lambda g, out, x: g)
    with pytest.raises(TypeError, match="can't follow"):
        tg.gradient_source(lambda x: op(x).sum(), [1.0, 2.0])
