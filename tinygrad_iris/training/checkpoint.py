"""Saving a model to one `.npz` file, and loading it. docs/your-data.md describes the format."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from ..engine.op import Array
from ..engine.random import generator
from ..nn.layers import Linear
from ..nn.module import Module
from ..optim.optimizer import Optimizer

Path = str | os.PathLike[str]
_FORMAT = 1
_HEADER = "tinygrad_iris"


def save(
    path: Path,
    model: Module,
    optimizer: Optimizer | None = None,
    class_names: Iterable[object] | None = None,
    feature_names: Iterable[object] | None = None,
) -> None:
    """Write the model's state to `path`. With `optimizer`, add all that resuming needs.

    An earlier file at `path` stays whole until the new one is complete.
    """
    if not isinstance(model, Module):
        raise TypeError(f"save takes the path and then a Module, not a {type(model).__name__}")
    arrays = {f"model/{name}": value for name, value in model.state_dict().items()}
    header: dict[str, Any] = {"format": _FORMAT, "layers": _layer_kinds(model), "optimizer": None}
    for key, names in ("class_names", class_names), ("feature_names", feature_names):
        header[key] = None if names is None else [str(name) for name in names]
    if optimizer is not None:
        state = optimizer.state_dict()
        arrays |= {f"optimizer/{i}": moments for i, moments in enumerate(state.pop("moments"))}
        header["optimizer"] = state | {"params": _paths(model, optimizer)}
        header["random"] = generator().bit_generator.state  # for shuffling and dropout
    _write_atomically(path, {_HEADER: np.array(json.dumps(header)), **arrays})


def load(
    path: Path, model: Module | None = None, optimizer: Optimizer | None = None
) -> dict[str, Any]:
    """Fill `model`, and `optimizer` if given, from a file that `save` wrote.

    It returns the saved `class_names` and `feature_names`; with no model, it reads only those.
    After an error, nothing has changed.
    """
    header, weights = _read(path)
    try:
        if model is not None:
            _restore(header, weights, model, optimizer)
        elif optimizer is not None:
            raise ValueError("an optimizer can be loaded only together with its model")
    except ValueError as error:
        raise ValueError(f"{path} can't be loaded: {error}") from None
    return {"class_names": header["class_names"], "feature_names": header["feature_names"]}


def _restore(header: Any, weights: Any, model: Module, optimizer: Optimizer | None) -> None:
    for name, kind in _layer_kinds(model).items():
        if (saved := header["layers"].get(name, kind)) != kind:
            raise ValueError(
                f"layer {name} was a {saved}, not a {kind}. Build the model as it was."
            )
    if optimizer is None:
        return model.load_state_dict(weights)
    if header["optimizer"] is None:
        raise ValueError("it was saved without an optimizer. Load the model alone.")
    if header["optimizer"]["params"] != _paths(model, optimizer):
        raise ValueError(
            f"its optimizer held the parameters {header['optimizer']['params']}. "
            "Make this one from the same parameters of this model, in the same order."
        )
    earlier = model.state_dict()
    model.load_state_dict(weights)
    try:
        optimizer.load_state_dict(header["optimizer"])
    except ValueError:
        model.load_state_dict(earlier)
        raise
    generator().bit_generator.state = header["random"]


def _read(path: Path) -> tuple[Any, dict[str, Array]]:
    """The header, with the optimizer's moments put back in it, and the model's state."""
    with open(path, "rb") as file:
        try:
            arrays = dict(np.load(file, allow_pickle=False))
            header = json.loads(arrays[_HEADER].item())
            if header["format"] == _FORMAT and (state := header["optimizer"]):
                state["moments"] = [arrays[f"optimizer/{i}"] for i in range(len(state["steps"]))]
        except Exception as error:  # a broken archive can fail in a dozen ways
            raise ValueError(
                f"{path} is damaged, or was not written by tg.save. Use another copy."
            ) from error
    if header["format"] != _FORMAT:
        raise ValueError(f"{path} has format {header['format']}. Upgrade tinygrad_iris to read it.")
    prefix = "model/"
    return header, {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}


def _write_atomically(path: Path, arrays: dict[str, Any]) -> None:
    target = os.path.realpath(path)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    draft = f"{target}.{os.urandom(4).hex()}.tmp"
    try:
        with open(draft, "xb") as file:
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


def _layer_kinds(model: Module) -> dict[str, str]:
    """The library's own layers by path. Weights alone can't tell a ReLU from a Tanh."""
    kinds = {path: type(module) for path, module in model.named_modules().items() if path}
    return {path: k.__name__ for path, k in kinds.items() if k.__module__ == Linear.__module__}


def _paths(model: Module, optimizer: Optimizer) -> list[str]:
    """Where in the model each of the optimizer's parameters is."""
    paths = {id(member): path for path, member in model._state().items()}
    if not all(id(p) in paths for p in optimizer.params):
        raise ValueError(
            "the optimizer holds tensors from outside this model. Put them in the model."
        )
    return [paths[id(p)] for p in optimizer.params]
