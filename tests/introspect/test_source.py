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


def check_on_fresh_inputs(f, examples, fresh):
    source, module = tg.gradient_source(f, *examples), {}
    exec(source, module)
    value, gradients = module["value_and_grad"](*fresh)
    floats = [i for i, array in enumerate(fresh) if np.asarray(array).dtype.kind == "f"]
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


@times(0.5)
@given(st.data())
def test_every_op(data):
    for row in TABLE.values():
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
