"""Record what PyTorch gives, so that the tests can compare without PyTorch."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

from tinygrad_iris import nn
from tinygrad_iris.engine.hints.pytorch_spellings import SPELLINGS

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("nn", "optim", "engine/hints")]


def write(path, **results):
    lines = [
        f"{json.dumps(k)}: {json.dumps(v)}"
        for k, v in {"torch": torch.__version__, **results}.items()
    ]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def in_pytorch(layer, x, w, training):
    """What PyTorch's own layer makes of `x`, with our weights `w` and our order of the axes."""
    if isinstance(layer, nn.Conv2d):
        filters, x = w["weight"].permute(3, 2, 0, 1), x.movedim(-1, 1)
        return F.conv2d(x, filters, w.get("bias"), layer.stride, layer.padding).movedim(1, -1)
    if isinstance(layer, nn.GELU):
        return F.gelu(x, approximate="tanh")
    if isinstance(layer, nn.LeakyReLU):
        return F.leaky_relu(x, layer.negative_slope)
    if isinstance(layer, nn.MaxPool2d | nn.AvgPool2d):
        pool = F.max_pool2d if isinstance(layer, nn.MaxPool2d) else F.avg_pool2d
        return pool(x.movedim(-1, 1), layer.size, layer.stride, layer.padding).movedim(1, -1)
    if isinstance(layer, nn.BatchNorm):
        arguments = w["running_mean"], w["running_var"], w["weight"], w["bias"]
        return F.batch_norm(x.movedim(-1, 1), *arguments, training, layer.momentum).movedim(1, -1)
    if isinstance(layer, nn.LayerNorm):
        return F.layer_norm(x, x.shape[-1:], w["weight"], w["bias"])
    if isinstance(layer, nn.Embedding):
        return F.embedding(x, w["weight"])
    if isinstance(layer, nn.SelfAttention | nn.CrossAttention):
        theirs = torch.nn.MultiheadAttention(layer.n_features, layer.n_heads, batch_first=True)
        weights = {"out_proj.weight": w["output.weight"].T, "out_proj.bias": w["output.bias"]}
        for kind in "weight", "bias":
            parts = [w[f"{name}.{kind}"].t() for name in ("query", "key", "value")]
            weights[f"in_proj_{kind}"] = torch.cat(parts)
        options = {"need_weights": False}  # or a sample that is all padding would get NaN
        x, context = (x, x) if isinstance(layer, nn.SelfAttention) else (x[:, :2], x[:, 2:])
        if getattr(layer, "causal", False):
            options["attn_mask"] = torch.ones(x.shape[1], x.shape[1]).triu(1).bool()
        if hasattr(layer, "MASK"):
            options["key_padding_mask"] = ~torch.tensor(layer.MASK)
        return torch.func.functional_call(theirs, weights, (x, context, context), options)[0]
    theirs = getattr(torch.nn, type(layer).__name__)(
        layer.in_features, layer.n_hidden, batch_first=True
    )
    parts = ("gates_", "") if isinstance(layer, nn.GRU) else ("",)
    weights = {
        f"{kind}_{letter}h_l0": torch.cat([w[f"{part}{name}.{kind}"].t() for part in parts])
        for kind in ("weight", "bias")
        for letter, name in (("i", "from_input"), ("h", "from_state"))
    }
    return torch.func.functional_call(theirs, weights, x)[0]


def record_layers():
    from layer_cases import CASES, CLASS_WEIGHTS, LABELS, RECORD, numbers, prepared

    results = {}
    for name in CASES:
        layer, x = prepared(name)
        trained, x = (
            dict(layer.named_parameters()),
            torch.tensor(x, requires_grad=x.dtype.kind == "f"),
        )
        w = {k: torch.tensor(v, requires_grad=k in trained) for k, v in layer.state_dict().items()}
        out = in_pytorch(layer, x, w, training=True)
        out.backward(torch.tensor(numbers(out.shape, 9)))
        found = {"out": out, "x": x.grad, "then": in_pytorch(layer, x, w, training=False)}
        found |= {path: value.grad if path in trained else value for path, value in w.items()}
        results[name] = {key: value.tolist() for key, value in found.items() if value is not None}
    for form, labels in LABELS.items():
        for reduction in "mean", "sum", "none":
            scores, weights = (
                torch.tensor(numbers((4, 3), 0), requires_grad=True),
                torch.tensor(CLASS_WEIGHTS),
            )
            loss = F.cross_entropy(scores, torch.tensor(labels), weights, reduction=reduction)
            loss.backward(torch.tensor(numbers(loss.shape, 9)))
            results[f"{form}, {reduction}"] = {
                "loss": loss.tolist(),
                "scores": scores.grad.tolist(),
            }
    for name, theirs in {
        "mse_loss": F.mse_loss,
        "binary_cross_entropy": F.binary_cross_entropy_with_logits,
    }.items():
        x, y = torch.tensor(numbers((2, 3), 0)), torch.tensor(numbers((2, 3), 1) ** 2)
        results[name] = {r: theirs(x, y, reduction=r).tolist() for r in ("mean", "sum", "none")}
    params = [torch.zeros(shape, requires_grad=True) for shape in ((2, 3), (3,))]
    for seed, p in enumerate(params):
        p.grad = torch.tensor(numbers(p.shape, seed))
    norm = torch.nn.utils.clip_grad_norm_(params, 0.5)
    results["clipping"] = {
        "norm": norm.item(),
        "grads": np.concatenate([p.grad for p in params], None).tolist(),
    }
    write(RECORD, **results)


def record_optimizers():
    from descent_cases import CASES, RECORD, descend

    write(
        RECORD,
        weights={name: descend(torch.tensor, torch.optim, *case) for name, case in CASES.items()},
    )


def record_spellings():
    from hint_cases import ARRAYS, IMAGES, NOT_COMPARED, RECORD, X, outcome, x_for

    results = {}
    for theirs in (each for each in SPELLINGS if not each.startswith(NOT_COMPARED)):
        names = {"np": np, "torch": torch, "nn": torch.nn, "F": F, "init": torch.nn.init}
        names |= {name: torch.tensor(array) for name, array in ARRAYS.items()}
        names["x"] = torch.tensor(x_for(theirs), requires_grad="requires_grad" not in theirs) * 1
        names["w"] = torch.tensor(X, requires_grad=True)
        names["images"] = torch.tensor(IMAGES).movedim(-1, 1)
        results[theirs] = outcome(theirs, theirs, names, lambda images: images.movedim(1, -1))
    write(RECORD, **results)


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    record_layers()
    record_optimizers()
    record_spellings()
