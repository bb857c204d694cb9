"""Every row of the op table, against NumPy's values and against finite differences."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from op_table import TABLE
from support import P, central_differences, times

import tinygrad_iris as tg
from tinygrad_iris.engine.gradients.graph import topological_sort
from tinygrad_iris.engine.numpy_api.dispatch import IMPLEMENTATIONS
from tinygrad_iris.engine.op import Op


def check_value_and_first_derivative(f, arrays, plain):
    leaves = [P(array) for array in arrays]
    out = f(*leaves)
    assert out.shape == np.shape(plain(*arrays))
    np.testing.assert_allclose(out.numpy(), plain(*arrays), rtol=1e-12, atol=1e-14)

    seed = np.random.default_rng(0).normal(size=out.shape)
    out.backward(seed)
    for i, leaf in enumerate(leaves):

        def along(x, i=i):
            return np.sum(seed * plain(*arrays[:i], x, *arrays[i + 1 :]))

        expected = central_differences(along, arrays[i])
        np.testing.assert_allclose(leaf.grad, expected, rtol=1e-5, atol=1e-7, strict=True)
    return seed, leaves


def check_float32(f, arrays, seed, exact):
    leaves = [P(array.astype(np.float32)) for array in arrays]
    out = f(*leaves)
    out.backward(seed)
    assert {out.dtype, *(node.out.dtype for node in topological_sort(out.node) if node.op)} == {
        np.dtype(np.float32)
    }
    for leaf, twin in zip(leaves, exact):
        assert leaf.grad.dtype == np.float32
        np.testing.assert_allclose(leaf.grad, twin.grad, rtol=1e-2, atol=1e-4)


@pytest.mark.parametrize("name", TABLE)
@given(data=st.data())
def test_op(name, data):
    f, arrays, reference = data.draw(TABLE[name])
    seed, leaves = check_value_and_first_derivative(f, arrays, reference or f)
    check_float32(f, arrays, seed, leaves)
    tg.gradcheck(f, *arrays, order=2)


def test_every_op_is_reached_by_a_row():
    modules = [module for name, module in sys.modules.items() if name.startswith("tinygrad_iris")]
    defined = {op for module in modules for op in vars(module).values() if isinstance(op, Op)}
    reached = set()

    @times(0.25)
    @given(st.data())
    def walk(data):
        for row in TABLE.values():
            case = data.draw(row)
            reached.update(node.op for node in topological_sort(case.f(*map(P, case.arrays)).node))

    walk()
    assert len(defined) > 40
    assert defined - reached == set()


def test_every_numpy_function_has_a_row():
    def row_name(function):
        owner = getattr(function, "__self__", None)
        name = getattr(function, "__name__", function)
        return f"{owner.__name__}.{name}" if isinstance(owner, np.ufunc) else name

    aliases = {"amax", "amin", "with_value"}  # the last adds no node, and so has no rule
    assert set(map(row_name, IMPLEMENTATIONS)) - aliases - set(TABLE) == set()
