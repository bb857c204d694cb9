"""Each notebook in a real kernel, as handed out and with its solutions.

This needs `.[notebooks]`, so a plain `pytest` leaves it out. Name the file to run it.
"""

import re

import nbformat
import pytest
from nbclient import NotebookClient
from support import ROOT, STUB

FOLDER = ROOT / "docs" / "notebooks"


@pytest.mark.parametrize("solved", [False, True])
@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("docs/course/*.md")))
def test_run_all_reaches_the_end(name, solved, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    if solved:
        folded = [cell.source for cell in notebook.cells if "<details>" in cell.source]
        for stub, text in zip([c for c in cells if STUB in c.source], folded, strict=True):
            stub.source = re.search(r"```python\n(.*)```", text, re.DOTALL)[1]
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": FOLDER}}).execute()

    verdicts = [c.outputs[0].text.partition(":")[0] for c in cells if "with check(" in c.source]
    assert verdicts and set(verdicts) == {"Right" if solved else "Missing"}
    outputs = [output for cell in cells for output in cell.outputs]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    chapter = (ROOT / "docs" / "course" / f"{name}.md").read_text(encoding="utf-8")
    assert sum("image/png" in o.get("data", {}) for o in outputs) == chapter.count("savefig(")
