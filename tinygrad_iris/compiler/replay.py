"""Turning a tape into a program: a list of NumPy calls on arrays that are made only once.

Each result gets a buffer, which another takes over when nobody will read it again. So a view, such
as `.T`, is taken once too, and running the program allocates next to nothing.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..engine.numpy_api.arrays import Shape
from ..engine.op import Array
from ..engine.support.calls import map_nested
from .tracer import Call, Tape, Tracer

Program = list[Callable[[], object]]

_CACHE_LINE, _LARGE = 64, 4096  # in bytes, and in elements
_VIEWS = {np.reshape, np.transpose, np.swapaxes, np.expand_dims, np.broadcast_to, operator.getitem}
_REDUCTIONS: dict[Any, Any] = {np.sum: np.add, np.max: np.maximum, np.min: np.minimum}


def zeros(shape: Shape, dtype: DTypeLike) -> Array:
    """An array that starts on a cache line, where the processor's widest loads are quickest."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


class Buffers:
    """Memory for results. Programs that run one after another can share it."""

    def __init__(self) -> None:
        self.spare: dict[int, list[Array]] = defaultdict(list)  # by size, a power of two
        self.in_use: dict[int, list[Array]] = defaultdict(list)  # by the turn that last reads them

    def take(self, call: Call, until: int) -> Array:
        size = math.prod(call.shape) * call.dtype.itemsize
        rounded = 1 << max(size - 1, 0).bit_length()
        # The one that was freed last is the likeliest to be in the cache still.
        memory = self.spare[rounded].pop() if self.spare[rounded] else zeros((rounded,), np.uint8)
        self.in_use[until].append(memory)
        # Its axes lie in memory as NumPy chose to lay them for this result.
        laid_out = memory[:size].view(call.dtype).reshape([call.shape[i] for i in call.layout])
        return laid_out.transpose(np.argsort(call.layout))

    def free(self, turn: int) -> None:
        for memory in self.in_use.pop(turn, ()):
            self.spare[len(memory)].append(memory)


def run(program: Program) -> None:
    for call in program:
        call()


def program_for(
    tape: Tape,
    results: Sequence[tuple[Tracer, Array]],
    buffers: Buffers,
    when_settings_change: Program | None = None,
) -> Program:
    """A program that reads the tape's inputs, and leaves each result in the array beside it.

    That array may be one of the inputs, as the parameters are for an update. The calls that depend
    on the tape's settings alone needn't run each time, and are added to `when_settings_change`.
    """
    calls = tape.needed_for(tracer.call for tracer, _ in results)
    last_read = {used: turn for turn, call in enumerate(calls) for used in call.used()}
    last_read |= {tracer.call: len(calls) for tracer, _ in results}
    for call in reversed(calls):  # what may be a view keeps its original alive
        if call.function in _VIEWS:
            last_read[call.args[0]] = max(last_read[call.args[0]], last_read[call])
    wanted_in = {tracer.call: array for tracer, array in results}
    needed_until = {id(call.source): last_read.get(call, 0) for call in calls if not call.function}

    program: Program = []
    values: dict[Call, Any] = {}
    invariant = set(tape.settings)
    for turn, call in enumerate(calls):
        args, options = map_nested(
            lambda arg: values[arg] if isinstance(arg, Call) else arg, (call.args, call.options)
        )
        if call.function and invariant and invariant.issuperset(call.used()):
            invariant.add(call)
        if call.function is None:
            values[call] = call.source
        elif call.dtype is None:
            values[call] = _formula(call.function, *args)
        elif call in invariant and when_settings_change is not None:
            values[call] = np.zeros(call.shape, call.dtype)
            when_settings_change.append(_writing_to(values[call], call.function, args, options))
        elif (view := _view(call, args, options)) is not None:
            values[call] = view
        else:
            if _may_overwrite_operands(call):
                buffers.free(turn)  # those that it is the last to read
            out = wanted_in.get(call)
            if out is None or out.dtype != call.dtype or needed_until.get(id(out), 0) > turn:
                out = buffers.take(call, until=last_read.get(call, turn))
            values[call] = out
            program.append(_writing_to(out, call.function, args, options))
        buffers.free(turn)
    buffers.free(len(calls))
    strays = [(array, values[tracer.call]) for tracer, array in results]
    return program + [partial(np.copyto, *pair) for pair in strays if pair[0] is not pair[1]]


def _may_overwrite_operands(call: Call) -> bool:
    """Working in place keeps a large array in the cache, if its elements line up one to one."""
    if not isinstance(call.function, np.ufunc) or math.prod(call.shape) < _LARGE:
        return False
    return all(
        used.function not in _VIEWS
        and (used.shape, used.dtype, used.layout) == (call.shape, call.dtype, call.layout)
        for used in call.used()
        if used.shape
    )


def _formula(function: Any, a: Any, b: Any) -> Callable[[], float]:
    """Arithmetic on settings and the step count is left to Python, as a function to call."""
    if not callable(b):
        return lambda: function(a(), b)
    return (lambda: function(a(), b())) if callable(a) else (lambda: function(a, b()))


def _view(call: Call, args: Sequence[Any], options: Any) -> Array:
    if call.function not in _VIEWS or len(call.used()) > 1:
        return None
    view = call.function(*args, **options)
    return view if np.may_share_memory(view, args[0]) else None


def _writing_to(out: Array, function: Any, args: Sequence[Any], options: Any) -> Any:
    """The call, with no arguments left to give, in the form that writes straight into `out`."""
    if function in (np.maximum, np.minimum):
        a, b = args
        return lambda: function(a, b, out=out)  # these two take `out` only by name
    if isinstance(function, np.ufunc) or function is np.ndarray.dot:
        return partial(function, *args, out, **options)
    if function is np.ndarray.take:
        return partial(function, *args, out, "clip")  # to check the indices, it would copy `out`
    if function in _REDUCTIONS:
        return partial(_REDUCTIONS[function].reduce, *args, **{"axis": None, "out": out} | options)
    if function in (np.astype, np.ascontiguousarray):
        return partial(out.__setitem__, ..., args[0])
    if function is np.argmax:
        return partial(np.ndarray.argmax, *args, out=out, **options)
    if function is np.array:  # a Python number, which has to be worked out anew
        return lambda: out.fill(args[0]())
    return lambda: out.__setitem__(..., function(*args, **options))
