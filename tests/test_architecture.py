"""Each part of the package imports only from the parts below it."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from support import ROOT

MAY_IMPORT = {
    "data": set(),
    "engine": set(),
    "nn": {"engine"},
    "optim": {"engine"},
    "introspect": {"engine"},
    "training": {"data", "engine", "nn", "optim", "introspect"},
    "plot": {"data", "engine", "nn", "introspect", "training"},
}


def relative_imports():
    """For each module, such as nn.layers, the modules of ours that it imports."""
    imports = {}
    for path in (ROOT / "tinygrad_iris").glob("*/**/[a-z]*.py"):
        package = ".".join(path.parent.relative_to(ROOT).parts)
        imports[f"{package}.{path.stem}"] = {
            resolve_name("." * node.level + node.module, package)
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            if isinstance(node, ast.ImportFrom) and node.level
        }
    return imports


def test_imports_go_downwards_and_make_no_cycle():
    imports = relative_imports()
    assert len(list(TopologicalSorter(imports).static_order())) > 40
    for module, used in imports.items():
        part = module.split(".")[1]
        assert {name.split(".")[1] for name in used} <= MAY_IMPORT[part] | {part}, module


def test_matplotlib_is_loaded_only_for_a_plot():
    code = (
        "import sys, tinygrad_iris as tg; print('matplotlib' in sys.modules); "
        "tg.plot; print('matplotlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"False", b"True"]
