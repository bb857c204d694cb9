"""Quicker calls in place of the plain ones that the rules make.

On a small array, NumPy spends its time getting ready. A call on arrays of one shape and dtype
starts in a fifth of the time of one that must broadcast, convert or reduce. Each function here
gets a call's arguments, and returns the result by such calls, or None to leave the call alone.
"""

import math
from functools import partial, reduce
from typing import Any

import numpy as np

from ..engine.numpy_api.arrays import FLOATS, Shape
from ..engine.op import Array
from ..engine.ops.reductions import Axis, reduced_axes
from ..engine.support.tracing import primitive
from .tracer import Tracer

_FEW, _SMALL, _MEDIUM = 4, 8192, 32_768  # elements; past these, the plain call is as good


def _call(function: Any, *args: Any) -> Array:
    """Call a function that NumPy would not hand to a tracer by itself."""
    return primitive(function)(*args)


def _elementwise(ufunc: np.ufunc, *args: Any, **options: Any) -> Array:
    """Bring the operands to the shape and dtype of the result first."""
    kinds = [type(getattr(a, "example", a)) if _is_number(a) else a.dtype for a in args]
    if options or all(map(_is_number, args)):
        return None
    shape = np.broadcast_shapes(*(getattr(arg, "shape", ()) for arg in args))
    expanded = [*map(partial(_expanded, shape), args, ufunc.resolve_dtypes((*kinds, None)))]
    return None if all(new is old for new, old in zip(expanded, args)) else ufunc(*expanded)


def _is_number(value: Any) -> bool:
    return getattr(value, "dtype", None) is None


def _expanded(shape: Shape, x: Any, dtype: np.dtype[Any]) -> Array:
    if _is_number(x):
        return _call(np.array, x, dtype)
    if x.dtype != dtype and x.size <= _SMALL:
        x = x.astype(dtype)
    if x.shape in ((), shape) or math.prod(shape) > _SMALL:
        return x
    if x.size == 1:
        return x.reshape(())
    x = x.reshape((1,) * (len(shape) - x.ndim) + x.shape)
    for axis, length in enumerate(shape):
        if x.shape[axis] != length:  # take element 0 again and again
            x = _call(np.ndarray.take, x, np.zeros(length, np.intp), axis)
    return x


def _maximum(a: Array, b: Array) -> Array:
    """It is several times slower with a single number than with an array of that number."""
    if type(b) is int and a.size <= _MEDIUM * 4:
        return np.maximum(a, np.full_like(a.example, b))
    return _elementwise(np.maximum, a, b)


def _matmul(a: Array, b: Array) -> Array:
    """`dot` knows nothing of stacks, and so starts sooner."""
    is_plain = a.ndim == b.ndim == 2 and a.dtype == b.dtype and a.dtype in FLOATS
    return _call(np.ndarray.dot, a, b) if is_plain and len(a) * b.shape[1] <= _MEDIUM else None


def _dot(a: Array, b: Array) -> Array:
    return a @ b


def _where(mask: Array, a: Array, b: Array) -> Array:
    """Multiplying is quicker than choosing. It turns an infinity that wasn't chosen into NaN, and
    the step is then taken eagerly."""
    return a * mask.astype(bool) if type(b) is int and b == 0 else None


def _max(x: Tracer, axis: Axis = None, keepdims: bool = False) -> Array:
    """Many short rows are best taken as a few long columns."""
    if x.ndim != 2 or axis not in (1, -1) or not 1 < x.shape[1] < len(x):
        return None
    if x.shape[1] <= _FEW:
        largest = reduce(np.maximum, [x[:, column] for column in range(x.shape[1])])
    else:
        largest = _call(np.ascontiguousarray, x.T).max(axis=0)
    return largest[:, None] if keepdims else largest


def _sum(x: Tracer, axis: Axis = None, keepdims: bool = False, **options: Any) -> Array:
    """A product with ones sums all the rows or columns of a matrix at once."""
    axes = reduced_axes(x, axis)
    if options or x.ndim != 2 or len(axes) != 1 or x.dtype not in FLOATS:
        return None
    if x.shape[axes[0]] > _SMALL:  # a longer sum is more exact NumPy's way
        return None
    ones = np.ones(x.shape[axes[0]], x.dtype)
    total = _call(np.ndarray.dot, x, ones) if axes[0] else _call(np.ndarray.dot, ones, x)
    return np.expand_dims(total, axes) if keepdims else total


_UFUNCS = np.add, np.subtract, np.multiply, np.divide, np.greater, np.equal

# These give the very numbers of an eager pass, so that a history ends just where `evaluate` stands.
EXACT: dict[Any, Any] = {ufunc: partial(_elementwise, ufunc) for ufunc in _UFUNCS}
EXACT |= {np.maximum: _maximum}
EXACT |= {np.dot: _dot, np.matmul: _matmul, np.where: _where, np.max: _max}
# This adds up in another order, which can change the last digit.
QUICKEST = EXACT | {np.sum: _sum}
