"""Write a notebook for each chapter of the course. With --check, fail if one is out of date.

In a chapter, a `python` block becomes a cell, and the `text` block after it is its output. Among
the exercises, a block with an output is a check. A block that saves a figure shows it instead.
"""

import argparse
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

COURSE, NOTEBOOKS = (Path(__file__).with_name(name) for name in ("course", "notebooks"))
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
# A folded solution; or a block of code, and its output if it has one.
PART = re.compile(
    r"(?P<solution><details>.*?</details>)"
    r"|```python\n(?P<code>.*?)\n```\n(?:\n```text\n(?P<output>.*?)\n```\n)?",
    re.DOTALL,
)


def linked(text: str) -> str:
    """Links to chapters lead to their notebooks, where a heading's anchor keeps its capital."""
    return re.sub(
        r"\]\((\d+-[\w-]+)\.md(?:(#)([^)]+))?\)",
        lambda link: f"]({link[1]}.ipynb{link[2] or ''}{(link[3] or '').capitalize()})",
        text,
    )


def as_check(code: str, output: str) -> str:
    start = f'from checker import check\n\nshould_print = """\n{output}\n"""\n'
    return f"{start}with check(should_print):\n{textwrap.indent(code, '    ')}"


def cells_of(chapter: str) -> Iterator[nbformat.NotebookNode]:
    for figure in re.findall(r'savefig\("(.*)"\)', chapter):
        chapter = re.sub(rf"!\[.*\]\(\.\./figures/{figure}\)\n", "", chapter)
    chapter = re.sub(r"(?m)^figure\.savefig\(.*\)$", "plt.show()", chapter)
    chapter = re.sub(r"(?m)(\.figure)?\.savefig\(.*\)$", ";", chapter)
    end, exercises = 0, chapter.index("## Exercise")
    for part in PART.finditer(chapter):
        if text := chapter[end : part.start()].strip():
            yield new_markdown_cell(linked(text))
        if part["solution"]:
            yield new_markdown_cell(part["solution"])
        elif part["output"] and part.start() > exercises:
            yield new_code_cell(as_check(part["code"], part["output"]))
        else:
            yield new_code_cell(part["code"])
        end = part.end()
    yield new_markdown_cell(linked(chapter[end:].strip()))


def notebook_for(chapter: Path) -> str:
    cells = list(cells_of(chapter.read_text(encoding="utf-8")))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"  # a random one would differ at each run
    return nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": KERNEL})) + "\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    wanted = {NOTEBOOKS / f"{c.stem}.ipynb": notebook_for(c) for c in COURSE.glob("*.md")}
    if parser.parse_args().check:
        found = {path: path.read_text(encoding="utf-8") for path in NOTEBOOKS.glob("*.ipynb")}
        if stale := sorted({path.name for path, _ in wanted.items() ^ found.items()}):
            sys.exit(f"Out of date: {', '.join(stale)}. Run python docs/make_notebooks.py.")
    else:
        for path, notebook in wanted.items():
            path.write_text(notebook, encoding="utf-8", newline="\n")
