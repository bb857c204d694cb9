"""Running a spelling in either library. tests/benchmarks/record_pytorch.py records PyTorch's."""

import ast
from pathlib import Path

import numpy as np

RECORD = Path(__file__).with_name("pytorch_spellings.json")
X = [[1.0, 2.5, 3.0], [6.0, 0.5, 4.0]]
ARRAYS = {"y": np.array([0, 2]), "mask": np.eye(2, 3, dtype=bool), "p": np.divide(X, 7)}
IMAGES = np.sin(np.arange(32.0) ** 2).reshape(1, 4, 4, 2)

# These give objects of each library's own, or random numbers, so only running them is checked.
NOT_COMPARED = (
    *("model.", "optim", "x.grad_fn", "x.device", "torch.device", "torch.float", "torch.Generator"),
    *("torch.utils", "nn.Module", "nn.utils", "nn.LSTM", "nn.Multihead"),
    *("x.values", "x.indices", "x.cuda"),  # for what only PyTorch can give
)
RANDOM = "rand", "normal", "uniform", "multinomial", "ropout"  # only their shapes are compared


def x_for(theirs):
    """Signs tell activations apart, but a root and a probability need positive numbers."""
    x = np.array(X) if "rsqrt" in theirs or "multinomial" in theirs else np.subtract(X, 2.5)
    return x[None] if "bmm" in theirs else x


def run(code, names):
    """The value of an expression; or what `x` or `w` holds after a statement."""
    (statement,) = ast.parse(code).body
    if isinstance(statement, ast.Expr):
        return eval(code, names)
    exec(code, names)
    return names["w" if code.startswith("w") else "x"]


def outcome(theirs, code, names, channels_last=lambda images: images):
    """What `code` gives, as lists of numbers. A layer or a loss is called first."""
    result, x = run(code, names), names["x"]
    if "Loss" in theirs:
        scores = x.log_softmax(1) if "NLL" in code else x.sigmoid() if "BCEL" in theirs else x
        result = result(scores, names["y"] if "Cross" in theirs or "NLL" in theirs else names["p"])
    elif callable(result):
        result = result(names["images"] if "2d" in theirs else x)
    parts = result if isinstance(result, list | tuple) else [result]
    parts = [channels_last(part) if "2d" in theirs else part for part in parts]
    parts = [part.tolist() if hasattr(part, "tolist") else part for part in parts]
    return [np.shape(part) for part in parts] if any(map(theirs.count, RANDOM)) else parts
