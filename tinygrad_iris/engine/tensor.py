"""`Tensor`: a node of the graph that looks and acts like a NumPy array."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .arrays import Array, as_array, as_floats
from .backward import backpropagate
from .dispatch import IMPLEMENTATIONS, dispatch
from .node import Node, is_live

Operator = Callable[["Tensor", ArrayLike], "Tensor"]


def _operators(ufunc: np.ufunc) -> tuple[Operator, Operator, Operator]:
    """The methods behind `tensor + other`, `other + tensor` and `tensor += other`."""

    def plain(self: Tensor, other: ArrayLike) -> Any:
        return IMPLEMENTATIONS[ufunc](self, other)

    def reflected(self: Tensor, other: ArrayLike) -> Any:
        return IMPLEMENTATIONS[ufunc](other, self)

    def in_place(self: Tensor, other: ArrayLike) -> Any:
        if is_live(self) and self.op is None:
            raise RuntimeError(
                "a parameter can't be changed in place while the graph is recording. "
                "Update it inside `with tg.no_grad():`, or through its .data."
            )
        result = plain(self, other)
        made_by_user = self._out is None
        if result._tracked or not (made_by_user or (self._tracked and self.op is None)):
            return result  # `h += b` means `h = h + b`
        self.data = result._value
        return self

    return plain, reflected, in_place


def _method(function: Any) -> Callable[..., Any]:
    """The method `tensor.f(...)` for the function `np.f(tensor, ...)`."""

    def method(self: Tensor, *args: Any, **options: Any) -> Any:
        return dispatch(function, (self, *args), options)

    method.__doc__ = f"The same as `np.{function.__name__}(tensor, ...)`."
    return method


def _activation(name: str) -> Callable[..., Tensor]:
    """The method `tensor.f(...)` for the function `tg.f(tensor, ...)`."""

    def method(self: Tensor, *args: Any, **options: Any) -> Any:
        return IMPLEMENTATIONS[name](self, *args, **options)

    method.__doc__ = f"The same as `tg.{name}(tensor, ...)`."
    return method


class Tensor(Node):
    """An array that remembers how it was computed. It copies `data`.

    >>> x = tg.Tensor([1.0, 2.0], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    array([2., 4.])
    """

    __slots__ = ()

    def __init__(self, data: ArrayLike, requires_grad: bool = False, name: str | None = None):
        value = as_floats(as_array(data))
        # NumPy computes with its scalars several times faster than with arrays of no axes.
        super().__init__(value[()] if value.ndim == 0 else value)
        self._tracked, self.name, self._out = bool(requires_grad), name, None

    def backward(self, seed: ArrayLike | None = None) -> None:
        """Add this tensor's gradient to the `.grad` of each leaf that it was computed from.

        A tensor of several elements needs a `seed`: the weight of each element.
        """
        gradients = backpropagate(self, self._seed(seed))
        stale = [node for node, gradient in gradients.items() if node._receive(gradient)]
        if stale:
            warnings.warn(
                f"backward() added to a gradient of {stale[0].name or 'a parameter'} that an "
                "update has already used. After each update, call zero_grad() or set .grad = None.",
                stacklevel=2,
            )

    def _seed(self, seed: ArrayLike | None) -> Array:
        """The gradient with which a backward pass from this tensor starts."""
        if not self._tracked:
            raise RuntimeError(
                "this tensor tracks nothing, so it has no gradient. Compute it, outside no_grad(), "
                "from a leaf made with Tensor(..., requires_grad=True)."
            )
        value = self._value
        if seed is not None:
            return self._conform(seed, "the seed")
        if value.size != 1:
            raise ValueError(
                f"a gradient starts from one number, but this tensor has shape {self.shape}. "
                "Reduce it with .sum() or .mean(), or pass a seed of that shape."
            )
        return np.ones_like(value) if value.ndim else value.dtype.type(1)

    def retain_grad(self) -> None:
        """Have `backward()` fill in `.grad` here too, though this tensor is not a leaf."""
        self._retains = True

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        """The tensors that `.op` was applied to; none for a leaf."""
        pairs = zip(self._inputs, self._args)
        return tuple(given if isinstance(given, Tensor) else Tensor(arg) for given, arg in pairs)

    # Leaving the graph. These three say so, and so they are always allowed.

    def detach(self) -> Tensor:
        """The same value as a tensor that tracks nothing."""
        detached = Tensor(self._value, name=self.name)
        detached._logits = self._logits and self._logits._replace(source=None)
        return detached

    def numpy(self) -> Array:
        """A copy of the value as a NumPy array."""
        return np.array(self._value)

    def item(self) -> float:
        """The value of a one-element tensor as a Python float."""
        return float(self._value.item())

    def _refuse_if_live(self) -> None:
        if is_live(self):
            raise TypeError(
                "turning a tracked tensor into a plain number or array would lose its gradient. "
                "To keep it, use NumPy's functions (np.sin, np.dot), and join tensors with "
                "np.stack, not in a list or by `array[i] = tensor`. To give it up, call .item(), "
                ".numpy() or .detach()."
            )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        self._refuse_if_live()
        return np.array(self.data if copy is False else self._value, dtype, copy=copy is not False)

    def __float__(self) -> float:
        self._refuse_if_live()
        return self.item()

    def __int__(self) -> int:
        return int(self.item())

    def __bool__(self) -> bool:
        return bool(self._value)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        parts = [np.array2string(self.numpy(), separator=", ", prefix="Tensor(")]
        if self.dtype != np.float64:
            parts.append(f"dtype={self.dtype}")
        if self._tracked:
            parts.append(f"op={self.op.name}" if self.op else "requires_grad=True")
        if self.name is not None:
            parts.append(f"name={self.name!r}")
        return f"Tensor({', '.join(parts)})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, or a pickle, is a new leaf."""
        if self.op:
            raise TypeError(f"only leaves can be copied. Call .detach() on this {self.op.name}.")
        state = {"grad": self._grad} | ({"_frozen": True} if hasattr(self, "_frozen") else {})
        return Tensor, (self._value, self._tracked, self.name), (None, state)

    # Acting like an array. NumPy calls these two methods when it meets a Tensor.

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return dispatch(ufunc if method == "__call__" else getattr(ufunc, method), args, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return dispatch(function, args, options)

    __add__, __radd__, __iadd__ = _operators(np.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract)
    __mul__, __rmul__, __imul__ = _operators(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.divide)
    __mod__, __rmod__, __imod__ = _operators(np.remainder)
    __pow__, __rpow__, __ipow__ = _operators(np.power)
    __matmul__, __rmatmul__, __imatmul__ = _operators(np.matmul)
    __neg__, __pos__, __abs__ = _method(np.negative), _method(np.positive), _method(np.abs)
    __floordiv__, __round__ = _method(np.floor_divide), _method(np.round)
    __lt__, __le__ = _method(np.less), _method(np.less_equal)
    __gt__, __ge__ = _method(np.greater), _method(np.greater_equal)
    __eq__, __ne__ = _method(np.equal), _method(np.not_equal)
    __hash__ = Node.__hash__  # by identity, as `==` compares elements

    exp, log, tanh, sqrt, abs = map(_method, (np.exp, np.log, np.tanh, np.sqrt, np.abs))
    sum, mean, var, std = map(_method, (np.sum, np.mean, np.var, np.std))
    max, min, argmax, argmin = map(_method, (np.max, np.min, np.argmax, np.argmin))
    all, any, round, clip, dot = map(_method, (np.all, np.any, np.round, np.clip, np.dot))
    ravel, squeeze, swapaxes = map(_method, (np.ravel, np.squeeze, np.swapaxes))
    copy, astype, flatten = map(_method, (np.copy, np.astype, np.ravel))
    relu, sigmoid = _activation("relu"), _activation("sigmoid")
    softmax, log_softmax = _activation("softmax"), _activation("log_softmax")
    T = property(_method(np.transpose))
    ndim = property(lambda self: self._value.ndim, doc="The number of axes.")
    size = property(lambda self: self._value.size, doc="The number of elements.")

    def reshape(self, *shape: Any, **options: Any) -> Any:
        """The same elements in another shape: `x.reshape(2, 3)` or `x.reshape((2, 3))`."""
        return dispatch(np.reshape, (self, shape[0] if len(shape) == 1 else shape), options)

    def transpose(self, *axes: Any) -> Any:
        """The axes in another order; reversed, if none is given."""
        return dispatch(np.transpose, (self, axes[0] if len(axes) == 1 else axes or None), {})

    def __len__(self) -> int:
        return len(self._value)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, index: Any) -> Tensor:
        return IMPLEMENTATIONS["index"](self, index)  # type: ignore[no-any-return]

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        if is_live(self) or is_live(value):
            raise TypeError(
                "assigning to elements would lose a gradient. Build a new tensor with "
                "np.where(mask, new, old) or np.stack, or set a parameter through its .data."
            )
        if hasattr(self, "_is_part"):
            raise TypeError(
                "indexing, reshaping or transposing makes a new tensor, so this would not change "
                "the original. Write x[i, j] = value in one step, or assign to a .copy()."
            )
        self.data[index] = as_array(value)


def as_tensor(value: object) -> Tensor:
    """`value` itself if it is a Tensor, or else a constant."""
    return value if isinstance(value, Tensor) else constant(as_floats(as_array(value)))


def constant(value: Array) -> Tensor:
    """An untracked tensor around an array that nobody will write to. It makes no copy."""
    tensor = Node.__new__(Tensor)
    Node.__init__(tensor, value)
    return tensor
