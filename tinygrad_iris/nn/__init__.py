"""Models: `Module`, the layers built on it with a file for each family, and the losses."""

from . import functional as functional
from . import init as init
from .attention import SelfAttention
from .convolution import Conv2d, Flatten, MaxPool2d
from .embedding import Embedding
from .layers import GELU, Dropout, LeakyReLU, Linear, ReLU, Sequential, Sigmoid, Softmax, Tanh
from .module import Module
from .normalization import BatchNorm, LayerNorm
from .recurrent import GRU, RNN
from .scaling import Standardize, Unstandardize

__all__ = ["Module", "Sequential", "Linear", "Dropout", "ReLU", "Tanh", "Sigmoid", "Softmax"]
__all__ += ["GELU", "LeakyReLU", "Standardize", "Unstandardize", "BatchNorm", "LayerNorm"]
__all__ += ["Conv2d", "MaxPool2d", "Flatten", "Embedding", "RNN", "GRU", "SelfAttention"]
