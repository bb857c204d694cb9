"""Writing a tape's calls as lines of Python."""

import ast
import builtins
import keyword
import math
import operator
import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np

from ..engine.numpy_api.dispatch import full_name
from ..engine.support.tracing import check
from .tracer import Call, Tape, refuse

_SIGNS: dict[object, str] = {
    **{np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/", np.power: "**"},
    **{np.matmul: "@", np.bitwise_and: "&", np.bitwise_or: "|", np.negative: "-", np.invert: "~"},
    **{np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">="},
    **{np.equal: "==", np.not_equal: "!="},
}
_REDUCTIONS = np.sum, np.mean, np.prod, np.max, np.min
_METHODS = np.astype, np.reshape, np.ndarray.dot, np.ndarray.take
_LONGEST_INLINE, _LARGEST_INLINE_ARRAY = 50, 4
_WRAPPER = textwrap.TextWrapper(100, subsequent_indent="    ", break_on_hyphens=False)


def is_helper(function: Any) -> bool:
    """Whether this is a function of the library's that was traced as one call."""
    return function is not check and getattr(function, "__module__", "").startswith("tinygrad_iris")


class Printer:
    """It gives calls their names, and then writes the lines that some results need."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.names: dict[Call, str] = {}
        self.inlined: dict[Call, str] = {}
        helpers = {call.function.__name__ for call in tape.calls.values() if call.function}
        self.taken = {"np", "checked", "value_and_grad", *dir(builtins), *keyword.kwlist}
        self.taken |= {name for name in helpers if not hasattr(np, name)}
        self.tried = Counter[str]()

    def name(self, call: Call, hint: str) -> str:
        """A call's variable name: valid, distinct, and as near as can be to the first hint."""
        if call not in self.names:
            self.names[call] = self.fresh(hint)
        return self.names[call]

    def fresh(self, hint: str) -> str:
        stem = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", str(hint))).strip("_")
        stem = next(name for name in (stem, f"t_{stem}", "t") if name.isidentifier())
        for attempt in count(self.tried[stem]):
            name = f"{stem}_{attempt}" if attempt else stem
            if name not in self.taken:
                break
        self.tried[stem] = attempt
        self.taken.add(name)
        return name

    def lines(self, results: Iterable[Call]) -> dict[Call, str]:
        """A line for each call that is needed. A short one that is used once is inlined."""
        results = list(results)
        calls = self.tape.needed_for(results)
        uses = Counter([*results, *(used for call in calls for used in call.used())])
        lines = {}
        for call in calls:
            if is_table(call):
                line = f"{self.name(call, 'CONSTANT')} = {self.expression(call)}"
                lines[call] = _WRAPPER.fill(line)
            elif call.function is check:
                lines[call] = tidy(f"assert {self.write(call.args[0])}, {call.args[1]!a}")
            elif call.function or call.is_constant:
                text = tidy(self.expression(call))
                if call in self.names or uses[call] > 1 or len(text) > _LONGEST_INLINE:
                    lines[call] = f"{self.name(call, 't')} = {text}"
                else:
                    self.inlined[call] = text
        return lines

    def expression(self, call: Call) -> str:
        function, args, options = call.function, call.args, dict(call.options)
        if function is None:
            return _array(call.source)
        if function is operator.getitem:
            return f"{self.write(args[0])}[{self.index(args[1])}]"
        if function in _SIGNS and not options:
            *left, right = map(self.write, args)
            return f"{''.join(left)} {_SIGNS[function]} {right}"
        if function is np.transpose and args[1:] in ((), (None,), ((1, 0),)) and not options:
            return f"{self.write(args[0])}.T"
        if function is np.swapaxes and args[1:] == (-1, -2):
            return f"{self.write(args[0])}.{'T' if len(call.shape) == 2 else 'mT'}"
        if function in _REDUCTIONS:
            options = {k: v for k, v in options.items() if v is not None and v is not False}
        if function in _METHODS:
            name, args = f"{self.write(args[0])}.{function.__name__}", args[1:]
        elif is_helper(function):
            name = function.__name__
        elif not (name := full_name(function)).startswith("np."):
            refuse(f"{name}, which is not NumPy's")
        written = [*map(self.write, args), *(f"{k}={self.write(v)}" for k, v in options.items())]
        return f"{name}({', '.join(written)})"

    def write(self, value: Any) -> str:
        """An argument as Python source, in parentheses wherever they could matter."""
        if isinstance(value, Call):
            return self.names.get(value) or f"({self.inlined[value]})"
        if slice in map(type, value if isinstance(value, tuple) else [value]):
            return f"np.s_[{self.index(value)}]"
        if isinstance(value, tuple | list | range):
            items = "".join(f"{self.write(item)}, " for item in value)
            return f"[{items}]" if isinstance(value, list) else f"({items})"
        if isinstance(value, dict):
            return f"{{{', '.join(f'{self.write(k)}: {self.write(v)}' for k, v in value.items())}}}"
        if isinstance(value, float) and not math.isfinite(value):
            return f"({_spelled(value)})"
        if value is None or value is ... or isinstance(value, int | float | str):
            return "..." if value is ... else f"({value!a})"
        if isinstance(value, np.dtype | type):
            return f"np.{np.dtype(value)}"
        refuse(f"a {type(value).__name__} as an argument")

    def index(self, index: Any) -> str:
        def one(part: Any) -> str:
            if not isinstance(part, slice):
                return self.write(part)
            bounds = part.start, part.stop, part.step
            return ":".join("" if bound is None else str(int(bound)) for bound in bounds)

        if not isinstance(index, tuple):
            return one(index)
        return "".join(f"{one(part)}, " for part in index) or "()"


def is_table(call: Call) -> bool:
    """Whether this is a constant that is too long to stand inside a formula."""
    return call.is_constant and call.source.size > _LARGEST_INLINE_ARRAY


def tidy(code: str) -> str:
    """`code` with only the parentheses that matter."""
    return ast.unparse(ast.parse(code.strip()))


def _spelled(numbers: Any) -> str:
    return repr(numbers).replace("inf", "np.inf").replace("nan", "np.nan")


def _array(array: Any) -> str:
    dtype = "" if array.dtype in (np.float64, np.int64, np.bool) else f", np.{array.dtype}"
    if array.size == 0:
        return f"np.zeros({array.shape}, np.{array.dtype})"
    return f"np.array({_spelled(array.tolist())}{dtype})"
