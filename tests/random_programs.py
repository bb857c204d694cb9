"""Random programs over two arrays, with shared nodes, broadcasting, indexing and reductions."""

import numpy as np
from hypothesis import strategies as st

import tinygrad_iris as tg

SHAPES = [(2, 3), (3,)]


def broadcasting(operation):
    """Where two shapes don't fit, a mean stands in for the second value."""

    def apply(a, b):
        fits = all(m == n or 1 in (m, n) for m, n in zip(a.shape[::-1], b.shape[::-1]))
        return operation(a, b if fits else b.mean())

    return apply


def rows(a):
    return a.reshape(-1, a.shape[-1]) if a.ndim else a.reshape(1, 1)


# Each keeps its result moderate, and takes values of any shape.
STEPS = {
    "add": broadcasting(lambda a, b: a + b),
    "subtract": broadcasting(lambda a, b: a - 0.5 * b),
    "multiply": broadcasting(lambda a, b: a * np.tanh(b)),
    "divide": broadcasting(lambda a, b: a / (1 + b**2)),
    "maximum": broadcasting(np.maximum),
    "where": broadcasting(lambda a, b: np.where(a > 0.1, np.sin(a), b)),
    "logaddexp": broadcasting(np.logaddexp),
    "relu": lambda a, b: tg.relu(a),
    "sigmoid": lambda a, b: tg.sigmoid(a),
    "abs": lambda a, b: abs(a),
    "clip": lambda a, b: np.clip(a, -0.7, 0.6),
    "softmax": lambda a, b: tg.softmax(rows(a), axis=0),
    "sum": lambda a, b: rows(a).sum(axis=0),
    "mean": lambda a, b: rows(a).mean(axis=-1, keepdims=True),
    "max": lambda a, b: rows(a).max(axis=1),
    "var": lambda a, b: a.var(),
    "transpose": lambda a, b: a.T,
    "gram": lambda a, b: np.tanh(rows(a).T @ rows(a)),
    "reverse": lambda a, b: rows(a)[::-1, None, ...],
    "gather": lambda a, b: a.ravel()[[0, -1, 0]],
    "element": lambda a, b: rows(a)[-1, 0],
    "stack": lambda a, b: np.stack([a.mean(), b.min(), a.max()]),
    "concatenate": lambda a, b: np.concatenate([a.ravel()[:2], b.ravel()[-1:]]),
}


class Program:
    """Each step applies one function to two earlier values. The result uses them all."""

    def __init__(self, steps):
        self.steps = steps

    def __call__(self, x, y):
        values = [x, y]
        for name, first, second in self.steps:
            values.append(STEPS[name](values[first % len(values)], values[second % len(values)]))
        return sum(np.sum(np.sin(value + i)) for i, value in enumerate(values[2:]))

    def __repr__(self):
        return f"Program({self.steps})"


places = st.integers(-3, 3)
programs = st.lists(
    st.tuples(st.sampled_from(sorted(STEPS)), places, places), min_size=2, max_size=7
).map(Program)
inputs = st.integers(0, 2**32).map(
    lambda seed: [np.random.default_rng([seed, i]).normal(size=s) for i, s in enumerate(SHAPES)]
)
