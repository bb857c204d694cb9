"""`gradient_source`: the backward pass, written out as a NumPy program."""

import ast
import builtins
import inspect
import keyword
import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np

from ..engine.arrays import Array, as_array
from ..engine.backward import Step, ancestry, backpropagate
from ..engine.mode import using
from ..engine.node import value_of
from ..engine.tensor import Tensor
from ..engine.transforms import Argnums, Trace, positions_in
from .symbol import Symbol, Tape

_REFERENCE = re.compile(r"‹(\d+)›")
_LONGEST_INLINE = 50
_RESERVED = {"np", "checked", "scatter", "value_and_grad", *dir(builtins), *keyword.kwlist}

_CHECKED = """def checked(array, shape, dtype):
    if np.shape(array) != shape:
        raise ValueError(f"this program is for shape {shape}, not {np.shape(array)}")
    return np.asarray(array).astype(dtype, casting="same_kind")"""

_SCATTER = """def scatter(shape, *patches):
    total = np.zeros(shape, patches[0][1].dtype)
    for index, piece in patches:
        np.add.at(total, index, piece)
    return total"""


def gradient_source(f: Callable[..., Any], *arrays: Any, argnums: Argnums | None = None) -> str:
    """A NumPy module whose `value_and_grad(*arrays)` returns f's value and a tuple of gradients.

    They are by each array of floats, or by those at `argnums`. The program is right for any other
    values of the same shapes. Whatever else `f` uses is written into it as a constant.

    >>> print(tg.gradient_source(lambda x: np.sum(np.sin(x)), [1.0, 2.0]))
    import numpy as np
    ...
        # Backward
        d_value = np.float64(1)
        d_sin = np.broadcast_to(d_value, (2,))
        d_x = d_sin * np.cos(x)
        return value, (np.array(d_x),)
    """
    tape = Tape()
    inputs = [tape.record(f"input {i}", as_array(value_of(a))) for i, a in enumerate(arrays)]
    floats = [i for i, symbol in enumerate(inputs) if symbol.dtype.kind == "f"]
    positions = floats if argnums is None else positions_in(arrays, argnums)
    if not positions or not set(positions) <= set(floats):
        raise ValueError("gradients are by arrays of floats. Write 1.0 in place of 1.")

    trace = Trace(f, positions, inputs)
    if trace.output.size != 1:
        raise ValueError(
            f"f must return one number, not shape {trace.output.shape}. Sum the result."
        )
    value = _as_symbol(tape, trace.output._value)
    backward_start = len(tape.symbols)
    names = _Names()
    for symbol, name in zip(inputs, _argument_names(f, len(inputs))):
        names.give(symbol, name)
    names.give(value, "value")
    for node in ancestry(trace.output):
        if isinstance(node._out, Symbol) and node.op:
            names.give(node._out, node.name or node.op.name)
        for given, arg in zip(node._inputs, node._args):
            if isinstance(arg, Symbol) and isinstance(given, Tensor) and given.name:
                names.give(arg, given.name)
    gradients = _backward(tape, trace, names)

    results = "".join(f"np.array({tape.write(g)}), " for g in gradients)
    ending = f"{tape.write(value)}, ({results})"
    return _module(tape, inputs, backward_start, ending, names)


class _Names:
    """Variable names: valid, distinct, and as near as can be to what was asked for."""

    def __init__(self) -> None:
        self.of: dict[int, str] = {}
        self.taken, self.tried = set(_RESERVED), Counter[str]()

    def give(self, symbol: Symbol, wish: str) -> str:
        if symbol.number not in self.of:
            stem = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", str(wish))).strip("_")
            stem = next(name for name in (stem, f"t_{stem}", "t") if name.isidentifier())
            for attempt in count(self.tried[stem]):
                name = f"{stem}_{attempt}" if attempt else stem
                if name not in self.taken:
                    break
            self.tried[stem], self.of[symbol.number] = attempt, name
            self.taken.add(name)
        return self.of[symbol.number]


