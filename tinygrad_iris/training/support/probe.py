"""What a forward pass on two samples shows of a model. Make a probe while `evaluating`."""

from typing import Any

import numpy as np

from ...engine.node import Node
from ...engine.op import Array
from ...engine.support.mode import current_mode, using
from ...engine.tensor import is_parameter
from ...nn.module import Module
from ...nn.scaling import Unstandardize
from ...nn.support.mode import watching_calls
from .inputs import output_of

USUAL_BATCH = 32
_LARGEST_BLOCK, _MOST_ELEMENTS = 1024, 2**20  # samples; and elements in any one array of a block


class Probe:
    def __init__(self, model: Module, x: Array) -> None:
        self.largest, self.outer_hook = 1, current_mode().forward_hook
        self.unstandardized: list[tuple[Unstandardize, Array]] = []
        with using(forward_hook=self._after_op), watching_calls(self._after_module):
            self.output = output_of(model, x[:2])
        self.elements_per_sample = max(self.largest // len(x[:2]), 1)

    def _after_op(self, node: Node) -> None:
        args = [arg for given, arg in zip(node.inputs, node.args) if not is_parameter(given)]
        self.largest = max(self.largest, *map(np.size, [node.out, *args]))
        if self.outer_hook:
            self.outer_hook(node)

    def _after_module(self, module: Module, out: Any) -> None:
        if isinstance(module, Unstandardize):
            self.unstandardized.append((module, out.value))

    def block_size(self, batch_size: int = USUAL_BATCH) -> int:
        """Enough samples to hide the cost of each call, in about the memory of a training step."""
        fitting = _MOST_ELEMENTS // self.elements_per_sample
        return min(max(fitting, min(batch_size, USUAL_BATCH)), _LARGEST_BLOCK)

    def target_scale(self) -> Array:
        """Each target's scale, if the output is that of an `Unstandardize`; and otherwise None."""
        output = self.output.value
        for layer, out in self.unstandardized:
            is_reshaped = out.size == output.size and layer.in_features == 1  # as by ravel
            if out is output or (is_reshaped and np.may_share_memory(out, output)):
                return layer.scale.numpy()
        return None
