"""`fit`: the loop of examples/train_loop.py, with metrics, guards and a quicker second path.

Where it can, it replays a compiled step, and then a breakpoint in the inner loop never fires. To
follow each step there, pass `compile=False`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..data.dataset import Dataset
from ..engine.op import Array
from ..engine.support.random import generator  # the NumPy generator that `tg.manual_seed` seeds
from ..nn.losses import cross_entropy
from ..nn.module import Module
from ..optim.adam import Adam
from .compiled.shortcut import Compiled
from .early_stopping import EarlyStopping
from .support.guard import Guard
from .support.preparation import Task, check_settings
from .support.progress import Progress

_STEPS_AT_ONCE = 64  # a replay gives the model its parameters this often, so Ctrl-C loses no more


def fit(
    model: Module,
    x: ArrayLike,
    y: ArrayLike,
    optimizer: Any = None,
    loss: Callable[[Any, Any], Any] = cross_entropy,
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
    epochs without a lower validation loss, and the best parameters come back. `callback(epoch,
    metrics)` runs after each epoch, counted from 1, and stops training by returning True. However
    it ends, even by Ctrl-C, the model keeps what it has learned, and is left in evaluation mode.

    For speed, it records a step once and replays it where it can, with the same results. With
    `compile=False`, every step is a forward pass, a backward pass and an update.

    >>> tg.manual_seed(0)
    >>> iris, model = tg.data.load_iris(), tg.nn.Linear(4, 3)
    >>> tg.fit(model, iris.x, iris.y, verbose=False)["accuracy"][-1] > 0.95
    True
    """
    check_settings(model, optimizer, loss, epochs, batch_size, patience, validation)
    optimizer = optimizer or Adam(model.parameters(), lr=0.01)
    task = Task(model, optimizer, loss, (x, y), validation, batch_size)  # it checks and holds them
    guard = Guard(task)  # it stops at a NaN, and says where that began
    compiled = Compiled(task, is_on=compile, has_callback=bool(callback))
    early_stopping = EarlyStopping(model, optimizer, patience, verbose)

    with guard, early_stopping, Progress(epochs, verbose) as progress:
        for epoch in range(1, epochs + 1):
            compiled.catch_up()  # with what a callback has changed
            with task.training_mode():
                for batches in shuffled_batches(len(task.x), batch_size, task.smallest_batch):
                    if compiled.replay(batches):  # the usual path for the library's own layers
                        continue
                    for x_batch, y_batch in guard.watch(batches):  # or else take the steps
                        optimizer.zero_grad()
                        batch_loss = task.loss_of(model(x_batch), y_batch)  # `loss`, with checks
                        batch_loss.backward()
                        guard.check(batch_loss)
                        optimizer.step()

            metrics = guard.checked(compiled.metrics() or task.metrics())
            progress.update(epoch, metrics)
            early_stopping.update(epoch, metrics)
            answer = callback and callback(epoch, metrics)
            if answer is True or answer is np.True_ or early_stopping.should_stop:
                break
    return progress.history


def shuffled_batches(n_samples: int, batch_size: int, smallest: int) -> list[list[Array]]:
    """The indices of each batch's samples, in runs of a few dozen batches."""
    order = generator().permutation(n_samples)
    batches = [order[start : start + batch_size] for start in range(0, n_samples, batch_size)]
    if len(batches[-1]) < smallest:  # BatchNorm needs two samples, so a last one joins the others
        batches[-2:] = [np.concatenate(batches[-2:])]
    return [batches[at : at + _STEPS_AT_ONCE] for at in range(0, len(batches), _STEPS_AT_ONCE)]
