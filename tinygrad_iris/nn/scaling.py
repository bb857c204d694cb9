"""Layers that bring features, or targets, to a common scale. They are saved, but not trained."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine.numpy_api.arrays import as_floats, refuse_matrix_or_mask
from ..engine.ops.elementwise import in_dtype_of
from ..engine.tensor import Tensor, as_tensor
from .module import Module
from .support.columns import by_name, columns_of, names_among
from .support.layer_checks import as_input, check_features, checked_sizes


class _Scaling(Module):
    """Two buffers: the mean and the standard deviation of each feature of some rows."""

    def __init__(self, rows: Any, n_features: int | None) -> None:
        name, self.columns = type(self).__name__, columns_of(rows)
        if (rows is None) == (n_features is None):
            raise TypeError(f"{name} takes either the training rows or n_features=")
        rows = np.zeros((1, *checked_sizes(n_features=n_features))) if rows is None else rows
        rows = _floats(rows)
        if rows.ndim < 2 or not rows.size:
            raise ValueError(f"{name} needs shape (rows, features), not {rows.shape}")
        if not np.isfinite(rows).all():
            where = tuple(np.argwhere(~np.isfinite(rows))[0])
            raise ValueError(f"row {where[0]} holds {rows[where]}. Drop or fill such rows first.")
        rounding = max(4 * float(np.finfo(rows.dtype).eps), 1e-14)
        rows = rows.reshape(-1, rows.shape[-1]).astype(np.float64)
        # In this unit no square overflows or vanishes, and a power of two rounds nothing.
        unit = 2.0 ** (np.frexp(np.abs(rows).max(axis=0))[1] - 1)
        # A constant feature's standard deviation is 0, or mere rounding: nothing to divide by.
        varies = np.ptp(rows / unit, axis=0) > rounding
        self.in_features = rows.shape[1]
        self.mean = Tensor(rows.mean(axis=0))
        self.scale = Tensor(np.where(varies, (rows / unit).std(axis=0) * unit, 1))


def _floats(rows: Any) -> Any:
    refuse_matrix_or_mask(rows)
    rows = np.asarray(rows)
    return as_floats(rows.astype(float) if rows.dtype == object else rows)  # as from a data frame


class Standardize(_Scaling):
    """A first layer that gives each feature of the training rows `x` mean 0 and variance 1.

    A data frame's columns go by their names. To load its buffers from a file, give `n_features`.

    >>> tg.nn.Standardize([[1.0, 10.0], [3.0, 30.0]])([3.0, 0.0])
    Tensor([ 1., -2.])
    """

    def __init__(self, x: ArrayLike | None = None, *, n_features: int | None = None) -> None:
        super().__init__(x, n_features)

    def forward(self, x: Any) -> Tensor:
        names = names_among(x, self.columns)
        x = as_input(x, self.mean) if self.mean.dtype == np.float32 else as_tensor(x)
        x = by_name(x, names, self.columns, "x")
        check_features(self, x, self.in_features, self.mean)
        return in_dtype_of(x, (x - self.mean) / self.scale)


class Unstandardize(_Scaling):
    """A last layer that turns outputs near 0 and 1 into the units of the training targets `y`.

    >>> tg.nn.Unstandardize([100_000, 300_000])([[0.0], [1.0]])
    Tensor([[200000.],
            [300000.]])
    """

    def __init__(self, y: Any = None, *, n_features: int | None = None) -> None:
        super().__init__(_floats(y)[:, None] if np.ndim(y) == 1 else y, n_features)

    def forward(self, x: ArrayLike) -> Tensor:
        x = as_tensor(x)
        if x.ndim > 1 or self.in_features > 1:  # a vector may hold one value for each row
            check_features(self, x, self.in_features, self.mean)
        return in_dtype_of(x, x * self.scale + self.mean)
