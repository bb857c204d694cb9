"""The tape, and the tracer that writes on it.

A `Tracer` computes as its example array would, and writes down each NumPy call. Run the ordinary
forward and backward passes on tracers, and the tape is the gradient as a program. A relu's mask is
one more call there, so the program is right for other values. What would freeze a value into it,
such as an `if`, is refused.
"""

import math
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from ..engine.numpy_api.arrays import Shape
from ..engine.numpy_api.dispatch import dispatch, full_name
from ..engine.numpy_api.methods import ArrayMethods, method
from ..engine.op import Array, Options
from ..engine.support.calls import flattened, map_nested
from ..engine.support.random import generator, uniform_like
from ..engine.support.tracing import BaseTracer, check, concrete, is_traced
from ..engine.tensor import Tensor

Function = Callable[..., Any]
# Arithmetic on Python's numbers stays Python's, since NumPy's would turn float32 into float64.
_PYTHON_OPERATORS: dict[object, Function] = {
    **{np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul},
    **{np.divide: operator.truediv, np.power: operator.pow},
}
_REDUCTIONS: dict[object, Function] = {np.add: np.sum, np.maximum: np.max, np.minimum: np.min}
# These calls matter even if their result isn't used, and twice is not the same as once.
_EFFECTS = check, uniform_like.__wrapped__  # type: ignore[attr-defined]


class Untraceable(TypeError):
    """Some code did what a tape can't hold."""


def refuse(what: str) -> NoReturn:
    raise Untraceable(
        f"gradient_source can't follow {what}, because the program must be right for other values "
        "too. Use np.where in place of `if` and of x[mask], and keep to NumPy's functions."
    )


@dataclass(eq=False, repr=False)
class Call:
    """One line of the tape. Among its arguments, an earlier `Call` stands for its result."""

    function: Function | None  # None for an input or a constant, whose value is in `source`
    args: tuple[Any, ...] = ()
    options: Options = field(default_factory=dict)
    source: Any = None
    is_constant: bool = False
    shape: Shape = ()
    dtype: Any = None  # None for a Python number, or a tuple of arrays
    layout: Sequence[int] = ()  # its axes, from the outermost in memory to the innermost

    def used(self) -> list["Call"]:
        return [arg for arg in flattened((self.args, self.options)) if isinstance(arg, Call)]


class Tape(ExitStack):
    """The calls that are made on its tracers, inside its `with` block.

    A function in `rewrites` gets a call's arguments, and may return the result by other calls.
    """

    def __init__(self, rewrites: Mapping[Any, Function] = {}, most_calls: float = math.inf) -> None:
        super().__init__()
        self.rewrites, self.most_calls, self.is_open = rewrites, most_calls, True
        self.calls: dict[Hashable, Call] = {}  # by what they compute, so that none is made twice
        self.effects: list[Call] = []
        self.settings: list[Call] = []
        self.callback(setattr, self, "is_open", False)
        random = generator().bit_generator  # what the examples draw is put back
        self.callback(setattr, random, "state", random.state)

    def input(self, array: Array) -> "Tracer":
        """A tracer for whatever `array` holds when the program runs."""
        return self._add(object(), Call(None, source=array), array)

    def number(self, read: Callable[[], float]) -> "Tracer":
        """A tracer for the Python number that `read()` returns when the program runs."""
        return self._add(object(), Call(None, source=read), read())

    def setting(self, read: Callable[[], float]) -> "Tracer":
        """A number that seldom changes, such as a learning rate."""
        self.settings.append((tracer := self.number(read)).call)
        return tracer

    def constant(self, array: Array) -> "Tracer":
        array = np.array(array)
        key = array.dtype, array.shape, array.strides, array.tobytes()
        return self._add(key, Call(None, source=array, is_constant=True), array)

    def record(self, function: Function, args: Sequence[Any], options: Options) -> Any:
        """Make a call on the examples, write it down, and return a tracer for its result."""
        if not self.is_open:
            return function(*map_nested(concrete, tuple(args)), **map_nested(concrete, options))
        if function in self.rewrites:
            result = self.rewrites[function](*args, **options)
            if result is not None:
                return result
        if function in _PYTHON_OPERATORS and {type(concrete(arg)) for arg in args} <= {int, float}:
            function = _PYTHON_OPERATORS[function]
        result = _on_examples(function, args, options)
        call = Call(function, *map_nested(self._as_argument, (tuple(args), options)))
        if function in _EFFECTS:
            self.effects.append(call)
        key = call if function in _EFFECTS else (function, _key(call.args), _key(call.options))
        if function in _PYTHON_OPERATORS.values():
            return self._add(key, call, result)
        if not isinstance(result, tuple | list):
            return self._array(key, call, result, args)
        call = self._add(key, call, result).call  # several arrays, as from eigh: a tracer for each
        parts = [
            self._array((call, i), Call(operator.getitem, (call, i)), part, args)
            for i, part in enumerate(result)
        ]
        return getattr(result, "_make", type(result))(parts)

    def _array(self, key: Hashable, call: Call, result: Any, args: Sequence[Any]) -> "Tracer":
        tracer = self._add(key, call, np.asarray(result))
        for arg in flattened(tuple(args)):
            if isinstance(arg, Tracer) and np.may_share_memory(arg.example, result):
                arg.is_shared = tracer.is_shared = True
        return tracer

    def needed_for(self, results: Iterable[Call]) -> list[Call]:
        """The calls in their order, less the dead ones: those that no result or effect needs."""
        needed = {*results, *self.effects}
        for call in reversed(self.calls.values()):
            if call in needed:
                needed.update(call.used())
        return [call for call in self.calls.values() if call in needed]

    def _add(self, key: Hashable, call: Call, example: Any) -> "Tracer":
        if len(self.calls) > self.most_calls:
            raise Untraceable(f"this tape takes {self.most_calls} calls at most")
        if isinstance(example, np.ndarray):
            example = example.view()
            example.setflags(write=False)
            call.shape, call.dtype = example.shape, example.dtype
            call.layout = sorted(range(example.ndim), key=lambda axis: -abs(example.strides[axis]))
        return Tracer(self, self.calls.setdefault(key, call), example)

    def _as_argument(self, value: Any) -> Any:
        if isinstance(value, Tracer) and value.tape is self:
            return value.call
        if is_traced(value):
            refuse("a value from another trace")
        if isinstance(value, Tracer | np.ndarray | np.generic):
            return self.constant(concrete(value)).call
        return value


