"""Ops that work element by element. Their rules ignore broadcasting: the engine undoes it."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..numpy_api.arrays import FLOATS, as_array
from ..numpy_api.dispatch import NoRule, implements, ufunc_op, value_of
from ..op import Array, Op
from ..tensor import Tensor, as_tensor
from ..writes.origin import Origin
from .arithmetic import add, divide, matmul, multiply, negative, power, subtract
from .kernels import masked

for _op in add, subtract, multiply, divide, negative, power, matmul:
    implements(getattr(np, _op.name))(_op)  # so that `np.add(a, b)` is `a + b`

remainder = ufunc_op(np.remainder, lambda g, out, a, b: g, lambda g, out, a, b: -g * (a // b))
reciprocal = ufunc_op(np.reciprocal, lambda g, out, x: -g * out * out)
square = ufunc_op(np.square, lambda g, out, x: 2 * g * x)
sqrt = ufunc_op(np.sqrt, lambda g, out, x: g / (2 * out))
absolute = ufunc_op(np.abs, lambda g, out, x: g * np.sign(x))

exp = ufunc_op(np.exp, lambda g, out, x: g * out)
exp2 = ufunc_op(np.exp2, lambda g, out, x: g * out * math.log(2))
expm1 = ufunc_op(np.expm1, lambda g, out, x: g * np.exp(x))
log = ufunc_op(np.log, lambda g, out, x: g / x)
log2 = ufunc_op(np.log2, lambda g, out, x: g / (x * math.log(2)))
log10 = ufunc_op(np.log10, lambda g, out, x: g / (x * math.log(10)))
log1p = ufunc_op(np.log1p, lambda g, out, x: g / (1 + x))
logaddexp = ufunc_op(
    np.logaddexp,
    # Not the shorter exp(a - out): when a is large, rounding swallows that difference.
    lambda g, out, a, b: g * np.exp(-np.logaddexp(0, b - a)),
    lambda g, out, a, b: g * np.exp(-np.logaddexp(0, a - b)),
)

sin = ufunc_op(np.sin, lambda g, out, x: g * np.cos(x))
cos = ufunc_op(np.cos, lambda g, out, x: -g * np.sin(x))
tan = ufunc_op(np.tan, lambda g, out, x: g * (1 + out * out))
arcsin = ufunc_op(np.arcsin, lambda g, out, x: g / np.sqrt((1 - x) * (1 + x)))
arccos = ufunc_op(np.arccos, lambda g, out, x: -g / np.sqrt((1 - x) * (1 + x)))
arctan = ufunc_op(np.arctan, lambda g, out, x: g / (1 + x * x))
sinh = ufunc_op(np.sinh, lambda g, out, x: g * np.cosh(x))
cosh = ufunc_op(np.cosh, lambda g, out, x: g * np.sinh(x))
tanh = ufunc_op(np.tanh, lambda g, out, x: g * (1 - out * out))
arcsinh = ufunc_op(np.arcsinh, lambda g, out, x: g / np.hypot(x, 1))
arccosh = ufunc_op(np.arccosh, lambda g, out, x: g / (np.sqrt(x - 1) * np.sqrt(x + 1)))
arctanh = ufunc_op(np.arctanh, lambda g, out, x: g / ((1 - x) * (1 + x)))
implements(np.fabs)(absolute)
implements(np.deg2rad, np.radians)(lambda x: x * (math.pi / 180))
implements(np.rad2deg, np.degrees)(lambda x: x * (180 / math.pi))


def nonzero(length: Array) -> Array:
    """A length to divide by. At 0 it has a kink, like abs, where we take the derivative to be 0."""
    return np.where(length == 0, 1, length)


hypot = ufunc_op(
    np.hypot,
    lambda g, out, a, b: g * (a / nonzero(out)),
    lambda g, out, a, b: g * (b / nonzero(out)),
)


def _over_squares(top: Array, a: Array, b: Array) -> Array:
    """`top / (a**2 + b**2)`, in a form that can't overflow."""
    length = nonzero(np.hypot(a, b))
    return top / length / length


arctan2 = ufunc_op(
    np.arctan2,
    lambda g, out, y, x: g * _over_squares(x, x, y),
    lambda g, out, y, x: -g * _over_squares(y, x, y),
)

# Choices. The winner takes the gradient, and a tie splits it.
maximum = ufunc_op(
    np.maximum,
    lambda g, out, a, b: masked(g, a > b) + masked(g / 2, a == b),
    lambda g, out, a, b: masked(g, b > a) + masked(g / 2, a == b),
)
minimum = ufunc_op(
    np.minimum,
    lambda g, out, a, b: masked(g, a < b) + masked(g / 2, a == b),
    lambda g, out, a, b: masked(g, b < a) + masked(g / 2, a == b),
)
clip = Op(
    "clip",
    np.clip,
    lambda g, out, x, low, high: masked(g, out == x),
    lambda g, out, x, low, high: masked(g, (out != x) & (out != high)),
    lambda g, out, x, low, high: masked(g, (out != x) & (out == high)),
)
where = Op(
    "where",
    np.where,
    lambda g, out, mask, a, b: np.zeros_like(g),
    lambda g, out, mask, a, b: masked(g, mask),
    lambda g, out, mask, a, b: masked(g, np.logical_not(mask)),
)
nan_to_num = Op("nan_to_num", np.nan_to_num, lambda g, out, x, **_: masked(g, np.isfinite(x)))

identity = Op("identity", lambda x: x, lambda g, out, x: g)
astype = Op("astype", lambda x, dtype: x.astype(dtype), lambda g, out, x, dtype: g.astype(x.dtype))
implements(np.positive)(identity)


def in_dtype_of(other: Tensor, x: Tensor) -> Any:
    """`x` with the dtype of `other`. It adds a node only if they differ."""
    return x if x.dtype == other.dtype else astype(x, dtype=other.dtype)


def constant(option: Any, name: str) -> Any:
    """An argument that has no rule, as it is now."""
    if getattr(option, "requires_grad", False):
        raise NoRule(f"{name} gets no gradient.")
    is_array = hasattr(option, "shape") and not np.isscalar(option)
    return as_array(value_of(option)) if is_array else option


@implements(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    return clip(a, -math.inf if low is None else low, math.inf if high is None else high)


@implements(np.where)
def _where(condition: Any, x: Any, y: Any) -> Tensor:
    is_mask = getattr(condition, "dtype", None) == np.bool
    return as_tensor(where(condition if is_mask else np.not_equal(condition, 0), x, y))


@implements(np.nan_to_num)
def _nan_to_num(x: Tensor, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    fills = {"nan": nan, "posinf": posinf, "neginf": neginf}
    return nan_to_num(x, **{k: constant(v, f"np.nan_to_num's {k}=") for k, v in fills.items()})


@implements(np.astype)
def _astype(x: Tensor, dtype: DTypeLike) -> Any:
    if np.dtype(dtype) in FLOATS:
        return astype(x, dtype=np.dtype(dtype))
    if np.dtype(dtype).kind not in "biu":
        raise NoRule(f"a tracked tensor is float32 or float64, not {np.dtype(dtype)}.")
    return x.value.astype(dtype)  # whole numbers have no gradient to lose


@implements(np.copy)
def _copy(a: Tensor) -> Any:
    copy = identity(a)
    copy._origin = Origin.OP if copy.requires_grad else Origin.USER
    return copy
