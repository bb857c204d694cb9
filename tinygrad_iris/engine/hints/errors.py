"""Errors that turn one of PyTorch's spellings into ours, by the table in pytorch_spellings.py.

Each `__getattr__` that calls them stands under `if not TYPE_CHECKING`, or a type checker would take
any name for valid.
"""

import re
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np

from .pytorch_spellings import KEYWORDS, SPELLINGS


def hint_for(owner: str, name: str) -> str:
    """What to write for `owner.name`, where the owner is one of the table's, such as `x`."""
    for theirs, ours in SPELLINGS.items():
        if theirs.startswith(f"{owner}.") and re.split(r"\W", theirs)[1] == name:
            code, _, note = ours.partition("  # ")
            return f"For PyTorch's `{theirs}`, write `{code}`. {note}".strip()
    is_numpys = owner in ("torch", "x") and name in vars(np) and not name.startswith("_")
    return f"NumPy's functions work on tensors, so see `np.{name}`." if is_numpys else ""


def refuse_in_module(module: str, owner: str, name: str) -> NoReturn:
    hint = hint_for(owner, name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}. {hint}".strip())


def missing_attribute(holder: object, owner: str, name: str) -> Any:
    if not hasattr(type(holder), name) and (hint := hint_for(owner, name)):
        raise AttributeError(f"{type(holder).__name__!r} object has no attribute {name!r}. {hint}")
    # Python has dropped the real error, such as a slip inside a property. So raise it again.
    return holder.__getattribute__(name)


def check_keywords(names: Iterable[str]) -> None:
    for name in KEYWORDS.keys() & names:
        raise TypeError(f"{name}= is PyTorch's. Write {KEYWORDS[name]}.")
