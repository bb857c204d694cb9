"""An array's operators and methods, each as another spelling of a NumPy function."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, cast

import numpy as np

if TYPE_CHECKING:
    from ..tensor import Tensor

Method = Callable[..., "Tensor"]
_ALONG = "axis=None, *, keepdims=False"


def method(function: Any, arguments: str = "", file: str = "") -> Callable[..., Any]:
    """The method `x.f(arguments)` for `np.f(x, arguments)`, with its rule in `file` of ops/."""

    def call(self: Any, *args: Any, **options: Any) -> Any:
        # This hands the call to an op. `help(x.f)` names the file that holds the op's rule.
        return self.__array_function__(function, (), (self, *args), options)

    return described(call, f"np.{function.__name__}", arguments, file)


def described(call: Any, function: str, arguments: str, file: str) -> Any:
    """Give a method the name and the docstring that `help` shows."""
    name = call.__name__ = call.__qualname__ = function.partition(".")[2]
    rule = f"For its rule, see engine/ops/{file}.py." if file else "It gives a plain array."
    call.__doc__ = f"`x.{name}({arguments})` is `{function}` of x. {rule}"
    return call


def methods(file: str, arguments: str, *functions: Any) -> list[Method]:
    return [method(function, arguments, file) for function in functions]


def _operators(ufunc: np.ufunc) -> list[Callable[[Any, Any], Tensor]]:
    """The methods behind `x + other`, `other + x` and `x += other`."""

    def plain(self: Any, other: Any) -> Any:
        return self.__array_function__(ufunc, (), (self, other), {})

    def reflected(self: Any, other: Any) -> Any:
        return self.__array_function__(ufunc, (), (other, self), {})

    def in_place(self: Any, other: Any) -> Any:
        return self.__inplace__(plain(self, other))

    return [plain, reflected, in_place]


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
    __floordiv__, __rfloordiv__, __ifloordiv__ = cast(list[Any], _operators(np.floor_divide))
    __mod__, __rmod__, __imod__ = _operators(np.remainder)
    __pow__, __rpow__, __ipow__ = _operators(np.power)
    __matmul__, __rmatmul__, __imatmul__ = _operators(np.matmul)
    __neg__, __pos__, __abs__ = methods("elementwise", "", np.negative, np.positive, np.abs)
    __lt__, __le__, __round__ = method(np.less), method(np.less_equal), method(np.round)
    __gt__, __ge__ = method(np.greater), method(np.greater_equal)

    sum, mean, prod = methods("reductions", _ALONG, np.sum, np.mean, np.prod)
    max, min = methods("reductions", _ALONG, np.max, np.min)
    var, std = methods("reductions", "axis=None, *, ddof=0, keepdims=False", np.var, np.std)
    cumsum: Method = method(np.cumsum, "axis=None", "reductions")
    dot: Method = method(np.dot, "b", "products")
    trace: Method = method(np.trace, "offset=0, axis1=0, axis2=1", "products")
    diagonal: Method = method(np.diagonal, "offset=0, axis1=0, axis2=1", "moves")
    repeat: Method = method(np.repeat, "repeats, axis=None", "moves")
    take: Method = method(np.take, "indices, axis=None, *, mode='raise'", "indexing")
    ravel: Method = method(np.ravel, "", "shapes")
    squeeze: Method = method(np.squeeze, "axis=None", "shapes")
    swapaxes: Method = method(np.swapaxes, "axis1, axis2", "shapes")
    clip: Method = method(np.clip, "min=None, max=None", "elementwise")
    copy: Method = method(np.copy, "", "elementwise")
    astype = method(np.astype, "dtype", "elementwise")  # a plain array, for whole numbers
    argmax, argmin, all, any = (method(f, _ALONG) for f in (np.argmax, np.argmin, np.all, np.any))
    argsort, round = method(np.argsort, "axis=-1"), method(np.round, "decimals=0")

    @property
    def T(self) -> Tensor:
        """The axes in reverse order."""
        return self.transpose()

    @property
    def mT(self) -> Tensor:
        """Each matrix of a stack, transposed."""
        return self.swapaxes(-1, -2)

    def reshape(self: Any, *shape: Any, **options: Any) -> Tensor:
        """`x.reshape(2, 3)` or `x.reshape((2, 3))`. Its rule is in engine/ops/shapes.py."""
        args = self, shape[0] if len(shape) == 1 else shape
        return self.__array_function__(np.reshape, (), args, options)

    def transpose(self: Any, *axes: Any) -> Tensor:
        args = self, axes[0] if len(axes) == 1 else axes or None
        return self.__array_function__(np.transpose, (), args, {})

    def flatten(self) -> Tensor:
        """A copy of the elements as a vector. Its rule is `reshape`'s, in engine/ops/shapes.py."""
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
