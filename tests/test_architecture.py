"""The layout: each part imports only from the parts below it, and importing changes nothing."""

import ast
import os
import platform
import re
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest
from support import ROOT

import tinygrad_iris as tg

PACKAGE = Path(tg.__file__).parent
UNTUNED = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
FRAMEWORK = {"engine": set(), "nn": {"engine"}, "optim": {"engine"}}
TOOLBOX = {
    "data": set(),
    "introspect": {"engine"},
    "compiler": {"engine"},
    "saving": {*FRAMEWORK, "data"},
    "training": {*FRAMEWORK, "data", "introspect", "compiler"},
    "plot": {"data", "engine", "nn", "introspect", "training"},
}
MAY_IMPORT = FRAMEWORK | TOOLBOX
FIRST_READING = [
    *(f"engine/{name}.py" for name in ("op", "ops/arithmetic", "node", "backward", "tensor")),
    "engine/ops/activations.py",
    *(f"nn/{name}.py" for name in ("module", "layers", "losses")),
    *(f"optim/{name}.py" for name in ("optimizer", "sgd", "adam")),
]


def imported_by(source, package, modules):
    """The modules that some source needs when it runs. `from a import b` may name a module b."""
    unvisited = [ast.parse(source)]
    for node in unvisited:
        is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        unvisited += node.orelse if is_for_types else ast.iter_child_nodes(node)
        if isinstance(node, ast.Import):
            yield from modules & {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield from modules & {f"{base}.{alias.name}"} or modules & {base}


def import_graph(extra_source=""):
    """For each module or package of ours, those that it imports. summary.py gets the extra line."""
    files = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "tinygrad_iris").rglob("*.py")
    }
    graph = {}
    for module, path in files.items():
        source = path.read_text(encoding="utf-8") + extra_source * (path.name == "summary.py")
        package = ".".join(path.parent.relative_to(ROOT).parts)
        graph[module] = {*imported_by(source, package, files.keys())}
    return graph


def test_imports_go_downwards_and_make_no_cycle():
    imports = import_graph()
    assert len(list(TopologicalSorter(imports).static_order())) > 40
    del imports["tinygrad_iris"]
    for module, used in imports.items():
        part = module.split(".")[1]
        assert {name.split(".")[1] for name in used} <= MAY_IMPORT[part] | {part}, module


@pytest.mark.parametrize(
    "line", ["from ... import nn", "from .. import layers", "import tinygrad_iris.nn.module"]
)
def test_each_form_of_import_would_show_a_cycle(line):
    with pytest.raises(CycleError):
        TopologicalSorter(import_graph(line)).prepare()


def test_what_runs_is_what_the_source_shows():
    assert type(tg.Tensor) is type
    assert all(hasattr(tg.Tensor, name) for name in vars(tg.Tensor))
    for function in (
        tg.Tensor.backward,
        tg.Tensor.__init__,
        tg.optim.Adam.__init__,
        tg.cross_entropy,
    ):
        assert not hasattr(function, "__wrapped__")


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it asks glibc what it holds")
def test_importing_leaves_the_allocator_alone():
    code = (
        "import numpy as np, tinygrad_iris\n"
        "pages = lambda: int(open('/proc/self/statm').read().split()[1])\n"
        "before, arrays = pages(), [np.ones(10**6) for _ in range(25)]\n"
        "peak = pages(); del arrays; print((pages() - before) / (peak - before))"
    )
    assert float(subprocess.check_output([sys.executable, "-c", code], env=UNTUNED)) < 0.5


def test_every_folder_has_its_floor():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(MAY_IMPORT)


def n_lines(paths):
    return sum(len(path.read_text(encoding="utf-8").splitlines()) for path in paths)


def test_the_readme_gives_the_real_sizes():
    section = (ROOT / "README.md").read_text(encoding="utf-8").split("## Reading the source")[1]
    stated = [int(number.replace(",", "")) for number in re.findall(r"\d+,\d00", section)]
    first_reading = [*(PACKAGE / name for name in FIRST_READING), ROOT / "examples/train_loop.py"]
    framework = [path for folder in FRAMEWORK for path in (PACKAGE / folder).rglob("*.py")]
    real = [n_lines(paths) for paths in (first_reading, framework, PACKAGE.rglob("*.py"))]
    assert stated == pytest.approx(real, rel=0.05)


def private_names(folder):
    """The names with a leading underscore that a part of the package defines, and those it uses."""
    defined, used = set(), set()
    for path in (ROOT / "tinygrad_iris" / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                defined.add(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                defined.add(node.id)
            elif isinstance(node, ast.alias):
                used.add(node.name)
            elif isinstance(node, ast.Constant) and str(node.value).isidentifier():
                used.add(str(node.value))  # as for getattr
            elif isinstance(node, ast.Attribute):
                is_own = getattr(node.value, "id", None) == "self"
                (defined if is_own else used).add(node.attr)
    return [{name for name in names if re.match("_[a-zA-Z]", name)} for names in (defined, used)]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_no_part_uses_a_private_name_of_one_below_it(folder):
    own, used = private_names(folder)
    of_tensors = {name for name in tg.Tensor.__slots__ if re.match("_[a-z]", name)}
    assert "_value" in of_tensors
    if "engine" in MAY_IMPORT[folder]:
        assert used & of_tensors == set()
    for below in MAY_IMPORT[folder]:
        assert (used - own) & private_names(below)[0] == set(), below


def test_matplotlib_is_loaded_only_for_a_plot():
    code = (
        "import sys, tinygrad_iris as tg; print('matplotlib' in sys.modules); "
        "tg.plot; print('matplotlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"False", b"True"]
