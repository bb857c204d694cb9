"""What `help`, a notebook's `?` and an editor show."""

import inspect
import linecache
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from support import P
from test_docs import PUBLIC

import tinygrad_iris as tg
from tinygrad_iris.engine.numpy_api.dispatch import IMPLEMENTATIONS, PIECEWISE_CONSTANT

PACKAGE = Path(tg.__file__).parent
METHODS = {
    name: method
    for name, method in inspect.getmembers(tg.Tensor, inspect.isfunction)
    if not name.startswith("_") and method.__code__.co_name == "call"
}


def test_each_public_signature_is_short():
    classes = [each for each in PUBLIC.values() if inspect.isclass(each)]
    methods = [
        method for kind in classes for _, method in inspect.getmembers(kind, inspect.isfunction)
    ]
    for function in [*filter(inspect.isfunction, PUBLIC.values()), *methods]:
        if not function.__name__.startswith("_") or function.__name__ == "__init__":
            signature = str(inspect.signature(function))
            assert len(signature) < 450 and "numpy._typing" not in signature, function


@pytest.mark.parametrize("name", METHODS)
def test_a_methods_help_gives_its_arguments_and_the_file_of_its_rule(name):
    doc, function = METHODS[name].__doc__, getattr(np, name, name)
    arguments = inspect.signature(eval(f"lambda {re.match(rf'`x.{name}.(.*?).`', doc)[1]}: 0"))
    if function in PIECEWISE_CONSTANT:
        assert "plain array" in doc
        getattr(P([1.0]), name)(**{key: p.default for key, p in arguments.parameters.items()})
        return
    implementation = IMPLEMENTATIONS[function]
    inspect.signature(implementation).bind(0, **dict.fromkeys(arguments.parameters))
    file = PACKAGE / re.search(r"engine/ops/\w+\.py", doc)[0]
    assert re.search(rf"np\.{name}\b|def {name}\(", file.read_text(encoding="utf-8"))


def test_an_op_shows_where_its_rule_is_written():
    file, line = re.fullmatch(r"Op\('tanh', rule at (.*):(\d+)\)", repr(P(1.0).tanh().op)).groups()
    assert "g * (1 - out * out)" in linecache.getline(file, int(line))
    assert repr(tg.Op("mine", np.sin, None)) == "Op('mine')"


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are lazy from 3.14 on")
def test_an_annotation_that_only_a_type_checker_knows_is_no_obstacle(tmp_path):
    def double(x: Unknown) -> Unknown:  # noqa: F821
        return x * 2

    class Mine(tg.nn.Module):
        def __init__(self, n: Unknown):  # noqa: F821
            self.n, self.f = n, double

    assert "def value_and_grad(x)" in tg.gradient_source(double, 1.0)
    tg.save(tmp_path / "m.npz", Mine(3))
    tg.load(tmp_path / "m.npz", fresh := Mine(0))
    assert "n=3" in repr(fresh)
