"""`Module`: a function that owns its parameters, and can find them.

Its base class adds checks. One is set up by `__init_subclass__`, which wraps each subclass's
`__init__`: when that ends, the parameters get their names, and one that isn't a leaf is refused.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

from numpy.typing import ArrayLike, DTypeLike

from ..engine.op import Array
from ..engine.tensor import Tensor, is_parameter
from .support.bookkeeping import Bookkeeping, name_by_path  # also `.training` and repr()
from .support.state import convert_state, load_state, state_of
from .support.summary import summarize
from .support.walk import contents_by_path  # all that an object holds, at any depth, each once


class Module(Bookkeeping):
    """Subclass it and write `forward`. There is nothing to register, and no `__init__` to call.

    >>> class Scale(tg.nn.Module):
    ...     def __init__(self):
    ...         self.factor = tg.Tensor(2.0, requires_grad=True)
    ...     def forward(self, x):
    ...         return self.factor * x
    >>> Scale().parameters()
    [Tensor(2., requires_grad=True, name='factor')]
    """

    def forward(self, *args: Any, **options: Any) -> Any:
        """Compute the output. Call the module itself to run this."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward() method")

    def __call__(self, *args: Any, **options: Any) -> Any:
        out = self.forward(*args, **options)
        self._after_forward(out)  # for tools that watch, such as `summary`
        return out

    def named_parameters(self) -> list[tuple[str, Tensor]]:
        """Each parameter with its *path*, such as `hidden.weight` for `self.hidden.weight`.

        They are found by looking through the attributes, and into each module, list or dict there.
        """
        found = [(path, value) for path, value in contents_by_path(self) if is_parameter(value)]
        name_by_path(found)  # so that messages and `tg.explain` can say which is which
        return found

    def parameters(self) -> list[Tensor]:
        """Each parameter once, frozen or not, even if several layers share it."""
        return [parameter for _, parameter in self.named_parameters()]

    def named_modules(self) -> list[tuple[str, Module]]:
        """This module and each one inside it, with its path."""
        return [(path, each) for path, each in contents_by_path(self) if isinstance(each, Module)]

    def zero_grad(self) -> None:
        """Forget the gradient of every parameter."""
        for parameter in self.parameters():
            parameter.grad = None

    def requires_grad_(self, tracked: bool = True) -> Self:
        """With False, freeze the parameters, so that optimizers skip them. With True, unfreeze."""
        for parameter in self.parameters():
            parameter.requires_grad = tracked
        return self

    def train(self, training: bool = True) -> Self:
        """Switch to training mode, in which dropout is on, here and in each module inside."""
        for _, module in self.named_modules():
            module.training = training
        return self

    def eval(self) -> Self:
        """Switch to evaluation mode, here and in each module inside."""
        return self.train(False)

    def astype(self, dtype: DTypeLike) -> Self:
        """Convert every parameter and buffer to float32 or float64, in place."""
        convert_state(self, dtype)
        return self

    def state_dict(self) -> dict[str, Array]:
        """A copy of the parameters and the *buffers*: the other arrays, such as a running mean."""
        return state_of(self)

    def load_state_dict(self, state: Mapping[str, ArrayLike]) -> None:
        """Take all the values from a `state_dict()`, or raise an error and take none."""
        load_state(self, state)

    def summary(self, *inputs: Any) -> str:
        """A table of the layers' output shapes and sizes. Given a batch, it measures the shapes."""
        return summarize(self, inputs)
