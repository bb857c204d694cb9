"""The writable copy of its value that a tensor lends out as `.data`."""

import weakref

import numpy as np

from .arrays import same
from .op import Array


class Loan:
    """A copy that the user may write to, for as long as they hold it or any view of it."""

    def __init__(self, value: Array) -> None:
        self.draft = np.array(value)
        self.lent: weakref.ref[Array] | None = None

    def lend(self) -> Array:
        array = self.lent and self.lent()
        if array is None:
            # The detour makes each view of `array` keep `array` alive, and not only the draft.
            array = np.asarray(memoryview(self.draft))  # type: ignore[arg-type]
            self.lent = weakref.ref(array)
        return array

    def settle(self, value: Array) -> tuple[Array, "Loan | None"]:
        """The tensor's value with the writes so far, and this loan if more may come."""
        is_out = self.lent is not None and self.lent() is not None
        if not same(self.draft, value):
            value = self.draft.copy() if is_out else self.draft
            value.setflags(write=False)
        return value, self if is_out else None
