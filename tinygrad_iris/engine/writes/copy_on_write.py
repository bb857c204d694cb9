"""The writable copy of its value that a tensor hands out as `.data`.

The user may write to it for as long as they hold it, or any view of it. Until then each use of the
tensor has to compare the two, so the copy is dropped as soon as they let go.
"""

import weakref
from typing import Any

import numpy as np

from ..numpy_api.arrays import same
from ..op import Array

# The copy, and a weak reference to the array through which the user sees it.
WritableCopy = tuple[Array, weakref.ref[Array]]


def writable_copy(tensor: Any) -> Array:
    copy, held = tensor._copy or (np.array(tensor._value), None)
    array = held and held()
    if array is None:
        # The detour makes each view of `array` keep `array` alive, and not only the copy.
        array = np.asarray(copy.data)
        tensor._copy = copy, weakref.ref(array)
    return tensor._origin.guarded(array)


def absorb_writes(tensor: Any) -> None:
    """Make what has been written to the copy the tensor's value."""
    if not (state := tensor._copy):  # another thread has just done so
        return
    copy, is_held = state[0], state[1]() is not None
    if not same(copy, tensor._value):
        value = copy.copy() if is_held else copy
        value.setflags(write=False)
        tensor._value = value
    if not is_held:
        tensor._copy = None
