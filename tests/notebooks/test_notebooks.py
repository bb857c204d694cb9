"""What can be checked of the notebooks without Jupyter."""

import json
import re
from pathlib import Path

import pytest
from checker import check
from support import ROOT

FOLDER = ROOT / "docs" / "notebooks"


@pytest.mark.parametrize("chapter", sorted(ROOT.glob("docs/course/*.md")), ids=lambda c: c.stem)
def test_a_notebook_has_no_outputs_and_its_links_lead_somewhere(chapter):
    cells = json.loads((FOLDER / f"{chapter.stem}.ipynb").read_text(encoding="utf-8"))["cells"]
    assert not any(cell.get("outputs") for cell in cells)
    text = "".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    links = re.findall(r"\]\((?!https:)([^)#]+)", text)
    assert [link for link in links if not (FOLDER / link).exists()] == []
    assert Path(links[-1]).suffix == (".md" if chapter.stem == "10-compiling" else ".ipynb")


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("def f(): return 1.25", r"Right.*1\.25"),
        ("def f(): return 7", r"Wrong.*7.*should print.*1\.2"),
        ("def f(): return 1 / 0", "Wrong.*in f.*ZeroDivisionError"),
        ("def f(): return misspelt", "Wrong.*NameError"),
        ("def f(): raise NotImplementedError", "Missing.*your answer"),
        ("", "Missing.*'f'.*cells above"),
    ],
)
def test_a_check_gives_its_verdict_and_raises_nothing(answer, verdict, capsys):
    exec(f"{answer}\nwith check('1.2...'):\n    print(f())", {"check": check})
    assert re.match(verdict, capsys.readouterr().out, re.DOTALL)