def _argument_names(f: Callable[..., Any], n: int) -> list[str]:
    names = []
    with suppress(ValueError, TypeError):  # some built-in functions have no signature
        parameters = inspect.signature(f).parameters.values()
        names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return names + ["x"] * (n - len(names))


def _as_symbol(tape: Tape, value: Array) -> Any:
    return tape.constant(np.array(value)) if isinstance(value, np.ndarray | np.generic) else value


def _backward(tape: Tape, trace: Trace, names: _Names) -> list[Symbol]:
    """Run the ordinary backward pass on symbols, and name each gradient after its value."""

    def recall(node: Tensor) -> tuple[Array, list[Array]]:
        return _as_symbol(tape, node._out), [_as_symbol(tape, arg) for arg in node._args]

    def name_gradient(step: Step) -> None:
        if isinstance(step.node._out, Symbol):
            names.give(step.incoming, f"d_{names.give(step.node._out, 't')}")

    output, variables = trace.output, trace.variables
    one = np.ones(output.shape, output.dtype)
    seed = tape.record(
        f"np.ones({one.shape}, np.{one.dtype})" if one.ndim else f"np.{one.dtype}(1)", one
    )
    with using(after_rule=name_gradient):
        found = backpropagate(output, seed, min(v._born for v in variables), recall)
    gradients = [found[v] if v in found else np.zeros_like(v._value) for v in variables]
    for variable, gradient in zip(variables, gradients):
        names.give(gradient, f"d_{names.of[variable._value.number]}")
    return gradients


def _module(
    tape: Tape, inputs: Sequence[Symbol], backward_start: int, ending: str, names: _Names
) -> str:
    """Lay the calls out as source. Dead ones are dropped, and short ones used once are inlined."""
    symbols = list(tape.symbols.values())
    needed = "".join([ending, *(condition for condition, _ in tape.checks)])
    uses = Counter(map(int, _REFERENCE.findall(needed)))
    for symbol in reversed(symbols):
        if uses[symbol.number]:
            uses.update(map(int, _REFERENCE.findall(symbol.expression)))

    written = {symbol.number: names.of[symbol.number] for symbol in inputs}

    def fill(expression: str) -> str:
        text = _REFERENCE.sub(lambda match: f"({written[int(match[1])]})", expression)
        return ast.unparse(ast.parse(text.strip()))  # which keeps only the parentheses that matter

    tables, forward, backward = [], ["# Forward"], ["# Backward"]
    for symbol in symbols[len(inputs) :]:
        if not uses[symbol.number]:
            continue
        if symbol.is_table:
            name = written[symbol.number] = names.give(symbol, "CONSTANT")
            line = f"{name} = {symbol.expression}"
            tables.append(
                textwrap.fill(line, 100, subsequent_indent="    ", break_on_hyphens=False)
            )
            continue
        text = written[symbol.number] = fill(symbol.expression)
        if symbol.number in names.of or uses[symbol.number] > 1 or len(text) > _LONGEST_INLINE:
            name = written[symbol.number] = names.give(symbol, "t")
            (forward if symbol.number < backward_start else backward).append(f"{name} = {text}")

    forward += [f"assert {fill(condition)}, {demand!r}" for condition, demand in tape.checks]
    arguments = [written[symbol.number] for symbol in inputs]
    checks = [f"{a} = checked({a}, {s.shape}, np.{s.dtype})" for a, s in zip(arguments, inputs)]
    body = [*checks, "", *forward, "", *backward, f"return {fill(ending)[1:-1]}"]
    function = f"def value_and_grad({', '.join(arguments)}):\n" + textwrap.indent(
        "\n".join(body), "    "
    )
    helpers = [_CHECKED, _SCATTER] if re.search(r"\bscatter\(", function) else [_CHECKED]
    return "\n\n\n".join(["\n\n".join(["import numpy as np", *tables]), *helpers, function])
