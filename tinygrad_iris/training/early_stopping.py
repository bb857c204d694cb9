"""Early stopping: end training when the validation loss stops falling, and go back to its best."""

import math
from collections.abc import Mapping
from typing import Any

from ..nn.module import Module
from ..optim.optimizer import Optimizer


class EarlyStopping:
    """However its block ends, it restores the best epoch. With no `patience`, it does nothing."""

    def __init__(self, model: Module, optimizer: Any, patience: int | None, verbose: bool) -> None:
        self.model, self.patience, self.verbose = model, patience, verbose
        self.optimizer = optimizer if isinstance(optimizer, Optimizer) else None
        self.best_epoch, self.best_loss, self.should_stop = 0, math.inf, False

    def update(self, epoch: int, metrics: Mapping[str, float]) -> None:
        if self.patience and metrics["val_loss"] < self.best_loss:
            self.best = self.model.state_dict(), self.optimizer and self.optimizer.state_dict()
            self.best_epoch, self.best_loss = epoch, metrics["val_loss"]
        self.should_stop = epoch - self.best_epoch == self.patience

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        if not self.best_epoch:
            return
        state, optimizer_state = self.best
        for path, value in self.model.state_dict().items():  # what `forward` has added since stays
            state.setdefault(path, value)
        self.model.load_state_dict(state)
        if self.optimizer and optimizer_state:
            self.optimizer.load_state_dict(optimizer_state)
        if self.verbose:
            epoch, loss = self.best_epoch, self.best_loss
            print(f"Kept the weights of epoch {epoch}, where val_loss was {loss:.4f}.")
