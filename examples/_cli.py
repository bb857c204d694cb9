"""What the examples share: their options, reading a user's file, and saving results."""

import argparse
import ast
import csv
import re
import shlex
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

# The library's messages name its Python options. Here the user needs the command's.
_FLAGS = {
    "drop_missing=True": "--drop-missing",
    "header=False": "--header 0",
    **{f"{name}=": f"--{name}" for name in ("label", "target", "features", "header", "encoding")},
}


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, default=Path("out"), metavar="DIR", help="default: out")
    parser.add_argument("--show", action="store_true", help="open the figures too")
    return parser


def add_csv_options(parser: argparse.ArgumentParser, of_values: bool = False) -> None:
    def column(text: str) -> str | int:
        return int(text[1:]) if re.fullmatch(r"#\d+", text) else text

    def line(text: str) -> int:
        return int(text) or False

    names = {"nargs": "+", "type": column, "metavar": "NAME"}
    if of_values:
        parser.add_argument("--target", **names, help="the column(s) to predict")
    else:
        parser.add_argument("--label", **names, help="the class column, or the one-hot columns")
    parser.add_argument("--features", **names, help="for a NAME, '#0' means the first column")
    parser.add_argument("--drop-missing", action="store_true", help="leave out incomplete rows")
    parser.add_argument("--header", type=line, metavar="LINE", help="0 if there is none")
    parser.add_argument("--encoding", default="utf-8-sig")


def csv_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options above, as `read_csv` takes them."""
    names = ("label", "target", "features", "drop_missing", "header", "encoding")
    return {name: getattr(args, name) for name in names if name in args}


def for_the_shell(message: object) -> str:
    """A message of the library's on one line, with its options spelled as the command's."""

    def respelled(match: re.Match[str]) -> str:
        if match["names"]:
            return f"--features {shlex.join(ast.literal_eval(match['names']))}"
        return _FLAGS[match[0]]

    pattern = "|".join([r"features=(?P<names>\[.*['\"]\])", *_FLAGS])
    return " ".join(re.sub(pattern, respelled, str(message)).splitlines())


def run(main: Callable[[argparse.Namespace], object], parser: argparse.ArgumentParser) -> None:
    """Call `main`. A warning or a bad file gets one plain line, and not a traceback."""
    args = parser.parse_args()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.formatwarning = lambda message, *_: f"note: {for_the_shell(message)}\n"
    try:
        args.out.mkdir(parents=True, exist_ok=True)
        main(args)
    except (ValueError, OSError, LookupError, FloatingPointError) as error:
        sys.exit(f"error: {for_the_shell(error)}")
    except KeyboardInterrupt:
        sys.exit(130)  # what a shell reports for Ctrl-C
    if args.show:
        plt.show()


def save_figures(out: Path, figures: Mapping[str, Any]) -> None:
    """Save each figure, or the figure of each axes, under its name."""
    for name, drawn in figures.items():
        drawn.figure.savefig(out / f"{name}.png", dpi=110)
    print(f"Saved in {out}: {', '.join(f'{name}.png' for name in figures)}")


def save_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file. A spreadsheet would run text that starts like a formula, so mark it."""

    def as_text(cell: object) -> object:
        is_formula = isinstance(cell, str) and re.match(r"\s*[=+@-]", cell)
        return f"'{cell}" if is_formula and not re.fullmatch(r"-[\d.]+", str(cell)) else cell

    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(as_text, row) for row in rows)
    print(f"Saved {path}")
