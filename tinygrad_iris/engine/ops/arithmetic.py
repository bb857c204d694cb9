"""The ops behind `+`, `-`, `*`, `/`, `**` and `@`, each with its rules.

The rules ignore broadcasting, which backward.py undoes for all of them. A rule that is longer than
a line has its formula for a docstring, for `explain`, which prints a backward pass step by step.
"""

import math

import numpy as np

from ..op import Array, Op
from .kernels import raised  # `a ** b`, but quicker

add = Op("add", np.add, lambda g, out, a, b: g, lambda g, out, a, b: g)
subtract = Op("subtract", np.subtract, lambda g, out, a, b: g, lambda g, out, a, b: -g)
multiply = Op("multiply", np.multiply, lambda g, out, a, b: g * b, lambda g, out, a, b: g * a)
divide = Op("divide", np.divide, lambda g, out, a, b: g / b, lambda g, out, a, b: -g * out / b)
negative = Op("negative", np.negative, lambda g, out, x: -g)


def _power_base_rule(g: Array, out: Array, a: Array, b: Array) -> Array:
    """g * b * a ** (b - 1)"""
    # a**0 is constant, so its derivative is 0. But at a = 0 the formula would give 0 * inf.
    if isinstance(b, int | float):
        return g * b * raised(a, b - 1) if b else np.zeros_like(out)
    return g * b * np.where((a == 0) & (b == 0), 1, a) ** (b - 1.0)


def _power_exponent_rule(g: Array, out: Array, a: Array, b: Array) -> Array:
    """g * out * log(a)"""
    return g * out * np.log(np.where(a == 0, 1.0, a))  # 0**b is constant too


power = Op("power", raised, _power_base_rule, _power_exponent_rule)


def _matmul(a: Array, b: Array) -> Array:
    try:
        return a @ b
    except ValueError:
        raise ValueError(
            "the first needs as many columns as the second has rows, and any axes before those "
            "must broadcast. Is a transpose missing?"
        ) from None


# The last line of each rule is the lesson. `.mT` is `.T` for each matrix of a batch. The lines
# before it are for a vector, which `@` takes as a row on the left and as a column on the right.


def _matmul_left_rule(g: Array, out: Array, a: Array, b: Array) -> Array:
    """g @ b.T"""
    if b.ndim == 1:
        return g[..., None] * b
    if a.ndim == 1:
        return (b @ g[..., None])[..., 0]
    return g @ b.mT


def _matmul_right_rule(g: Array, out: Array, a: Array, b: Array) -> Array:
    """a.T @ g"""
    if a.ndim == 1:
        return g * a if b.ndim == 1 else a[:, None] * g[..., None, :]
    if b.ndim == 1:
        return (g[..., None, :] @ a)[..., 0, :]
    if b.ndim == 2 and a.ndim > 2:  # the batch shares one b: one tall product sums over it
        rows = math.prod(a.shape[:-1])
        a, g = a.reshape((rows, a.shape[-1])), g.reshape((rows, g.shape[-1]))
    return a.mT @ g


matmul = Op("matmul", _matmul, _matmul_left_rule, _matmul_right_rule)

# `x @ weight + bias` as one op, since every layer needs it. On two matrices, `np.dot` is `@`.
linear = Op(
    "linear",
    lambda x, weight, bias: np.dot(x, weight) + bias,
    lambda g, out, x, weight, bias: np.dot(g, weight.T),
    lambda g, out, x, weight, bias: np.dot(x.T, g),
    lambda g, out, x, weight, bias: g,
)
