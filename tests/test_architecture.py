"""The layout: each part imports only from the parts below it, and the lessons stay short."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest
from support import ROOT

import tinygrad_iris as tg

PACKAGE = Path(tg.__file__).parent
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
    "training/fit.py",
]


def relative_imports():
    """For each module, such as nn.layers, the modules of ours that it imports."""
    imports = {}
    for path in (ROOT / "tinygrad_iris").glob("*/**/[a-z]*.py"):
        package = ".".join(path.parent.relative_to(ROOT).parts)
        imports[f"{package}.{path.stem}"] = {
            resolve_name("." * node.level + node.module, package)
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            if isinstance(node, ast.ImportFrom) and node.level and node.module
        }
    return imports


def test_imports_go_downwards_and_make_no_cycle():
    imports = relative_imports()
    assert len(list(TopologicalSorter(imports).static_order())) > 40
    for module, used in imports.items():
        part = module.split(".")[1]
        assert {name.split(".")[1] for name in used} <= MAY_IMPORT[part] | {part}, module


def test_every_folder_has_its_floor():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(MAY_IMPORT)


def n_lines(paths):
    return sum(len(path.read_text(encoding="utf-8").splitlines()) for path in paths)


def test_the_first_reading_stays_short():
    assert n_lines(PACKAGE / name for name in FIRST_READING) < 1300
    assert n_lines([PACKAGE / "nn" / "module.py"]) <= 100


def test_the_readme_gives_the_real_sizes():
    section = (ROOT / "README.md").read_text(encoding="utf-8").split("## Reading the source")[1]
    stated = [int(number.replace(",", "")) for number in re.findall(r"\d+,\d00", section)]
    first_reading = [PACKAGE / name for name in FIRST_READING]
    framework = [path for folder in FRAMEWORK for path in (PACKAGE / folder).rglob("*.py")]
    real = [n_lines(paths) for paths in (first_reading, framework, PACKAGE.rglob("*.py"))]
    assert stated == pytest.approx(real, rel=0.05)


def test_a_product_of_tensors_enters_two_files():
    a, entered, earlier = tg.Tensor(2.0, requires_grad=True), set(), sys.getprofile()
    sys.setprofile(lambda frame, *_: entered.add(Path(frame.f_code.co_filename)))
    try:
        a * a
    finally:
        sys.setprofile(earlier)
    assert {path.name for path in entered if PACKAGE in path.parents} == {"tensor.py", "op.py"}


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
