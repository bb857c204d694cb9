"""Models: `Module`, the layers built on it with a file for each family, and the losses."""

from functools import partial
from typing import TYPE_CHECKING

from ..engine.hints.errors import refuse_in_module
from . import functional as functional
from . import init as init
from .attention import CrossAttention, SelfAttention
from .convolution import AvgPool2d, Conv2d, Flatten, MaxPool2d
from .embedding import Embedding
from .layers import GELU, Dropout, LeakyReLU, Linear, ReLU, Sequential, Sigmoid, Softmax, Tanh
from .module import Module
from .normalization import BatchNorm, LayerNorm
from .recurrent import GRU, RNN
from .scaling import Standardize, Unstandardize

__all__ = ["Module", "Sequential", "Linear", "Dropout", "ReLU", "Tanh", "Sigmoid", "Softmax"]
__all__ += ["GELU", "LeakyReLU", "Standardize", "Unstandardize", "BatchNorm", "LayerNorm"]
__all__ += ["Conv2d", "MaxPool2d", "AvgPool2d", "Flatten", "Embedding", "RNN", "GRU"]
__all__ += ["SelfAttention", "CrossAttention"]

if not TYPE_CHECKING:  # a name that only PyTorch has gets an error that says what to write
    __getattr__ = partial(refuse_in_module, __name__, "nn")
