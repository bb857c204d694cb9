"""A stand-in for an array: it computes as the array would, and writes down each NumPy call.

Run the ordinary forward and backward passes on these, and what they wrote down is the gradient
as a program. A relu's mask is one more call there, and so it is not baked in.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..engine.arrays import Array, StandIn, map_nested, peek
from ..engine.node import Node
from ..engine.patches import scatter

_SIGNS: dict[object, str] = {
    **{np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/", np.power: "**"},
    **{np.matmul: "@", np.bitwise_and: "&", np.bitwise_or: "|", np.negative: "-", np.invert: "~"},
    **{np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">="},
    **{np.equal: "==", np.not_equal: "!="},
}
_REDUCTIONS: dict[object, str] = {np.add: "sum", np.maximum: "max", np.minimum: "min"}
_METHODS = {
    *("sum", "mean", "max", "min", "var", "std", "argmax", "argmin", "any", "all", "clip", "round"),
    *("reshape", "ravel", "flatten", "squeeze", "transpose", "swapaxes", "astype", "copy", "dot"),
}
_LONGEST_INLINE_ARRAY = 4


def _refuse(what: str) -> NoReturn:
    raise TypeError(
        f"gradient_source can't follow {what}, because the program must be right for other values "
        "too. Use np.where in place of `if` and of x[mask], and keep to NumPy's functions."
    )


class Tape:
    """The calls so far. In an expression, ‹3› stands for the result of call 3."""

    def __init__(self) -> None:
        self.symbols: dict[str, Symbol] = {}
        self.checks: list[tuple[str, str]] = []  # a condition, and what it demands

    def record(self, expression: str, example: Array) -> "Symbol":
        """The symbol for an expression. One that has been computed before is used again."""
        if expression not in self.symbols:
            self.symbols[expression] = Symbol(self, len(self.symbols), expression, example)
        return self.symbols[expression]

    def constant(self, array: Array) -> "Symbol":
        values = repr(array.tolist()).replace("inf", "np.inf").replace("nan", "np.nan")
        if array.size == 0:
            return self.record(f"np.zeros({array.shape}, np.{array.dtype})", array)
        dtype = "" if array.dtype in (np.float64, np.int64, np.bool) else f", np.{array.dtype}"
        symbol = self.record(f"np.array({values}{dtype})", array)
        symbol.is_table = array.size > _LONGEST_INLINE_ARRAY
        return symbol

    def write(self, value: Any) -> str:
        """`value` as Python source."""
        if isinstance(value, np.ndarray | np.generic):
            value = self.constant(np.array(value))
        if isinstance(value, Symbol):
            return f"‹{value.number}›"
        if isinstance(value, tuple | list):
            items = "".join(f"{self.write(item)}, " for item in value)
            return f"({items})" if isinstance(value, tuple) else f"[{items}]"
        if isinstance(value, float) and not math.isfinite(value):
            return f"({repr(value).replace('inf', 'np.inf').replace('nan', 'np.nan')})"
        if value is None or value is ... or isinstance(value, int | float):
            return "..." if value is ... else f"({value!r})"
        if isinstance(value, str):
            return ascii(value)
        if isinstance(value, np.dtype | type):
            return f"np.{np.dtype(value)}"
        _refuse(f"a {type(value).__name__} as an argument")

    def write_index(self, index: Any) -> str:
        parts = []
        for part in index if isinstance(index, tuple) else (index,):
            bounds = [part.start, part.stop, part.step] if isinstance(part, slice) else []
            is_mask = isinstance(part, Symbol) and part.dtype == np.bool
            if is_mask or any(isinstance(bound, Symbol) for bound in bounds):
                _refuse("an index whose result's shape depends on values")
            written = ":".join("" if bound is None else str(int(bound)) for bound in bounds)
            parts.append(written or self.write(part))
        return ", ".join(parts) or "()"

    def call(
        self,
        name: str,
        function: Callable[..., Any],
        args: Sequence[Any],
        options: Mapping[str, Any],
    ) -> "Symbol":
        """Record `name(*args, **options)`."""

        def run(values: Callable[[Any], Any]) -> Any:
            return function(*map_nested(values, tuple(args)), **map_nested(values, options))

        example = run(peek)
        if not isinstance(example, np.ndarray | np.generic) or "out" in options:
            _refuse(f"{name}, which doesn't just return one array")
        if not isinstance(function, np.ufunc):
            for fill in np.zeros, np.ones, np.arange:  # other values, to see if the shape holds
                with suppress(ValueError, IndexError), np.errstate(all="ignore"):
                    if np.shape(run(lambda v, fill=fill: _filled(v, fill))) != example.shape:  # type: ignore[misc]
                        _refuse(f"{name}, whose result's shape depends on values")
        written = [*map(self.write, args), *(f"{k}={self.write(v)}" for k, v in options.items())]
        if name.rpartition(".")[2] in (*_REDUCTIONS.values(), "mean"):
            written = [part for part in written if part not in ("axis=(None)", "keepdims=(False)")]
        return self.record(f"{name}({', '.join(written)})", example)


def _filled(value: Any, fill: Callable[[int], Array]) -> Any:
    if isinstance(value, Symbol):
        return fill(value.size).reshape(value.shape).astype(value.dtype)
    return value


def _numpy_name(function: Any) -> str:
    name = function.__name__
    for prefix, module in ("np", np), ("np.linalg", np.linalg):
        if getattr(module, name, None) is function:
            return f"{prefix}.{name}"
    _refuse(f"{name}, which is not NumPy's")


class Symbol(StandIn, NDArrayOperatorsMixin):
    """The result of one recorded call."""

    def __init__(self, tape: Tape, number: int, expression: str, example: Array) -> None:
        self.tape, self.number, self.expression, self.example = tape, number, expression, example
        self.shape, self.dtype = example.shape, example.dtype
        self.ndim, self.size = example.ndim, example.size
        self.is_table = False  # a constant that is too long to stand inside a formula

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        if any(isinstance(arg, Node) for arg in args):
            return NotImplemented
        if options.get("out", [None])[0] is self is args[0]:
            del options["out"]  # `g *= 2` becomes `g = g * 2`
        if method == "reduce" and ufunc in _REDUCTIONS:
            return getattr(self, _REDUCTIONS[ufunc])(**{"axis": 0} | options)
        if method != "__call__":
            return self.tape.call(
                f"{_numpy_name(ufunc)}.{method}", getattr(ufunc, method), args, options
            )
        if options or ufunc not in _SIGNS:
            return self.tape.call(_numpy_name(ufunc), ufunc, args, options)
        *left, right = map(self.tape.write, args)
        return self.tape.record(f"{''.join(left)} {_SIGNS[ufunc]} {right}", ufunc(*map(peek, args)))

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if any(issubclass(kind, Node) for kind in types):
            return NotImplemented
        if function in (np.shape, np.ndim, np.size, np.result_type):
            return function(*map(peek, args), **options)
        if function is not scatter:
            return self.tape.call(_numpy_name(function), function, args, options)
        patches = "".join(
            f", (np.s_[{self.tape.write_index(index)}], {self.tape.write(piece)})"
            for index, piece in zip(options["indices"], args)
        )
        example = scatter(*map(peek, args), **map_nested(peek, options))
        return self.tape.record(f"scatter({options['shape']}{patches})", example)

    def __getitem__(self, index: Any) -> "Symbol":
        written = self.tape.write_index(index)
        if written == "()":
            return self
        return self.tape.record(
            f"‹{self.number}›[{written}]", self.example[map_nested(peek, index)]
        )

    @property
    def T(self) -> "Symbol":
        return self.tape.record(f"‹{self.number}›.T", self.example.T)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name in _METHODS:
            method = getattr(self.example, name)
            return lambda *args, **options: self.tape.call(
                f"‹{self.number}›.{name}", method, args, options
            )
        if hasattr(np.ndarray, name) and not name.startswith("_"):
            _refuse(f".{name}")
        raise AttributeError(name)

    def require(self, demand: str) -> None:
        self.tape.checks.append((f"‹{self.number}›.all()", demand))

    def __len__(self) -> int:
        return len(self.example)

    def __bool__(self) -> NoReturn:
        _refuse("a branch on a tensor's value")

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        _refuse("the use of a tensor's value as a plain number or array")

    __float__ = __int__ = __index__ = __array__

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        _refuse("an assignment to elements")
