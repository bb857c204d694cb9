"""What several test files share."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import tinygrad_iris as tg
from tinygrad_iris.nn import Dropout, Linear, ReLU, Sequential

ROOT = Path(__file__).parent.parent
STUB = "raise NotImplementedError"  # it marks the block of an exercise that a learner fills in
COMPILED_OR_NOT = pytest.mark.parametrize("compile", [True, False])


def P(values, name=None):
    return tg.Tensor(values, requires_grad=True, name=name)


def grad(expression):
    expression.sum().backward()


def times(factor):
    """Hypothesis settings that scale the number of examples to the breadth of a property."""
    return settings(max_examples=int(factor * settings.default.max_examples))


def small_model(*ending, dropout=0.0, seed=0):
    tg.manual_seed(seed)
    return Sequential(Linear(4, 8), ReLU(), Dropout(dropout), Linear(8, 3), *ending)


def classifier(*ending, **options):
    model = small_model(*ending, **options)
    model.job = "classes"
    return model


class Frame:
    """As much of a data frame as the library looks at."""

    def __init__(self, values, columns):
        self.values, self.columns = values, list(columns)

    def __array__(self, dtype=None, copy=None):
        return self.values


def assert_same_state(first, second):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


def central_differences(f, x, step=1e-6):
    """The gradient of `f` at `x`, measured with none of the library's code."""
    derivatives = np.zeros(np.shape(x))
    for index in np.ndindex(derivatives.shape):
        nudge = np.zeros(derivatives.shape)
        nudge[index] = step
        derivatives[index] = (f(x + nudge) - f(x - nudge)) / (2 * step)
    return derivatives


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
