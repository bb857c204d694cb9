"""`Dataset`, and the ways to cut one up."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(eq=False, repr=False)
class Dataset:
    """Rows of features `x`, their class numbers `y`, and the names of both.

    `y` is None for rows that have no labels. `label_names` are the columns that it was read from.

    >>> tg.data.load_iris()
    Dataset(150 rows, 4 features, classes ['setosa', 'versicolor', 'virginica'])
    """

    x: NDArray[Any]
    y: Any
    feature_names: list[str] = field(default_factory=list)
    class_names: list[str] = field(default_factory=list)
    label_names: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.x = np.asarray(self.x)
        if self.x.ndim != 2:
            raise ValueError(f"x needs the shape (rows, features), not {self.x.shape}")
        columns = range(self.x.shape[1])
        self.feature_names = [*map(str, self.feature_names)] or [f"feature {i}" for i in columns]
        if len(self.feature_names) != len(columns):
            raise ValueError(f"x has {len(columns)} features, but {len(self.feature_names)} names")
        self.class_names = [*map(str, self.class_names)]
        if self.y is not None:
            self.y, n_classes = _class_numbers(self.y, len(self.class_names))
            self.class_names = self.class_names or [str(i) for i in range(n_classes)]
            if len(self.y) != len(self.x):
                raise ValueError(f"x has {len(self.x)} rows but y has {len(self.y)}")

    def __len__(self) -> int:
        return len(self.x)

    def __repr__(self) -> str:
        return f"Dataset({len(self)} rows, {self.x.shape[1]} features, classes {self.class_names})"

    def take(self, rows: Any) -> Dataset:
        """The dataset with only these rows: a mask, a slice or row numbers."""
        return replace(self, x=self.x[rows], y=None if self.y is None else self.y[rows])


def train_test_split(
    dataset: Dataset, test_size: float = 0.2, seed: int | None = 0, stratify: bool = True
) -> tuple[Dataset, Dataset]:
    """Shuffle the rows, and set aside a share of them, or a number of them, for testing.

    Each class keeps its share in both parts. `stratify=False` gives scikit-learn's rows instead.

    >>> train, test = tg.data.train_test_split(tg.data.load_iris())
    >>> np.bincount(test.y)
    array([10, 10, 10])
    """
    if not isinstance(dataset, Dataset):
        raise TypeError("pass the rows and labels together, as train_test_split(Dataset(x, y))")
    n = len(dataset)
    n_test = test_size if isinstance(test_size, int | np.integer) else math.ceil(test_size * n)
    if not 0 < n_test < n:
        raise ValueError(f"test_size={test_size} must leave some of the {n} rows in each part")
    order = np.random.RandomState(seed).permutation(n)
    in_test = np.arange(n) < n_test
    if stratify and dataset.y is not None:
        # Spread each class evenly over [0, 1]. The lowest places then hold a fair share of each.
        labels, places = dataset.y[order], np.empty(n)
        for rows in np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()):
            places[rows] = (np.arange(len(rows)) + 0.5) / len(rows) if len(rows) > 1 else 1
        in_test[np.argsort(places, kind="stable")] = in_test.copy()
    return dataset.take(order[~in_test]), dataset.take(order[in_test])


def one_hot(y: ArrayLike, n_classes: int | None = None) -> NDArray[np.float64]:
    """For each class number, a row of zeros with a 1 in that place.

    >>> tg.data.one_hot([0, 2])
    array([[1., 0., 0.],
           [0., 0., 1.]])
    """
    numbers, n_classes = _class_numbers(y, n_classes)
    return np.equal.outer(numbers, np.arange(n_classes)).astype(np.float64)


def batches(
    x: ArrayLike, y: ArrayLike, size: int, rng: np.random.Generator | None = None
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Every row once, `size` at a time: in order, or shuffled by a NumPy generator `rng`.

    >>> [y.tolist() for x, y in tg.data.batches(np.eye(3), [0, 1, 2], 2)]
    [[0, 1], [2]]
    """
    x, y = np.asarray(x), np.asarray(y)
    if len(x) != len(y) or size < 1:
        raise ValueError(f"can't cut {len(x)} rows of x and {len(y)} of y into batches of {size}")
    order = rng.permutation(len(x)) if rng else np.arange(len(x))
    cuts = (order[start : start + size] for start in range(0, len(x), size))
    return ((x.take(rows, axis=0), y.take(rows, axis=0)) for rows in cuts)


def _class_numbers(y: ArrayLike, n_classes: int | None) -> tuple[NDArray[np.int64], int]:
    y = np.asarray(y)
    if y.ndim != 1 or y.dtype.kind not in "biuf":
        raise ValueError(
            f"y must be a vector of class numbers, not {y.dtype} of shape {y.shape}. "
            "Number the classes with `names, y = np.unique(labels, return_inverse=True)`."
        )
    wrong = ~((y >= 0) & (y < (n_classes or math.inf)) & (y == np.floor(y * 1.0)))
    if wrong.any():
        valid = f"from 0 to {n_classes - 1}" if n_classes else "from 0 up"
        raise ValueError(
            f"class numbers are whole, {valid}, but row {wrong.argmax()} has {y[wrong][0]}"
        )
    return y.astype(np.int64), n_classes or int(y.max(initial=0)) + 1
