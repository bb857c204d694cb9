"""An array's operators and methods, each as another spelling of a NumPy function."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


def method(function: Any) -> Callable[..., Any]:
    """The method `x.f(...)` for the function `np.f(x, ...)`."""

    def call(self: Any, *args: Any, **options: Any) -> Any:
        return self.__array_function__(function, (), (self, *args), options)

    call.__doc__ = f"The same as `np.{function.__name__}(x, ...)`."
    return call


def _operators(ufunc: np.ufunc) -> tuple[Callable[[Any, Any], Any], ...]:
    """The methods behind `x + other`, `other + x` and `x += other`."""

    def plain(self: Any, other: Any) -> Any:
        return self.__array_function__(ufunc, (), (self, other), {})

    def reflected(self: Any, other: Any) -> Any:
        return self.__array_function__(ufunc, (), (other, self), {})

    def in_place(self: Any, other: Any) -> Any:
        return self.__inplace__(plain(self, other))

    return plain, reflected, in_place


class ArrayMethods:
    """A subclass gives `shape`, indexing, and two methods through which everything here goes:

    - NumPy's `__array_function__(function, types, args, options)`, and
    - `__inplace__(result)`, which ends `x += y` once `x + y` is known.

    The compiler's tracer takes all of it as it is. `Tensor` spells its main operators out.
    """

    __slots__ = ()
    __array_priority__ = __pandas_priority__ = 10_000  # in `other - x`, others leave it to us

    __add__, __radd__, __iadd__ = _operators(np.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract)
    __mul__, __rmul__, __imul__ = _operators(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(np.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(np.remainder)
    __pow__, __rpow__, __ipow__ = _operators(np.power)
    __matmul__, __rmatmul__, __imatmul__ = _operators(np.matmul)
    __neg__, __pos__, __abs__, __round__ = map(method, (np.negative, np.positive, np.abs, np.round))
    __lt__, __le__ = method(np.less), method(np.less_equal)
    __gt__, __ge__ = method(np.greater), method(np.greater_equal)

    sum, mean, var, std = map(method, (np.sum, np.mean, np.var, np.std))
    prod, cumsum, trace, dot = map(method, (np.prod, np.cumsum, np.trace, np.dot))
    max, min, argmax, argmin = map(method, (np.max, np.min, np.argmax, np.argmin))
    all, any, round, clip = map(method, (np.all, np.any, np.round, np.clip))
    argsort, repeat, take, diagonal = map(method, (np.argsort, np.repeat, np.take, np.diagonal))
    ravel, squeeze, swapaxes = map(method, (np.ravel, np.squeeze, np.swapaxes))
    copy, astype = method(np.copy), method(np.astype)
    T = property(method(np.transpose))
    mT = property(lambda self: self.swapaxes(-1, -2), doc="Each matrix of a stack, transposed.")

    def reshape(self: Any, *shape: Any, **options: Any) -> Any:
        """The same elements in another shape: `x.reshape(2, 3)` or `x.reshape((2, 3))`."""
        args = self, shape[0] if len(shape) == 1 else shape
        return self.__array_function__(np.reshape, (), args, options)

    def transpose(self: Any, *axes: Any) -> Any:
        """The axes in another order; reversed, if none is given."""
        args = self, axes[0] if len(axes) == 1 else axes or None
        return self.__array_function__(np.transpose, (), args, {})

    def flatten(self) -> Any:
        """A copy of the elements as a vector."""
        return self.ravel().copy()

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __len__(self: Any) -> int:
        if not self.shape:
            raise TypeError("a single number has no length")
        return int(self.shape[0])

    def __iter__(self: Any) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(np.any(self == value))
