"""Saving a model to one `.npz` file, and loading it."""

from __future__ import annotations

import json
import os
import shutil
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from ..data.dataset import Dataset, describe
from ..engine.op import Array
from ..engine.support.random import generator
from ..nn.module import Module
from ..nn.scaling import Unstandardize
from ..nn.support.fit_notes import FitNotes, with_job
from ..nn.support.state import State, checked_state, state_of
from ..optim.optimizer import Optimizer
from .functions import differing, fingerprints, function_arrays, variable_of
from .numbers import check_settings, copy_data, module_numbers, nested_numbers, restore_numbers
from .older_formats import upgraded
from .saveable import check_saveable, layer_kinds

Path = str | os.PathLike[str]
_FORMAT = 4
_HEADER = "tinygrad_iris"
# `save` doesn't compress. A file that has been may unpack to this many bytes, or times its size.
_ALWAYS_UNPACKED, _MOST_GROWTH = 50_000_000, 20


class Names(dict[str, Any]):
    """What `load` returns. Other libraries return the model, so it says that it isn't one."""

    cure = "tg.load returns only names. Build the model, and fill it: tg.load(path, model)."

    def __call__(self, *args: object) -> NoReturn:
        raise TypeError(self.cure)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"this dict has no attribute {name!r}. {self.cure}")


def save(
    path: Path,
    model: Module,
    optimizer: Optimizer | None = None,
    class_names: Iterable[object] | None = None,
    feature_names: Iterable[object] | None = None,
    data: Dataset | None = None,
) -> None:
    """Write the model's state and its job to `path`. With `optimizer`, add all that resuming needs.

    With `data`, add all that `read_csv(like=tg.load(path))` needs to read more rows like those.
    An earlier file at `path` stays whole until the new one is complete.
    """
    if not isinstance(model, Module):
        raise TypeError(
            "write tg.save(path, model): the path first, and then the Module itself. "
            f"Here the second argument is a {type(model).__name__}."
        )
    if not isinstance(data, Dataset | None):
        raise TypeError(f"data= takes the Dataset that read_csv gave, not a {type(data).__name__}")
    check_saveable(model)
    state = state_of(model)
    arrays = {f"model/{name}": value for name, value in state.items()}
    header: dict[str, Any] = {
        "format": _FORMAT,
        "layers": layer_kinds(model),
        "entries": state.notes,
        "numbers": module_numbers(model),
        "nested_numbers": list(nested_numbers(model)),
        "fingerprints": fingerprints(function_arrays(model)),
        "fit": model.fit_notes._asdict(),
        "optimizer": None,
    }
    header["data"] = {} if data is None else describe(data)
    for key, names in ("class_names", class_names), ("feature_names", feature_names):
        header[key] = header["data"].pop(key, None) if names is None else [*map(str, names)]
    taken = model.fit_notes.x_columns
    if taken and sorted(taken) == sorted(header["feature_names"] or []):
        header["feature_names"] = taken  # the order in which the model takes them
    if optimizer is not None:
        paths, saved = _paths(model, optimizer), optimizer.state_dict()
        arrays |= {f"optimizer/{i}": moments for i, moments in enumerate(saved.pop("moments"))}
        header["optimizer"] = saved | {"params": paths}
        header["random"] = generator().bit_generator.state  # for shuffling and dropout
    _write_atomically(path, {_HEADER: np.array(json.dumps(header)), **arrays})


def load(
    path: Path, model: Module | None = None, optimizer: Optimizer | None = None
) -> dict[str, Any]:
    """Fill `model`, and `optimizer` if given, from a file that `save` wrote.

    It returns the saved `class_names` and `feature_names`, and what `data=` added. With no model,
    it reads only those. After an error, nothing has changed.
    """
    header, arrays, of_functions = _read(path)
    try:
        if model is not None:
            header, arrays = upgraded(header, arrays, of_functions, model)
            _restore(header, State(arrays, header["entries"]), model, optimizer)
        elif optimizer is not None:
            raise ValueError("an optimizer can be loaded only together with its model")
    except ValueError as error:
        raise ValueError(f"{path} can't be loaded: {error}") from None
    for key in () if model is None else differing(model, header["fingerprints"]):
        _, layer, name = key.split("/", 2)
        lines = [f"np.load({str(path)!r})[{k!r}]" for k in of_functions if variable_of(k) == key]
        cure = f"To get the saved values, use {', '.join(lines[:3])}. " if lines else ""
        warnings.warn(
            f"the code of {f'layer {layer}' if layer else 'the model'} uses `{name}`, which "
            f"differs from when it was saved, so its results may differ too. {cure}To have an "
            "array saved and loaded, make it an attribute of a Module, and have the code read it "
            "as `self.table`. If it is meant to differ, start its name with `_`.",
            stacklevel=2,
        )
    names = {key: header[key] for key in ("class_names", "feature_names")}
    return Names(header.get("data", {}) | names)


