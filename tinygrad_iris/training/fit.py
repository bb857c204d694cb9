"""`fit`: the training loop."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..data.dataset import Dataset, batches
from ..engine.mode import using
from ..engine.op import Array
from ..engine.random import generator
from ..nn.losses import cross_entropy
from ..nn.module import Module
from ..optim.descent import Adam
from ..optim.optimizer import Optimizer
from .divergence import DivergenceGuard
from .evaluation import Loss, check_labels, in_mode, loss_of, measure
from .inputs import as_batch, examples
from .progress import Progress


def fit(
    model: Module,
    x: ArrayLike,
    y: ArrayLike,
    optimizer: Optimizer | None = None,
    loss: Loss = cross_entropy,
    epochs: int = 100,
    batch_size: int = 32,
    validation: Dataset | tuple[ArrayLike, ArrayLike] | None = None,
    patience: int | None = None,
    callback: Callable[[int, dict[str, float]], object] | None = None,
    verbose: bool = True,
) -> dict[str, list[float]]:
    """Train on shuffled batches, and return the metrics as they stood at each epoch's end.

    The default optimizer is `Adam(lr=0.01)`. With `patience`, training stops after that many
    epochs without a lower validation loss, and the best weights come back. `callback(epoch,
    metrics)` runs after each epoch, counted from 1, and stops training by returning True.
    Ctrl-C stops it too, and the model keeps what it has learned.

    >>> tg.manual_seed(0)
    >>> iris, model = tg.data.load_iris(), tg.nn.Linear(4, 3)
    >>> tg.fit(model, iris.x, iris.y, verbose=False)["accuracy"][-1] > 0.95
    True
    """
    _check_settings(optimizer, loss, epochs, batch_size, patience, validation)
    x, y = examples(model, x, y)
    measured = {"": (x, y)}
    if validation is not None:
        pair = (validation.x, validation.y) if isinstance(validation, Dataset) else validation
        measured["val_"] = examples(model, pair[0], pair[1], role="validation ")
    for rows in measured.values():
        check_labels(model, *rows, loss)
    params, modules = model.parameters(), list(model.named_modules().values())
    optimizer = optimizer or Adam(params, lr=0.01)
    if isinstance(optimizer, Optimizer) and set(params).isdisjoint(optimizer.params):
        raise ValueError("the optimizer holds another model's parameters. Make a new one for this.")
    guard = DivergenceGuard(
        list(dict.fromkeys([*params, *getattr(optimizer, "params", [])])),
        lambda x, y: loss_of(model(as_batch(x)), y, loss),
    )

    def train(epoch: int) -> None:
        for x_batch, y_batch in batches(x, y, batch_size, generator()):
            optimizer.zero_grad()
            guard.backward(x_batch, y_batch, epoch)
            optimizer.step()

    def metrics_after(epoch: int) -> dict[str, float]:
        metrics: dict[str, float] = {}
        for prefix, rows in measured.items():
            metrics |= {prefix + name: v for name, v in measure(model, *rows, loss).items()}
            if not math.isfinite(metrics[prefix + "loss"]):
                guard.fail(*rows, epoch, prefix + "loss")
        return metrics

    history: dict[str, list[float]] = {}
    best = _Best(model)
    try:
        # The guard explains an overflow better than NumPy's warnings would.
        with (
            Progress(epochs, verbose) as progress,
            using(recording=True),
            np.errstate(all="ignore"),
        ):
            for epoch in range(1, epochs + 1):
                with in_mode(modules, training=True):
                    train(epoch)
                with in_mode(modules, training=False):
                    metrics = metrics_after(epoch)
                for name, value in metrics.items():
                    history.setdefault(name, []).append(value)
                progress.update(epoch, metrics)
                if patience:
                    best.consider(epoch, metrics["val_loss"])
                answer = callback and callback(epoch, metrics)
                if answer is True or answer is np.True_ or epoch - best.epoch == (patience or -1):
                    break
    except KeyboardInterrupt:
        print(f"Interrupted after {len(history.get('loss', []))} whole epochs.", file=sys.stderr)
    finally:
        model.zero_grad()
    if best.state:
        model.load_state_dict(best.state)
        if verbose:
            print(f"Kept the weights of epoch {best.epoch}, where val_loss was {best.loss:.4f}.")
    return history


class _Best:
    """The weights with the lowest validation loss so far."""

    def __init__(self, model: Module) -> None:
        self.model, self.epoch, self.loss = model, 0, math.inf
        self.state: dict[str, Array] = {}

    def consider(self, epoch: int, loss: float) -> None:
        if loss < self.loss:
            self.epoch, self.loss, self.state = epoch, loss, self.model.state_dict()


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
