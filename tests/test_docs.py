"""The code in the README, the docs and the docstrings runs, and prints what they say."""

import doctest
import inspect
import pkgutil
import re
import shlex
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
from support import ROOT, STUB

import tinygrad_iris as tg

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# A block of code, and the block of its output if one follows.
BLOCK = re.compile(r"```(\w*)\n([^`]*)```\n(?:\n```text\n([^`]*)```\n)?")
# A solution stands after the exercise's check, but has to run before it.
SOLUTION = re.compile(r"<details>.*?</details>", re.DOTALL)
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
PUBLIC = {
    name: getattr(module, name)
    for module in (tg, tg.nn, tg.optim, tg.data, tg.plot)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}


def run_commands(commands):
    for command in commands.splitlines():
        if command.startswith(("pip install", "jupyter")):  # these are for the CI script to run
            assert command.split("  #")[0] in (ROOT / ".ci" / "run").read_text()
        else:
            words = [ROOT / w if (ROOT / w).is_file() else w for w in shlex.split(command)]
            print(subprocess.check_output([sys.executable, *words[1:]], text=True), end="")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_prints_what_it_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    lesson, _, exercises = SOLUTION.sub("", text).partition("## Exercise")
    blocks = BLOCK.findall("\n".join([lesson, *SOLUTION.findall(text), exercises]))
    assert len(blocks) == text.count("```") / 2 - text.count("```text")
    for language, code, expected in (block for block in blocks if STUB not in block[1]):
        {"python": lambda code: exec(code, names), "sh": run_commands}[language](code)
        printed = capsys.readouterr().out
        assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")(?!https:)([^)"#]+)', page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_link_that_names_a_file_or_a_heading_leads_to_that_one(page):
    text = page.read_text(encoding="utf-8")
    for name, target in re.findall(r"\[([\w/]+\.py)\]\(([^)]+)\)", text):
        assert target.endswith(name)
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#([^)]+)\)", text):
        other = (page.parent / target if target else page).read_text(encoding="utf-8")
        assert re.search(rf"(?im)^#+ {anchor.replace('-', ' ')}$", other), anchor


def test_docstring_examples():
    modules = pkgutil.walk_packages(tg.__path__, "tinygrad_iris.")
    options = {"extraglobs": {"np": np, "tg": tg}, "optionflags": doctest.ELLIPSIS}
    results = [doctest.testmod(import_module(module.name), **options) for module in modules]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 50


def test_every_public_name_is_documented():
    members = {
        name: getattr(kind, name)
        for kind in (tg.Tensor, tg.nn.Module, tg.optim.Optimizer, tg.data.Dataset)
        for name in dir(kind)
        if not name.startswith("_")
    }
    for name, value in [*PUBLIC.items(), *members.items()]:
        assert re.search(rf"`{name}[`(]", REFERENCE), name
        assert value.__doc__ or not (callable(value) or isinstance(value, property)), name


def test_the_reference_gives_the_real_arguments():
    for name, arguments in re.findall(r"`(\w+)\(([^`]*)\)`", REFERENCE):
        if name in PUBLIC:
            written = inspect.signature(eval(f"lambda {arguments}: 0", {"np": np, **PUBLIC}))
            real = inspect.signature(PUBLIC[name]).parameters.values()
            plain = [p.replace(annotation=p.empty) for p in real]
            assert list(written.parameters.values()) == plain, name
