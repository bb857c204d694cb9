"""Short words for tensors, values and rules, shared by `explain` and `plot.graph`."""

import ast
import inspect
import linecache
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine.backward import backpropagate
from ..engine.gradients.accumulation import start_of_pass
from ..engine.gradients.graph import Step, topological_sort
from ..engine.node import Node
from ..engine.op import Array
from ..engine.tensor import Tensor

_MOST_VALUES_SHOWN = 4


def watched_pass(
    loss: Tensor, seed: ArrayLike | None, hook: Callable[[Step], None] | None = None
) -> Iterator[tuple[Node, Array]]:
    """The real backward pass from `loss`, which changes no `.grad`."""
    if not isinstance(loss, Tensor):
        raise TypeError(f"pass the loss as a Tensor, and not as a {type(loss).__name__}")
    return backpropagate(*start_of_pass(loss, seed), hook)


def node_names(loss: Any) -> dict[Node, str]:
    """Each node's tensor's own name, or else t1, t2, ... in the order that they were made."""
    nodes = topological_sort(loss.node)
    tensors = {parent: n.inputs[at] for n in nodes for at, parent in n.parents.items()}
    given = {node: tensor.name for node, tensor in (tensors | {loss.node: loss}).items()}
    taken = set(given.values())
    spare = (f"t{i}" for i in range(1, 2 * len(nodes) + 1) if f"t{i}" not in taken)
    return {node: next(spare) if given[node] is None else str(given[node]) for node in nodes}


def brief(values: Array) -> str:
    """The values if there are few, and otherwise their norm."""
    values = np.asarray(values, np.float64)
    if values.size > _MOST_VALUES_SHOWN:
        scale = np.abs(values).max()  # so that squaring a huge or tiny gradient loses nothing
        norm = scale * np.linalg.norm(values / scale) if 0 < scale < np.inf else scale
        return f"norm {norm:.4g}"
    if values.ndim == 0:
        return f"{values + 0:.4g}"
    return f"[{', '.join(map(brief, values))}]"


def describe_rule(op: Any, position: int) -> tuple[str, str]:
    """What the rule for an input calls that input, and the rule as a short formula."""
    rule = op.rules[position if len(op.rules) > 1 else 0]
    code = getattr(rule and inspect.unwrap(rule), "__code__", None)
    if code is None:
        return f"input {position}", "(no source)"
    inputs = code.co_varnames[2 : code.co_argcount]
    name = inputs[position] if position < len(inputs) else f"input {position}"
    return name, _formula(code, code.co_filename)


@lru_cache(maxsize=512)
def _formula(code: CodeType, filename: str) -> str:
    """A rule's docstring, or else its one expression, read from its source."""
    try:
        tree = _parse("".join(linecache.getlines(filename)))
    except SyntaxError:
        return "(no source)"
    starts = {(line, column) for line, _, column, _ in code.co_positions()}
    for node in ast.walk(tree):
        if not isinstance(node, ast.Lambda | ast.FunctionDef) or node.lineno != code.co_firstlineno:
            continue
        if isinstance(node, ast.FunctionDef):
            if docstring := ast.get_docstring(node):
                return docstring.splitlines()[0]
            last = node.body[-1]
            is_one_line = isinstance(last, ast.Return) and len(node.body) == 1
            return _plain(last).removeprefix("return ") if is_one_line else f"{node.name}(...)"
        if (node.body.lineno, node.body.col_offset) in starts:  # a line may hold several lambdas
            return _plain(node.body)
    return "(no source)"


_parse = lru_cache(maxsize=8)(ast.parse)


def _plain(node: ast.AST) -> str:
    return re.sub(r"\bnp\.|\b_(?=[a-z])", "", ast.unparse(node))
