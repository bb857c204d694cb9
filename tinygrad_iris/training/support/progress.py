"""Showing how training goes: one live line on a screen, or a few plain lines in a log."""

import math
import os
import sys
import time
from contextlib import suppress
from typing import Self

_REDRAW_SECONDS = 0.1
_LINES_IN_A_LOG = 5


class Progress:
    """Keeps and reports each epoch's metrics. On leaving its block, it shows the last of them."""

    def __init__(self, epochs: int, verbose: bool) -> None:
        self.epochs, self.verbose = epochs, verbose
        in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
        self.in_terminal = hasattr(sys.stdout, "isatty") and sys.stdout.isatty()
        self.live = verbose and (in_notebook or self.in_terminal)
        self.started, self.drawn, self.length = time.monotonic(), -math.inf, 0
        self.epoch, self.logged, self.epochs_per_line = 0, 0, math.ceil(epochs / _LINES_IN_A_LOG)
        self.metrics: dict[str, float] = {}
        self.history: dict[str, list[float]] = {}

    def __enter__(self) -> Self:
        return self

    def update(self, epoch: int, metrics: dict[str, float]) -> None:
        self.epoch, self.metrics = epoch, dict(metrics)
        for name, value in metrics.items():
            self.history.setdefault(name, []).append(value)
        if self.live and (now := time.monotonic()) - self.drawn >= _REDRAW_SECONDS:
            self.drawn = now
            left = round((now - self.started) / epoch * (self.epochs - epoch))
            self._draw(f"  {left // 60}:{left % 60:02} left")
        elif self.verbose and not self.live and epoch % self.epochs_per_line == 0:
            self._log()

    def __exit__(self, *exception: object) -> None:
        if self.live and self.epoch:
            self._draw("")
            print()
        elif self.verbose and self.logged < self.epoch:
            self._log()

    def _line(self) -> str:
        values = "  ".join(f"{name} {value:#.4g}" for name, value in self.metrics.items())
        return f"epoch {self.epoch:{len(str(self.epochs))}}/{self.epochs}  {values}"

    def _log(self) -> None:
        print(self._line(), flush=hasattr(sys.stdout, "flush"))
        self.logged = self.epoch

    def _draw(self, ending: str) -> None:
        line, room = self._line() + ending, sys.maxsize
        with suppress(OSError, ValueError, AttributeError):  # a notebook has no width
            if self.in_terminal:
                room = (os.get_terminal_size(sys.stdout.fileno()).columns or 80) - 1
        if len(line) > room:  # a line that wraps can't be drawn over
            line = line.replace("accuracy", "acc").replace("  ", " ")[:room]
        print(f"\r{line:{min(self.length, room)}}", end="", flush=hasattr(sys.stdout, "flush"))
        self.length = len(line)
