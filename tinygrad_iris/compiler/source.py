"""`gradient_source`: the backward pass, written out as a NumPy program."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..engine.gradients.graph import Step
from ..engine.node import Node
from ..engine.numpy_api.arrays import as_array
from ..engine.numpy_api.dispatch import full_name, value_of
from ..engine.op import Array
from ..engine.ops.activations import dropout_op
from ..engine.support.calls import map_nested, parameters_of
from ..engine.support.mode import using
from ..engine.support.text import Text
from ..engine.tensor import Tensor
from ..engine.transforms.arguments import Argnums, check_scalar, positions_in
from ..engine.transforms.derivatives import Recording, gradients_of
from ..engine.transforms.pytrees import arrays_in, branches_of, unflatten
from ..engine.writes.dry_run import dry_run
from .printing import Printer, is_helper, is_table, tidy
from .tracer import Call, Tape, Tracer, refuse

_SETS = np.intersect1d, np.union1d, np.setdiff1d, np.setxor1d  # few values show their shape to vary


def gradient_source(f: Callable[..., Any], *arrays: Any, argnums: Argnums | None = None) -> str:
    """A NumPy module whose `value_and_grad(*arrays)` returns f's value and a tuple of gradients.

    They are with respect to each argument of floats, or those at `argnums`. The program is right
    for any other values of the same shapes. Whatever else `f` uses becomes a constant in it.

    >>> tg.gradient_source(lambda x: np.sum(np.sin(x)), [1.0, 2.0])
    import numpy as np
    ...
        # Backward
        d_value = np.ones((), np.float64)
        d_sin = np.broadcast_to(d_value, (2,))
        d_x = d_sin * np.cos(x)
        return value, (np.array(d_x),)
    """
    with Tape() as tape, dry_run(_refuse_dropout):
        tracers = [tape.input(as_array(value_of(a))) for a in arrays_in(arrays).values()]
        inputs = {path: tracer.call for path, tracer in zip(arrays_in(arrays), tracers)}
        whole = {path[0] for path, call in inputs.items() if call.dtype.kind != "f"}
        floats = [position for position in range(len(arrays)) if position not in whole]
        positions = floats if argnums is None else positions_in(arrays, argnums)
        if not positions or whole & {*positions}:
            raise ValueError(
                "only arrays of floats have gradients. Write 1.0 in place of 1, and pass indices "
                "as arguments of their own."
            )

        recording = Recording(f, positions, unflatten(arrays, iter(tracers)), {})
        check_scalar(recording.returned)
        value = _as_tracer(tape, recording.outputs[0].value).call
        forward = {*tape.calls.values()}
        name_hints, gradients = _backward(tape, recording)
    for call in tape.calls.values():
        _refuse_if_shape_varies(call)

    printer = Printer(tape)
    arguments = [printer.fresh(name) for name in _argument_names(f, len(arrays))]
    checks = [line for pair in zip(arrays, arguments) for line in _structure_checks(printer, *pair)]
    checks += [_checking(printer, c, arguments[at], keys) for (at, *keys), c in inputs.items()]
    printer.name(value, "value")
    for call, hint in name_hints:
        printer.name(call, hint if isinstance(hint, str) else f"d_{printer.name(hint, 't')}")
    copies = [Call(np.array, (gradient,)) for gradient in gradients]
    lines = printer.lines([value, *gradients])
    printer.inlined |= {copy: printer.expression(copy) for copy in copies}
    results = tidy(printer.write((value, unflatten(recording.structure, iter(copies)))))

    tables = [lines.pop(call) for call in list(lines) if is_table(call)]
    body = [*checks, "", "# Forward", *(line for call, line in lines.items() if call in forward)]
    body += ["", "# Backward", *(line for call, line in lines.items() if call not in forward)]
    body += [f"return {results[1:-1]}"]
    function = f"def value_and_grad({', '.join(arguments)}):\n"
    function += textwrap.indent("\n".join(body), "    ")
    used = dict.fromkeys(call.function for call in tape.needed_for([value, *gradients]))
    helpers = map(_definition, [checked, *filter(is_helper, used)])
    return Text("\n\n\n".join(["\n\n".join(["import numpy as np", *tables]), *helpers, function]))


def _refuse_dropout(node: Node) -> None:
    if node.op is dropout_op:
        raise TypeError(
            "gradient_source can't follow dropout, because the program would repeat one random "
            "mask for ever. Call model.eval() first, or pass the mask as an array."
        )


def _as_tracer(tape: Tape, value: Array) -> Any:
    is_plain = isinstance(value, np.ndarray | np.generic)
    is_left_over = isinstance(value, Tracer) and value.tape is not tape
    return tape.constant(value) if is_plain or is_left_over else value


def _backward(tape: Tape, recording: Recording) -> tuple[list[tuple[Call, str | Call]], list[Call]]:
    """Run the ordinary backward pass on tracers, for the gradients and for hints on names.

    A value is named after its tensor or its op, and a gradient after the value that it is of.
    """
    name_hints: list[tuple[Any, Any]] = []
    for node in recording.nodes():
        name_hints += [(a, t.name) for t, a in zip(node.inputs, node.args) if isinstance(t, Tensor)]
    name_hints += [(node.out, node.op.name) for node in recording.nodes() if node.op]

    def on_tracers(node: Node) -> Node:
        args = [_as_tracer(tape, arg) for arg in node.args]
        return replace(recording.own(node), args=args, out=_as_tracer(tape, node.out))

    def name_gradient(step: Step) -> None:
        name_hints.append((step.upstream, getattr(step.node.out, "call", None)))

    output = recording.outputs[0]
    seed = tape.record(np.ones, (output.shape, output.dtype), {})
    with using(backward_hook=name_gradient):
        found = gradients_of(output, seed, recording.variables, on_tracers)
    gradients = [_as_tracer(tape, gradient) for gradient in found]
    name_hints += [(g, variable.value.call) for g, variable in zip(gradients, recording.variables)]
    named = [(s.call, hint) for s, hint in name_hints if hint and isinstance(s, Tracer)]
    return named, [gradient.call for gradient in gradients]


def _refuse_if_shape_varies(call: Call) -> None:
    """Try a call such as `x[mask]` or `np.unique(x)` on other values, to see if its shape holds."""
    if call.function is None or isinstance(call.function, np.ufunc) or is_helper(call.function):
        return
    if any(used.dtype is None for used in call.used()):  # it picks one array of several
        return
    shapes: set[Any] = {None} if call.function in _SETS else set()
    for fill in np.zeros, np.ones, np.arange:

        def other(arg: Any, fill: Any = fill) -> Any:
            if not isinstance(arg, Call) or arg.is_constant:
                return getattr(arg, "source", arg)
            return fill(np.prod(arg.shape, dtype=int)).reshape(arg.shape).astype(arg.dtype)

        with suppress(ValueError, IndexError), np.errstate(all="ignore"):
            result = call.function(*map_nested(other, call.args), **map_nested(other, call.options))
            shapes.add(tuple(map(np.shape, result)) if call.dtype is None else np.shape(result))
    if len(shapes | (set() if call.dtype is None else {call.shape})) > 1:
        refuse(f"{full_name(call.function)}, whose result's shape depends on values")


def _argument_names(f: Callable[..., Any], n: int) -> list[str]:
    names = []
    with suppress(ValueError, TypeError):  # some built-in functions have no signature
        parameters = parameters_of(f).values()
        names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return (names + ["x"] * n)[:n]


def _structure_checks(printer: Printer, tree: Any, place: str) -> Iterator[str]:
    """Lines that refuse a dict, list or tuple with more in it than was traced."""
    branches = branches_of(tree)
    if branches is not None:
        test = f"{place} is None" if tree is None else f"len({place}) == {len(tree)}"
        yield tidy(f"assert {test}, 'this program is for arguments of another structure'")
        for key, item in branches:
            yield from _structure_checks(printer, item, f"{place}[{printer.write(key)}]")


def _checking(printer: Printer, call: Call, argument: str, keys: Sequence[Any]) -> str:
    """The line that takes one array out of the program's arguments."""
    if not keys:
        printer.names[call] = argument
    name = printer.name(call, "_".join(map(str, [argument, *keys])))
    place = argument + "".join(f"[{printer.write(key)}]" for key in keys)
    return tidy(f"{name} = checked({place}, {call.shape}, np.{call.dtype})")


def _definition(function: Any) -> str:
    """A function's own source, less what would need this library."""
    tree: Any = ast.parse(inspect.getsource(function)).body[0]
    tree.decorator_list, tree.returns = [], None
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(tree)


def checked(array: Any, shape: Any, dtype: Any) -> Any:
    if np.shape(array) != shape:
        raise ValueError(f"this program is for shape {shape}, not {np.shape(array)}")
    array = np.asarray(array)
    if array.dtype.kind in "iu" and np.dtype(dtype).kind in "iu":
        return array  # in a narrower type, whole numbers could wrap round
    return array.astype(dtype, casting="same_kind")