def _on_examples(function: Function, args: Sequence[Any], options: Options) -> Any:
    """The result of a call, unless it writes into one of its arguments."""
    if "out" in options:
        refuse("`array += x`, or another write into a plain array")
    try:
        result = function(*map_nested(concrete, tuple(args)), **map_nested(concrete, options))
    except ValueError as error:
        if "read-only" not in str(error):  # every example is, so NumPy refuses to write into one
            raise
        result = None
    if result is None or any(result is arg for arg in args if isinstance(arg, np.ndarray)):
        refuse(f"{full_name(function)}, which writes into an array")
    return result


def _key(value: Any) -> Hashable:
    if type(value) in (list, tuple, dict):
        return tuple(map(_key, value.items() if type(value) is dict else value))
    return value if isinstance(value, Call) else repr(value)  # by repr, 1 and 1.0 differ


class Tracer(BaseTracer, ArrayMethods):
    """The result of one call. Once its tape is closed, it is no more than its example."""

    def __init__(self, tape: Tape, call: Call, example: Any) -> None:
        self.tape, self.call, self.example = tape, call, example
        self.shape, self.dtype = call.shape, call.dtype
        self.ndim, self.size = len(call.shape), getattr(example, "size", 1)
        self.is_shared = False  # it is a view, or has one

    is_tracing = property(lambda self: self.tape.is_open)

    def record(self, function: Function, args: Sequence[Any], options: Options) -> Any:
        tracing = [arg for arg in flattened((tuple(args), options)) if is_traced(arg)]
        return (tracing[0] if tracing else self).tape.record(function, args, options)

    def alias(self) -> "Tracer":
        return Tracer(self.tape, self.call, self.example)

    def afterwards(self, undo: Callable[[], object]) -> None:
        self.tape.callback(undo)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if any(isinstance(arg, Tensor) for arg in flattened(args)):
            return dispatch(function, args, options)
        if function in (np.shape, np.ndim, np.size, np.result_type):
            return function(*map(concrete, args), **options)
        is_copy = function is np.copy or (function is np.astype and args[1:] == (self.dtype,))
        if is_copy and self.is_tracing:
            return self.alias() if options.get("copy", True) else self
        return self.record(function, args, options)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        if method == "reduce" and ufunc in _REDUCTIONS:
            return _REDUCTIONS[ufunc](args[0], **{"axis": 0} | options)
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        if not isinstance(options.get("out", [None])[0], Tracer):
            return self.__array_function__(function, (), args, options)
        (out,) = options.pop("out")
        return out.write(self.__array_function__(function, (), args, options))

    def __inplace__(self, result: Any) -> Any:
        return self.write(result) if self.ndim else result

    def write(self, result: Any) -> "Tracer":
        """Nothing on the tape is ever overwritten. The tracer moves on to the new call."""
        if not self.is_tracing:
            return result
        if self.is_shared or not is_traced(result) or result.shape != self.shape:
            refuse("a write into a view, or into an array that has one")
        vars(self).update(vars(result.astype(self.dtype, casting="same_kind")))
        return self

    __eq__, __ne__, __invert__ = map(method, (np.equal, np.not_equal, np.invert))
    __and__ = __rand__ = method(np.bitwise_and)
    __or__ = __ror__ = method(np.bitwise_or)
    __xor__ = __rxor__ = method(np.bitwise_xor)

    def __getitem__(self, index: Any) -> Any:
        return self.record(operator.getitem, (self, index), {})

    def setflags(self, write: bool) -> None:
        """A tracer is read-only as it is."""

    # All else would hand a value to code that the tape can't see.

    def _value(self, use: str) -> Any:
        return refuse(use) if self.is_tracing else self.example

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self._value(f".{name}"), name)

    def __bool__(self) -> bool:
        is_setting = self.call in self.tape.settings  # whoever traces one watches it for turning 0
        return bool(self.example if is_setting else self._value("a branch on a tensor's value"))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._value("the use of a tensor's value as a plain array"), dtype)

    def __float__(self) -> float:
        return float(self._value("the use of a tensor's value as a plain number"))

    def __index__(self) -> int:
        return operator.index(self._value("the use of a tensor's value as a plain number"))

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        refuse("an assignment to elements")

    def __reduce__(self) -> Any:
        return np.array, (self._value("a deep copy"),)
