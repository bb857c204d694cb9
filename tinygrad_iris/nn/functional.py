"""It holds nothing, so that a PyTorch handout imports, and each `F.name` says what to write."""

from functools import partial
from typing import TYPE_CHECKING

from ..engine.hints.errors import refuse_in_module

if not TYPE_CHECKING:  # a name that only PyTorch has gets an error that says what to write
    __getattr__ = partial(refuse_in_module, __name__, "F")
