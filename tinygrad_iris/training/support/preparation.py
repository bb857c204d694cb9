"""Before `fit`'s loop: checking its settings and its data, and settling the model's job."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...data.dataset import Dataset
from ...engine.op import Array
from ...engine.support.mode import using
from ...engine.tensor import Tensor
from ...nn.losses import mse_loss
from ...nn.module import Module
from ...nn.normalization import BatchNorm
from ...nn.support.columns import columns_of, names_among
from ...nn.support.fit_notes import OWN_LOSS
from ...nn.support.mode import ForcedMode, evaluating
from ...optim.support.state import choose_units
from .. import job
from ..evaluation import Evaluator
from ..job import Loss
from .inputs import InputSpec, as_batch, as_output, blocks, check_model
from .probe import Probe


def check_settings(
    model: Any,
    optimizer: Any,
    loss: Any,
    epochs: int,
    batch_size: int,
    patience: int | None,
    validation: Any,
) -> None:
    check_model(model)
    if isinstance(optimizer, list | tuple | dict):
        raise TypeError(
            f"fit takes one optimizer, not a {type(optimizer).__name__}. Give one optimizer all of "
            "model.parameters(), or write the training loop yourself and step each."
        )
    if isinstance(optimizer, str | type) or not callable(loss):
        raise TypeError(
            "pass the optimizer and the loss themselves, as in "
            "optimizer=tg.optim.Adam(model.parameters()), loss=tg.mse_loss"
        )
    counts = {"epochs": epochs, "batch_size": batch_size}
    counts |= {} if patience is None else {"patience": patience}
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise ValueError(f"{name} must be a whole number of at least 1, not {count!r}")
    if patience and validation is None:
        raise ValueError("patience watches the validation loss, so pass validation=(x, y) too")
    is_pair = isinstance(validation, tuple | list) and len(validation) == 2
    if not (validation is None or is_pair or isinstance(validation, Dataset)):
        raise TypeError("validation must be a Dataset or a pair (x, y). See train_test_split.")


class Task:
    """A model with its optimizer, its loss and its checked data."""

    def __init__(
        self, model: Module, optimizer: Any, loss: Loss, data: Any, validation: Any, batch_size: int
    ) -> None:
        self.model, self.optimizer, self.loss, spec = model, optimizer, loss, InputSpec(model)
        spec.check_order(data[0], names_among(data[0], spec.x_names))
        spec.notes = earlier = spec.notes._replace(
            x_columns=_columns(data[0], spec.notes.x_columns, spec.x_names),
            y_columns=_columns(data[1], spec.notes.y_columns, spec.y_names),
        )
        self.x, self.y = x, y = spec.samples(*data)
        parts = {"": (x, y)}
        if isinstance(validation, Dataset):
            names = validation.feature_names if columns_of(data[0]) else []  # as x goes, so does it
            validation = spec.table(validation.x, names), validation.y
        if validation is not None:
            parts["val_"] = spec.samples(validation[0], validation[1], role="validation ")

        with evaluating(), np.errstate(all="ignore"):
            probes = {prefix: Probe(model, x_part) for prefix, (x_part, _) in parts.items()}
            for probe, (_, y_part) in zip(probes.values(), parts.values()):
                job.check_output(probe.output, loss)
                for block in blocks(len(y_part), probe.block_size(batch_size)):
                    job.check_targets(probe.output, y_part[block], loss)
        assigned = earlier.job if earlier.is_assigned else None
        its_job = job.job_for(loss, probes[""].output, y, assigned)
        self.notes = earlier._replace(
            job=its_job,
            is_assigned=its_job == assigned,
            loss=job.name_of(loss) or OWN_LOSS,
            x_axes=x.ndim - 1,
            y_axes=y.ndim - 1,
        )
        # For each prefix of the metrics' names, what measures them.
        self.evaluators = {
            prefix: Evaluator(model, loss, its_job, *part, probes[prefix].block_size(batch_size))
            for prefix, part in parts.items()
        }
        scale = probes[""].target_scale() if job.unwrapped(loss) is mse_loss else None
        self.target_scale = scale if choose_units(optimizer, scale is not None) else None
        has_batch_norm = any(isinstance(each, BatchNorm) for _, each in model.named_modules())
        self.smallest_batch = 2 if has_batch_norm and batch_size > 1 else 1  # to have a variance

    def batch(self, indices: Array) -> tuple[Any, Array]:
        return as_batch(self.x.take(indices, axis=0)), self.y.take(indices, axis=0)

    def loss_of(self, output: Any, y: Array) -> Tensor:
        """The loss to take the gradient of."""
        output = as_output(output)
        if self.target_scale is not None:  # or the target of the largest unit would drown the rest
            scale = self.target_scale.astype(output.dtype)
            output, y = output / scale, y / scale
        result = job.loss_of(output, y, self.loss)
        if not isinstance(result, Tensor):
            raise TypeError(f"the loss must return a Tensor, not a {type(result).__name__}")
        if not result.requires_grad:
            raise ValueError(
                "the loss depends on no parameter that could be trained. If all are frozen, "
                "unfreeze some with requires_grad_(True). If not, look for a .detach() or a "
                ".numpy() on the way."
            )
        return result

    def metrics(self) -> dict[str, float]:
        with evaluating(), np.errstate(all="ignore"):
            return {
                prefix + name: value
                for prefix, evaluator in self.evaluators.items()
                for name, value in evaluator().items()
            }

    @contextmanager
    def training_mode(self) -> Iterator[None]:
        # The guard explains an overflow better than NumPy's warnings would.
        with using(recording=True), ForcedMode(training=self.model), np.errstate(all="ignore"):
            yield


def _columns(frame: Any, seen: list[str] | None, likely: list[str] | None) -> list[str] | None:
    """The model is used to the order that an earlier run saw, unless these are other columns."""
    given = columns_of(frame)
    if given is None or sorted(given) == sorted(seen or []):
        return seen
    return likely if not seen and names_among(frame, likely) else given
