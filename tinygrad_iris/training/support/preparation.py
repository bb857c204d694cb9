"""Before `fit`'s loop: checking its settings and its data, and settling the model's job."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...data.dataset import Dataset
from ...engine.op import Array
from ...engine.support.mode import using
from ...engine.tensor import Tensor
from ...nn.module import Module
from ...nn.normalization import BatchNorm
from ...nn.support.fit_notes import FitNotes
from ...nn.support.mode import ForcedMode, evaluating
from .. import job
from ..evaluation import Evaluator
from ..job import Loss
from .inputs import InputSpec, as_batch, as_output, blocks, columns_of, output_of


def check_settings(
    optimizer: Any, loss: Any, epochs: int, batch_size: int, patience: int | None, validation: Any
) -> None:
    if isinstance(optimizer, str | type) or not callable(loss):
        raise TypeError(
            "pass the optimizer and the loss themselves, as in "
            "optimizer=tg.optim.Adam(model.parameters()), loss=tg.mse_loss"
        )
    counts = {
        "epochs": epochs,
        "batch_size": batch_size,
        "patience": 1 if patience is None else patience,
    }
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise ValueError(f"{name} must be a whole number of at least 1, not {count!r}")
    if patience and validation is None:
        raise ValueError("patience watches the validation loss, so pass validation=(x, y) too")
    is_pair = isinstance(validation, tuple | list) and len(validation) == 2
    if not (validation is None or is_pair or isinstance(validation, Dataset)):
        raise TypeError("validation must be a Dataset or a pair (x, y). See train_test_split.")


class Task:
    """A model, its loss and its checked data. Making one changes nothing yet."""

    def __init__(
        self, model: Module, loss: Loss, training: Any, validation: Any, batch_size: int
    ) -> None:
        self.model, self.loss, spec = model, loss, InputSpec(model)
        x_columns = _columns(columns_of(training[0]), known=spec.notes.x_columns)
        y_columns = _columns(columns_of(training[1]), known=spec.notes.y_columns)
        spec.notes = FitNotes(x_columns=x_columns, y_columns=y_columns)
        self.x, self.y = x, y = spec.samples(*training)
        parts = {"": (x, y)}
        if isinstance(validation, Dataset):
            validation = validation.x, validation.y
        if validation is not None:
            parts["val_"] = spec.samples(validation[0], validation[1], role="validation ")

        with evaluating(), np.errstate(all="ignore"):
            for x_part, y_part in parts.values():
                output = output_of(model, x_part[:2])
                job.check_output(output, loss)
                for block in blocks(len(y_part), spec.block_size(x_part)):
                    job.check_targets(output, y_part[block], loss)
        its_job = job.job_for(loss, output, y)
        self.notes = FitNotes(
            its_job, job.name_of(loss), x.ndim - 1, y.ndim - 1, x_columns, y_columns
        )
        # For each prefix of the metrics' names, what measures them.
        self.evaluators = {
            prefix: Evaluator(model, loss, its_job, *part, spec.block_size(part[0]))
            for prefix, part in parts.items()
        }
        has_batch_norm = any(isinstance(each, BatchNorm) for _, each in model.named_modules())
        self.smallest_batch = 2 if has_batch_norm and batch_size > 1 else 1  # to have a variance

    def batch(self, indices: Array) -> tuple[Any, Array]:
        return as_batch(self.x.take(indices, axis=0)), self.y.take(indices, axis=0)

    def loss_of(self, output: Any, y: Array) -> Tensor:
        """The loss to take the gradient of."""
        result = job.loss_of(as_output(output), y, self.loss)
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
            parts = self.evaluators.items()
            return {prefix + name: value for prefix, of in parts for name, value in of().items()}

    @contextmanager
    def training_mode(self) -> Iterator[None]:
        # The guard explains an overflow better than NumPy's warnings would.
        with using(recording=True), ForcedMode(training=self.model), np.errstate(all="ignore"):
            yield


def _columns(given: list[str] | None, known: list[str] | None) -> list[str] | None:
    """The model is used to the order that an earlier run saw, unless these are other columns."""
    return known if given is None or sorted(given) == sorted(known or []) else given
