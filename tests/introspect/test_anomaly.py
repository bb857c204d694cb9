import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from op_table import TABLE
from support import P, grad, times

import tinygrad_iris as tg


def anomaly_in(f, x):
    with pytest.raises(tg.AnomalyError) as caught, tg.detect_anomaly():
        grad(f(P(x)))
    return str(caught.value)


def test_a_nan_value_names_its_op_element_and_line():
    message = anomaly_in(lambda x: np.log(x - 2) * 3, [[3.0, 1.0]])
    assert message.startswith("log gave nan at element (0, 1), from -1.")
    assert "test_anomaly.py" in message and "np.log(x - 2) * 3" in message


def test_an_overflow_is_caught_where_it_begins():
    assert "exp gave inf at element (1,), from 1000" in anomaly_in(np.exp, [1.0, 1000.0])
    assert "exp gave inf at element (1,)" in anomaly_in(np.exp, [np.inf, 1000.0])


def test_a_bad_gradient_names_the_line_of_the_forward_pass():
    message = anomaly_in(lambda x: np.sqrt(x) + 1, [1.0, 0.0])
    assert "gradient of sqrt" in message and "(1,)" in message and "np.sqrt(x) + 1" in message


@pytest.mark.parametrize(
    "mask",
    [lambda x: np.where([True, True, False], x, -np.inf), lambda x: x + np.array([0, 0, -np.inf])],
)
def test_a_deliberate_mask_is_no_anomaly(mask):
    x = P([[1.0, 1.0, 5.0]])
    with tg.detect_anomaly():
        (tg.cross_entropy(mask(x) / 2, [0]) + tg.softmax(mask(x)).sum()).backward()
    np.testing.assert_allclose(x.grad, [[-0.25, 0.25, 0]])


def test_it_is_off_after_its_block():
    anomaly_in(np.log, -1.0)
    with np.errstate(invalid="ignore"):
        assert np.isnan(np.log(P(-1.0)))


@times(0.1)
@given(st.data())
def test_no_op_raises_a_false_alarm(data):
    for row in TABLE.values():
        case = data.draw(row)
        leaves = [P(array) for array in case.arrays]
        with tg.detect_anomaly():
            grad(case.f(*leaves))
        assert all(np.isfinite(leaf.grad).all() for leaf in leaves)
