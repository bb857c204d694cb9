"""`fit`: the training loop."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..data.dataset import Dataset
from ..engine.op import Array
from ..nn.losses import cross_entropy
from ..nn.module import Module
from ..optim.descent import Adam
from ..optim.optimizer import Optimizer
from .epochs import Epochs, settle, training_loss
from .guard import Guard
from .job import Loss
from .progress import Progress


def fit(
    model: Module,
    x: ArrayLike,
    y: ArrayLike,
    optimizer: Any = None,
    loss: Loss = cross_entropy,
    epochs: int = 100,
    batch_size: int = 32,
    validation: Dataset | tuple[ArrayLike, ArrayLike] | None = None,
    patience: int | None = None,
    callback: Callable[[int, dict[str, float]], object] | None = None,
    verbose: bool = True,
    compile: bool = True,
) -> dict[str, list[float]]:
    """Train on shuffled batches, and return the metrics as they stood at each epoch's end.

    The default optimizer is `Adam(lr=0.01)`. With `patience`, training stops after that many
    epochs without a lower validation loss, and the best weights come back. `callback(epoch,
    metrics)` runs after each epoch, counted from 1, and stops training by returning True. After
    Ctrl-C or an error, the model keeps what it has learned. A step that holds no code of yours is
    traced once and then replayed, unless `compile=False`.

    >>> tg.manual_seed(0)
    >>> iris, model = tg.data.load_iris(), tg.nn.Linear(4, 3)
    >>> tg.fit(model, iris.x, iris.y, verbose=False)["accuracy"][-1] > 0.95
    True
    """

    def step(x_batch: Array, y_batch: Array) -> None:
        optimizer.zero_grad()
        batch_loss = training_loss(model, x_batch, y_batch, loss)
        batch_loss.backward()
        guard.check(batch_loss)
        optimizer.step()

    _check_settings(optimizer, loss, epochs, batch_size, patience, validation)
    pair = (validation.x, validation.y) if isinstance(validation, Dataset) else validation
    earlier_notes = model.fit_notes
    measures = settle(model, loss, (x, y), pair)
    optimizer = optimizer or Adam(model.parameters(), lr=0.01)
    guard, best = Guard(model, optimizer), _Best(model, optimizer)
    run = Epochs(step, guard, measures, batch_size, compile)

    history: dict[str, list[float]] = {}
    try:
        with Progress(epochs, verbose) as progress:
            for epoch in range(1, epochs + 1):
                metrics = run.train_and_measure(epoch)
                for name, value in metrics.items():
                    history.setdefault(name, []).append(value)
                progress.update(epoch, metrics)
                if patience and metrics["val_loss"] < best.loss:
                    run.hand_over()
                    best.keep(epoch, metrics["val_loss"])
                if callback:
                    run.hand_over(may_change=True)
                answer = callback and callback(epoch, metrics)
                if answer is True or answer is np.True_ or epoch - best.epoch == (patience or -1):
                    break
    except KeyboardInterrupt:
        print(f"Interrupted after {len(history.get('loss', []))} whole epochs.", file=sys.stderr)
        raise
    except (ValueError, TypeError):
        if not history:  # the run was refused, so the model's job is what it was
            vars(model)["fit_notes"] = earlier_notes
        raise
    finally:
        run.hand_over()
        model.zero_grad()
        best.restore(verbose)
    return history


class _Best:
    """The model and the optimizer as they were at the lowest validation loss so far."""

    def __init__(self, model: Module, optimizer: Any) -> None:
        self.model, self.epoch, self.loss = model, 0, math.inf
        self.optimizer = optimizer if isinstance(optimizer, Optimizer) else None

    def keep(self, epoch: int, loss: float) -> None:
        self.states = self.model.state_dict(), self.optimizer and self.optimizer.state_dict()
        self.epoch, self.loss = epoch, loss

    def restore(self, verbose: bool) -> None:
        if not self.epoch:
            return
        state, optimizer_state = self.states
        for path, value in self.model.state_dict().items():  # what `forward` has added since stays
            state.setdefault(path, value)
        self.model.load_state_dict(state)
        if self.optimizer and optimizer_state:
            self.optimizer.load_state_dict(optimizer_state)
        if verbose:
            print(f"Kept the weights of epoch {self.epoch}, where val_loss was {self.loss:.4f}.")


def _check_settings(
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
