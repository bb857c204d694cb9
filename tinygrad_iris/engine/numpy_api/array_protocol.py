"""The array protocol: all that makes a `Tensor` act like an array, to NumPy and to Python."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..hints.errors import check_keywords, missing_attribute
from ..op import Array
from ..writes.copies import pickled
from ..writes.origin import LOST_WRITE, Origin
from .arrays import Shape, as_array
from .dispatch import IMPLEMENTATIONS, dispatch, needs_grad, value_of
from .methods import ArrayMethods, Method, described, method, methods

if TYPE_CHECKING:
    from ..tensor import Tensor


def _activation(name: str, arguments: str = "", file: str = "activations") -> Method:
    """The method `x.f(...)` for the function `tg.f(x, ...)`."""

    def call(self: Any, *args: Any, **options: Any) -> Any:
        check_keywords(options)
        return IMPLEMENTATIONS[name](self, *args, **options)

    return described(call, f"tg.{name}", arguments, file)


def _of_value(name: str, doc: str) -> Any:
    return property(attrgetter(f"_value.{name}"), doc=doc)


class ArrayProtocol(ArrayMethods):
    """The half of `Tensor` that has nothing to do with derivatives."""

    __slots__ = ()
    _value: Array
    _origin: Origin

    # NumPy calls these two methods when it meets a Tensor.

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        if method == "at" and isinstance(args[0], ArrayProtocol):  # it ignores a read-only flag
            args[0]._origin.check_writable()
        return dispatch(ufunc if method == "__call__" else getattr(ufunc, method), args, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return dispatch(function, args, options)

    exp, log, tanh, sqrt = methods("elementwise", "", np.exp, np.log, np.tanh, np.sqrt)
    abs: Method = described(method(np.abs), "np.abs", "", "elementwise")
    relu, sigmoid = _activation("relu"), _activation("sigmoid")
    softmax, log_softmax = _activation("softmax", "axis=-1"), _activation("log_softmax", "axis=-1")
    logsumexp = _activation("logsumexp", "axis=None, keepdims=False", "logsumexp")
    shape: Shape = _of_value("shape", "The length of each axis.")
    dtype: np.dtype[Any] = _of_value("dtype", "float32 or float64.")
    ndim: int = _of_value("ndim", "The number of axes.")
    size: int = _of_value("size", "The number of elements.")

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """For a name that only PyTorch has, such as `view`, say what to write."""
            return missing_attribute(self, "x", name)

    def transpose(self, *axes: Any) -> Tensor:
        """All the axes in a new order, by default reversed. Its rule is in engine/ops/shapes.py."""
        if len(axes) == 2 and (self.ndim != 2 or [axis % 2 for axis in axes] != [1, 0]):
            raise ValueError(
                f"transpose lists the new order of all {self.ndim} axes, as NumPy's does. To swap "
                f"two of them, as PyTorch's does, write swapaxes({axes[0]}, {axes[1]})."
            )
        return super().transpose(*axes)

    def __eq__(self, other: object) -> Any:
        return value_of(self) == value_of(other)

    def __ne__(self, other: object) -> Any:
        return value_of(self) != value_of(other)

    __hash__ = object.__hash__  # by identity, as `==` compares elements

    def __getitem__(self, index: Any) -> Tensor:
        return IMPLEMENTATIONS["index"](self, index)

    def __iter__(self) -> Iterator[Tensor]:
        return map(as_row, super().__iter__())

    def __reversed__(self) -> Iterator[Tensor]:
        return iter(self[::-1])

    # Writes. writes/origin.py has the table of what each one does.

    def __inplace__(self: Any, result: Any) -> Any:
        if self._origin is Origin.ROW_OF_USER:
            raise TypeError(LOST_WRITE)
        if needs_grad(self) and self.op is None:
            raise RuntimeError(
                "a parameter can't be changed in place while the graph is recording. "
                "Update it inside `with tg.no_grad():`, or through its .data."
            )
        if self.op and not needs_grad(self):  # a tracked result, under no_grad
            return IMPLEMENTATIONS["with_value"](self, result)
        if self._origin not in (Origin.USER, Origin.PARAMETER) or needs_grad(result):
            return result  # `h += b` means `h = h + b`
        self.data = value_of(result)
        return self

    def __setitem__(self: Any, index: Any, value: ArrayLike) -> None:
        if self._origin not in (Origin.USER, Origin.PARAMETER, Origin.OP):
            raise TypeError(f"{LOST_WRITE} Or build a new tensor, with np.where or np.stack.")
        if needs_grad(self) and self.op:
            return IMPLEMENTATIONS["setitem"](self, index, value)
        if needs_grad(self):
            raise TypeError(
                "a parameter's elements can't be assigned while the graph is recording. Set them "
                "through its .data, assign to a .copy(), or use np.where or np.stack."
            )
        if needs_grad(value):
            raise TypeError(
                "this tensor is not tracked, so the value would lose its gradient there. Collect "
                "the values in a list and join them with np.stack, or use np.where(mask, new, old)."
            )
        self.data[index] = as_array(value)

    def sort(self, axis: int = -1, **options: Any) -> None:
        """Sort in place, as an array does."""
        if needs_grad(self):
            raise TypeError("a tracked tensor can't be sorted in place. Write x = np.sort(x).")
        self[...] = np.sort(self, axis, **options)

    # Leaving the graph. These three say so, and so they are always allowed.

    def numpy(self) -> Array:
        """A copy of the value as a NumPy array."""
        return np.array(value_of(self))

    def item(self) -> float:
        """The value of a one-element tensor as a Python float."""
        return float(value_of(self).item())

    def tolist(self) -> Any:
        """The value as nested lists of Python floats."""
        return value_of(self).tolist()

    def __array__(self: Any, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if needs_grad(self):
            raise TypeError(
                "call .numpy() on a tracked tensor, or .item() on each loss, to plot it or make an "
                "array of it. That gives up its gradient, as do .detach() and `with tg.no_grad():`."
                " To keep the gradient, use NumPy's functions (np.sin, np.dot); join tensors with "
                "np.stack, not in a list or by `array[i] = tensor`; and with pandas write "
                "`frame.to_numpy() @ tensor`. The result of tg.grad is tracked too, if its "
                "function uses a model's parameters."
            )
        return np.array(self.data if copy is False else self.value, dtype, copy=copy is not False)

    def __float__(self) -> float:
        if needs_grad(self):
            raise TypeError(
                "call .item() for the number in a tracked tensor, such as a loss: float() would "
                "lose its gradient without a word. To keep the gradient, use NumPy's functions "
                "(np.sin, not math.sin), and join tensors with np.stack."
            )
        return self.item()

    def __int__(self) -> int:
        return int(self.item())

    def __bool__(self) -> bool:
        return bool(value_of(self))

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self: Any) -> str:
        parts = [np.array2string(self.numpy(), separator=", ", prefix="Tensor(")]
        if self.dtype != np.float64:
            parts.append(f"dtype={self.dtype}")
        if self.requires_grad:
            parts.append(f"op={self.op.name}" if self.op else "requires_grad=True")
        if self.name is not None:
            parts.append(f"name={self.name!r}")
        return f"Tensor({', '.join(parts)})"

    def __reduce__(self) -> Any:
        return pickled(self, type(self))


def as_row(row: Any) -> Any:
    """Mark a part that comes out of a loop or a list, and so is never put back."""
    if row._origin is Origin.PART_OF_USER:
        row._origin = Origin.ROW_OF_USER
    return row
