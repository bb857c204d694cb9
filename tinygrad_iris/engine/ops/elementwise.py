"""Ops that work element by element. Their rules ignore broadcasting: the engine undoes it."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import FLOATS, Array
from ..dispatch import implements
from ..node import is_live
from ..op import identity, primitive
from ..shortcuts import only_where
from ..tensor import Tensor


def _power_by_base(g: Array, out: Array, a: Array, b: Array) -> Array:
    """g * b * a ** (b - 1)"""
    # a**0 is flat, but at a = 0 the formula would give 0 * inf.
    if isinstance(b, int | float):
        return g * b * a ** (b - 1) if b else np.zeros_like(out)
    return g * b * np.where((a == 0) & (b == 0), 1, a) ** (b - 1.0)


def _power_by_exponent(g: Array, out: Array, a: Array, b: Array) -> Array:
    """g * out * log(a)"""
    return g * out * np.log(np.where(a == 0, 1.0, a))  # 0**b is flat too


# On scalars, Python's operators are much faster than the NumPy functions that they equal.
add = primitive(np.add, lambda g, out, a, b: g, lambda g, out, a, b: g, forward=operator.add)
subtract = primitive(
    np.subtract, lambda g, out, a, b: g, lambda g, out, a, b: -g, forward=operator.sub
)
multiply = primitive(
    np.multiply, lambda g, out, a, b: g * b, lambda g, out, a, b: g * a, forward=operator.mul
)
divide = primitive(
    np.divide,
    lambda g, out, a, b: g / b,
    lambda g, out, a, b: -g * out / b,
    forward=operator.truediv,
)
power = primitive(np.power, _power_by_base, _power_by_exponent, forward=operator.pow)
remainder = primitive(
    np.remainder, lambda g, out, a, b: g, lambda g, out, a, b: -g * np.floor_divide(a, b)
)
negative = primitive(np.negative, lambda g, out, x: -g, forward=operator.neg)
reciprocal = primitive(np.reciprocal, lambda g, out, x: -g * out * out)
square = primitive(np.square, lambda g, out, x: 2 * g * x)
sqrt = primitive(np.sqrt, lambda g, out, x: g / (2 * out))
absolute = primitive(np.abs, lambda g, out, x: g * np.sign(x))

exp = primitive(np.exp, lambda g, out, x: g * out)
expm1 = primitive(np.expm1, lambda g, out, x: g * np.exp(x))
log = primitive(np.log, lambda g, out, x: g / x)
log1p = primitive(np.log1p, lambda g, out, x: g / (1 + x))
logaddexp = primitive(
    np.logaddexp,
    # Not the shorter exp(a - out): when a is large, rounding swallows that difference.
    lambda g, out, a, b: g * np.exp(-np.logaddexp(0, b - a)),
    lambda g, out, a, b: g * np.exp(-np.logaddexp(0, a - b)),
)

sin = primitive(np.sin, lambda g, out, x: g * np.cos(x))
cos = primitive(np.cos, lambda g, out, x: -g * np.sin(x))
tan = primitive(np.tan, lambda g, out, x: g * (1 + out * out))
arctan = primitive(np.arctan, lambda g, out, x: g / (1 + x * x))
tanh = primitive(np.tanh, lambda g, out, x: g * (1 - out * out))

# The winner takes the gradient, and a tie splits it.
maximum = primitive(
    np.maximum,
    lambda g, out, a, b: only_where(a > b, g) + only_where(a == b, g) / 2,
    lambda g, out, a, b: only_where(b > a, g) + only_where(a == b, g) / 2,
)
minimum = primitive(
    np.minimum,
    lambda g, out, a, b: only_where(a < b, g) + only_where(a == b, g) / 2,
    lambda g, out, a, b: only_where(b < a, g) + only_where(a == b, g) / 2,
)
clip = primitive(
    np.clip,
    lambda g, out, x, low, high: only_where(out == x, g),
    lambda g, out, x, low, high: only_where((out != x) & (out != high), g),
    lambda g, out, x, low, high: only_where((out != x) & (out == high), g),
)
where = primitive(
    np.where,
    None,
    lambda g, out, mask, a, b: only_where(mask, g),
    lambda g, out, mask, a, b: only_where(~mask, g),
)
astype = primitive(
    "astype", lambda g, out, x, dtype: g.astype(x.dtype), forward=lambda x, dtype: x.astype(dtype)
)


def in_dtype_of(other: Tensor, x: Tensor) -> Tensor:
    """`x` with the dtype of `other`. It adds a node only if they differ."""
    return x if x.dtype == other.dtype else astype(x, dtype=other.dtype)


@implements(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    return clip(a, -math.inf if low is None else low, math.inf if high is None else high)


@implements(np.where)
def _where(condition: Any, x: Any, y: Any) -> Tensor:
    is_mask = getattr(condition, "dtype", None) == np.bool
    return where(condition if is_mask else np.not_equal(condition, 0), x, y)


@implements(np.astype)
def _astype(x: Tensor, dtype: DTypeLike) -> Any:
    if np.dtype(dtype) in FLOATS:
        return astype(x, dtype=np.dtype(dtype))
    if np.dtype(dtype).kind not in "biu" and is_live(x):
        raise TypeError(f"a tracked tensor is float32 or float64, not {np.dtype(dtype)}")
    return x._value.astype(dtype)  # whole numbers have no gradient to lose


@implements(np.positive, np.copy)
def _copy(a: Tensor) -> Tensor:
    return identity(a)
