"""A small reverse-mode autodiff library on NumPy, written to be read. Start at engine/op.py."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from . import data, nn, optim
from .compiler.source import gradient_source
from .engine.hints.errors import refuse_in_module
from .engine.ops.activations import leaky_relu, log_softmax, relu, sigmoid, softmax
from .engine.ops.gelu import gelu
from .engine.ops.logsumexp import logsumexp
from .engine.ops.user_ops import Op
from .engine.support.mode import no_grad
from .engine.support.random import manual_seed
from .engine.tensor import Tensor
from .engine.transforms import grad, hessian, jacobian, jvp, value_and_grad, vjp
from .introspect.anomaly import AnomalyError, detect_anomaly
from .introspect.explain import explain
from .introspect.gradcheck import GradcheckError, gradcheck
from .nn.losses import binary_cross_entropy, cross_entropy, mse_loss
from .saving.checkpoint import load, save
from .training.evaluation import accuracy, evaluate, predict, predict_proba
from .training.fit import fit

__all__ = ["Tensor", "Op", "no_grad", "manual_seed"]
__all__ += ["relu", "leaky_relu", "gelu", "sigmoid", "softmax", "log_softmax", "logsumexp"]
__all__ += ["cross_entropy", "binary_cross_entropy", "mse_loss", "accuracy"]
__all__ += ["grad", "value_and_grad", "jacobian", "hessian", "jvp", "vjp"]
__all__ += ["fit", "evaluate", "predict", "predict_proba", "save", "load"]
__all__ += ["explain", "gradient_source", "detect_anomaly", "AnomalyError"]
__all__ += ["gradcheck", "GradcheckError", "nn", "optim", "data"]

if TYPE_CHECKING:
    from . import plot as plot
else:  # out of a type checker's sight, or it would take any name for valid

    def __getattr__(name: str) -> ModuleType:
        """`tg.plot` is loaded on first use, because matplotlib is slow to import."""
        if name == "plot":
            return import_module(f"{__name__}.plot")
        refuse_in_module(__name__, "torch", name)
