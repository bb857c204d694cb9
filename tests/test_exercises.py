"""Each exercise's check passes its solution, and fails the likely wrong answers."""

import doctest
import warnings
from contextlib import redirect_stdout
from io import StringIO

import pytest
from background import in_background
from support import ROOT, STUB
from test_docs import BLOCK, SOLUTION

# For each chapter: a piece of its solution, and a slip to put in its place.
SLIPS = {
    "0-engine": [
        ("g * (1 - out**2)", "1 - out**2"),
        ("g * (1 - out**2)", "g * (1 - x.data**2)"),
        ("np.add.at(gradient, rows, g)", "gradient[rows] += g"),
        ("np.expand_dims(g, axis)", "g"),
        ("/ x.data.shape[axis]", "/ len(x.data)"),
        ("g * n * x.data", "g * x.data"),
        ("mean(x, 0), Value(-1)", "Value(x.data.mean(0)), Value(-1)"),
        ("    stack, done = [value], {}", "    return topological_sort(value, {})"),
        (  # a value counts as seen once it is on the stack
            "if parent not in done]",
            "if parent not in done and parent not in stack[-9:]]",
        ),
        ("a.data.copy(), b.data.copy()", "a.data, b.data"),
        ("a.data.copy(), b.data.copy()", "a.data.copy(), b.data"),
    ],
    "1-chain-rule": [(" * 2 * x", ""), ("np.cos(x**2)", "np.cos(x)")],
    "2-order": [
        ("list(finished)[::-1]", "list(finished)"),
        ("node not in finished", "node not in list(finished)"),  # which compares values
        (  # each node before its inputs, as it is first reached
            "            for given in node.inputs:\n                visit(given)\n"
            "            finished[node] = True\n\n    visit(loss)\n    return list(finished)[::-1]",
            "            finished[node] = True\n            for given in node.inputs:\n"
            "                visit(given)\n\n    visit(loss)\n    return list(finished)",
        ),
    ],
    "3-arrays": [
        ("g.sum(axis=0)", "g.mean(axis=0)"),
        ("g.sum(axis=0)", "g.sum(axis=0, keepdims=True)"),
        ("2 * (x", "(x"),
    ],
    "4-softmax": [
        ("z.max()", each) for each in ("1000", "z[0]", "z[-1]", "z.mean()", "np.abs(z).max()")
    ],
    "5-training": [
        ("(np.sqrt(v) + 1e-8)", "np.sqrt(v + 1e-8)"),
        ("(np.sqrt(v) + 1e-8)", "np.sqrt(v)"),
        ("v *= 0.99", "v = 0.99 * v"),
        ("v *= 0.99", "pass"),
    ],
    "6-checking": [
        ("np.logaddexp(0, x)", "np.log(1 + np.exp(x))"),
        ("tg.sigmoid(x)", "np.exp(x) / (1 + np.exp(x))"),
        ("tg.sigmoid(x)", "1 / (1 + np.exp(-x))"),
        ("uniform(1, 2, out.shape)", "uniform(1, 1, out.shape)"),
        ("enumerate(inputs)", "enumerate(inputs[:1])"),
        ("1e-5 * np.abs(numerical).max()", "1e-5"),
        ("1e-5 * np.abs(numerical).max()", "1e-2 * np.abs(numerical).max()"),
        ("not error <= tolerance", "error > tolerance"),
        ("assert is_right(op", "is_right(op"),
    ],
    "7-depth": [("2 / n_in", each) for each in ("1 / n_in", "2 / n_out", "4 / (n_in + n_out)")],
    "8-images": [
        ("height // 2, 2, width // 2, 2, channels).mean(axis=(2, 4))", slip)
        for slip in (
            "2, height // 2, width // 2, 2, channels).mean(axis=(1, 4))",
            "height // 2, width // 2, 2, 2, channels).mean(axis=(3, 4))",
            "height // 2, 2, width // 2, 2, channels).max(axis=(2, 4))",
        )
    ],
    "9-sequences": [
        ("q.shape[1]", "len(q)"),
        ("-np.inf", "0"),
        ("is_past,", "is_past.T,"),
        ("i, f, g, o =", "f, i, g, o ="),
        (", (h, c)", ", (h.detach(), c.detach())"),
        ("* np.tanh(c)", "* c"),
        ("state or (zeros, zeros)", "zeros, zeros"),
        ("tg.sigmoid(f) * c", "tg.sigmoid(f) * (c.detach() if t else c)"),
    ],
    "10-compiling": [("x * x * x", "x * x * 2"), (" if exponent == 3 else None", "")],
}


def output_of(code, names):
    with redirect_stdout(StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


def passing_answers(chapter):
    """Those that the chapter's checks pass, out of its slips and its solution."""
    text = (ROOT / "docs" / "course" / f"{chapter}.md").read_text(encoding="utf-8")
    lesson, rest = text.split("## Exercise")
    checks, names = BLOCK.findall(SOLUTION.sub("", rest)), {}
    solution = "".join(code for _, code, _ in BLOCK.findall("".join(SOLUTION.findall(rest))))
    for _, code, _ in BLOCK.findall(lesson):
        output_of(code, names)
    after_the_lesson = dict(names)

    def passes(answer):
        names.update(after_the_lesson)
        with warnings.catch_warnings(action="ignore"):  # a student may overlook one
            try:
                exec(answer, names)
                for _, code, expected in (block for block in checks if STUB not in block[1]):
                    printed = output_of(code, names)
                    assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS)
            except Exception:
                return False
        return True

    assert all(right in solution for right, _ in SLIPS[chapter])
    passing = [wrong for right, wrong in SLIPS[chapter] if passes(solution.replace(right, wrong))]
    return passing + ["the solution"] * passes(solution)


@pytest.mark.parametrize(
    "chapter", [pytest.param(name, marks=in_background(passing_answers, name)) for name in SLIPS]
)
def test_the_check_fails_each_slip(chapter, result):
    assert result == ["the solution"], chapter