def _restore(header: Any, state: State, model: Module, optimizer: Optimizer | None) -> None:
    saved, own = header["layers"], layer_kinds(model)
    for name in saved | own:
        was, now = (f"a {kinds[name]}" if name in kinds else "nothing" for kinds in (saved, own))
        if was != now:
            raise ValueError(f"layer {name} was {was}, not {now}. Build the model as it was.")
    checked_state(model, state)  # so that nothing changes unless all will
    check_settings(model, header["numbers"])
    if optimizer is not None:
        paths = _paths(model, optimizer)
        optimizer.load_state_dict(_matched(header["optimizer"], paths, optimizer.state_dict()))
        generator().bit_generator.state = header["random"]
    copy_data(model, state.notes, header["nested_numbers"])
    model.load_state_dict(state)
    restore_numbers(model, header["numbers"], header["nested_numbers"])
    notes = FitNotes(**header["fit"])
    is_regression = any(isinstance(each, Unstandardize) for _, each in model.named_modules())
    if notes.job is None and header["class_names"] and not is_regression:
        notes = notes._replace(job="classes")
    elif notes.job is None and model.fit_notes.is_assigned:
        notes = with_job(notes, model.job)
    model.fit_notes = notes._replace(
        feature_names=header["feature_names"] or notes.feature_names,
        label_names=header.get("data", {}).get("label_names") or notes.label_names,
    )


def _matched(saved: Any, paths: list[str], own: Any) -> dict[str, Any]:
    """A saved optimizer's state, for the parameters at `paths`. Any other starts afresh."""
    if saved is None:
        raise ValueError("it was saved without an optimizer. Load the model alone.")
    history = dict(zip(saved["params"], zip(saved["steps"], saved["moments"])))
    if lost := [path for path, (steps, _) in history.items() if steps and path not in paths]:
        raise ValueError(
            f"its optimizer had trained {lost}, which this one lacks. "
            "Make this one from model.parameters(), or load the model alone."
        )
    matched = [history.get(path, (0, np.zeros_like(m))) for path, m in zip(paths, own["moments"])]
    return saved | {"steps": [t for t, _ in matched], "moments": [m for _, m in matched]}


def _read(path: Path) -> tuple[Any, dict[str, Array], dict[str, Array]]:
    """The header, with the moments put back in it, the model's arrays, and format 3's others."""
    with open(path, "rb") as file:
        limit, size = max(_ALWAYS_UNPACKED, _MOST_GROWTH * os.path.getsize(path)), 0
        try:
            archive = np.load(file, allow_pickle=False)
            size = sum(entry.file_size for entry in archive.zip.infolist())
            if size <= limit:
                arrays = dict(archive)
                header = json.loads(arrays[_HEADER].item())
                if header["format"] in range(1, _FORMAT + 1) and (state := header["optimizer"]):
                    keys = (f"optimizer/{i}" for i in range(len(state["steps"])))
                    state["moments"] = [arrays[key] for key in keys]
        except Exception as error:  # a broken archive can fail in a dozen ways
            raise ValueError(
                f"{path} is damaged, or was not written by tg.save. Use another copy."
            ) from error
    if size > limit:
        raise ValueError(
            f"{path} would unpack to {size:,} bytes, and the limit for its size is {limit:,}. "
            "tg.save doesn't compress, so use the file as it was written."
        )
    if header["format"] not in range(1, _FORMAT + 1):
        raise ValueError(f"{path} has format {header['format']}. Upgrade tinygrad_iris to read it.")
    of_model = {k.removeprefix("model/"): v for k, v in arrays.items() if k.startswith("model/")}
    return header, of_model, {k: v for k, v in arrays.items() if k.startswith("functions/")}


def _write_atomically(path: Path, arrays: dict[str, Any]) -> None:
    target = os.path.realpath(path)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    draft = f"{target}.{os.urandom(4).hex()}.tmp"
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):  # a private file stays private
                shutil.copymode(target, draft)
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


def _paths(model: Module, optimizer: Optimizer) -> list[str]:
    """Where in the model each of the optimizer's parameters is."""
    if isinstance(optimizer, list | tuple | dict):
        raise TypeError(
            f"a file holds one optimizer, not a {type(optimizer).__name__}. Give each part of the "
            "model a file of its own, with its optimizer."
        )
    paths = {p: path for path, p in model.named_parameters()}
    if outside := [p.name or f"one of shape {p.shape}" for p in optimizer.params if p not in paths]:
        raise ValueError(
            f"the optimizer holds tensors from outside this model: {', '.join(map(str, outside))}. "
            "Put them in the model, or make the optimizer anew."
        )
    return [paths[p] for p in optimizer.params]
