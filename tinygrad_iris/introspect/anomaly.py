"""`detect_anomaly`: stop at the op where a NaN or an overflow begins."""

import linecache
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..engine.gradients.graph import Step
from ..engine.gradients.sparse import SparseGradient
from ..engine.node import Node
from ..engine.numpy_api.dispatch import value_of
from ..engine.op import Array
from ..engine.support.mode import using
from ..engine.support.tracing import concrete

_lines: WeakKeyDictionary[Node, str] = WeakKeyDictionary()  # the user's line that made each node
_LIBRARIES = (os.path.dirname(os.path.dirname(__file__)) + os.sep, np.__path__[0] + os.sep)


class AnomalyError(FloatingPointError):
    """A value or a gradient turned NaN or infinite. The message says where."""


@contextmanager
def detect_anomaly() -> Iterator[None]:
    """In this block, raise AnomalyError at the first op whose value or gradient goes wrong.

    An infinity that was put in on purpose, such as a mask of `-np.inf`, may pass through.

    >>> with tg.detect_anomaly():
    ...     np.log(tg.Tensor([1.0, -2.0]))
    Traceback (most recent call last):
    tinygrad_iris.introspect.anomaly.AnomalyError: log gave nan at element (1,), from -2...
    """
    with using(forward_hook=_check_value, backward_hook=_check_gradient), np.errstate(all="ignore"):
        yield


def _check_value(node: Any) -> None:
    _lines[node] = _users_line()
    out = concrete(node.out)
    if np.isfinite(out).all():
        return
    args = [concrete(arg) for arg in node.args]
    bad = np.isnan(out)
    if not bad.any():
        bad = np.isinf(out)
        if not all(np.isfinite(arg).all() for arg in args):
            if not _overflows(node, args):
                return
            for arg in args:  # point at the new infinity, and not at the mask
                if np.shape(arg) == out.shape and (bad & np.isfinite(arg)).any():
                    bad &= np.isfinite(arg)
    inherited = " An input held NaN already." if any(np.isnan(a).any() for a in args) else ""
    raise AnomalyError(
        f"{node.op.name} gave {_culprit(out, bad, args)}.{inherited}\n{_lines[node]}"
    )


def _overflows(node: Any, args: Sequence[Array]) -> bool:
    """Whether the op made an infinity of its own, besides those that it was given."""
    try:
        with np.errstate(over="raise", divide="raise"):
            node.op.compute(args, node.options)
    except FloatingPointError:
        return True
    return False


def _check_gradient(step: Step) -> None:
    for gradient, how in (step.contribution, "its rule"), (step.total, "adding up its paths"):
        if isinstance(gradient, SparseGradient):  # its pieces have been checked already
            continue
        values = concrete(value_of(gradient))
        if not np.isfinite(values).all():
            node: Any = step.node
            culprit = _culprit(values, ~np.isfinite(values), [concrete(arg) for arg in node.args])
            line = _lines.get(node, "To see its line, run the forward pass in the block too.")
            raise AnomalyError(
                f"in the gradient of {node.op.name} with respect to input {step.position}, {how} "
                f"gave {culprit}.\n{line}"
            )


def _culprit(values: Array, bad: Array, args: Sequence[Array]) -> str:
    """The first bad element, and the inputs there if their shapes line up with it."""
    index = tuple(np.argwhere(bad)[0].tolist()) if values.ndim else ()
    try:
        inputs = [f"{np.broadcast_to(arg, values.shape)[index]:g}" for arg in args]
    except ValueError:
        inputs = [f"shape {np.shape(arg)} reaching {np.abs(arg).max(initial=0):g}" for arg in args]
    return f"{values[index]}{f' at element {index}' if index else ''}, from {' and '.join(inputs)}"


def _users_line() -> str:
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    file, line = frame.f_code.co_filename, frame.f_lineno
    return f'  File "{file}", line {line}\n    {linecache.getline(file, line).strip()}'.rstrip()
