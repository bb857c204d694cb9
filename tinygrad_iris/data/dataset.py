"""`Dataset`, and the ways to cut one up."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_MOST_CLASSES = 1000  # unless there are more rows, a larger whole number is a value such as a price


@dataclass(eq=False, repr=False)
class Dataset:
    """Samples `x` of any shape, their class numbers or values `y` (or None), and their names.

    `class_names` is empty for values. If it isn't given, a vector of whole numbers from 0 is
    classes when all are under 1,000 or the number of rows. `label_names` are the columns that `y`
    was read from, and `categories` the values of each text column that became one-hot features.

    >>> tg.data.load_iris()
    Dataset(150 rows, 4 features, classes ['setosa', 'versicolor', 'virginica'])
    >>> tg.data.Dataset([[54, 2], [310, 9]], [250_000, 3_000_000])
    Dataset(2 rows, 2 features, values)
    """

    x: NDArray[Any]
    y: Any
    feature_names: list[str] = field(default_factory=list)
    class_names: list[str] = None  # type: ignore[assignment]  # always a list once it is settled
    label_names: list[str] = field(default_factory=list)
    categories: dict[str, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if any(
            np.any(getattr(part, "mask", False))
            for part in (self.x, self.y)
            if isinstance(part, np.ndarray)
        ):
            raise ValueError(
                "this masked array has hidden cells. Use .filled(value), or drop them."
            )
        self.x, self.feature_names = _named(self.x, self.feature_names)
        if self.y is not None:
            self.y, self.label_names = _named(self.y, self.label_names)
        if self.x.ndim == 0:
            raise ValueError(f"x needs a row for each example, but it is just {self.x}")
        columns = range(self.x.shape[1] if self.x.ndim == 2 else 0)
        self.feature_names = self.feature_names or [f"feature {i}" for i in columns]
        if len(self.feature_names) != len(columns):
            n = len(self.feature_names)
            raise ValueError(f"{n} feature names need x of shape (rows, {n}), not {self.x.shape}")
        if self.y is not None:
            self.y = _finite_numbers(self.y)
            if len(self.y) != len(self.x):
                raise ValueError(f"x has {len(self.x)} rows but y has {len(self.y)}")
        names = range(_count_classes(self.y)) if self.class_names is None else self.class_names
        self.class_names = [*map(str, names)]
        if self.class_names and self.y is not None:
            if self.y.ndim != 1:
                raise ValueError(f"y must be a vector of class numbers, not shape {self.y.shape}")
            self.y = _class_numbers(self.y, len(self.class_names))

    def __len__(self) -> int:
        return len(self.x)

    def __repr__(self) -> str:
        row = f"{self.x.shape[1]} features" if self.x.ndim == 2 else f"shape {self.x.shape[1:]}"
        y = "no labels" if self.y is None else "values"
        y = f"classes {self.class_names}" if self.class_names else y
        return f"Dataset({len(self)} rows, {row}, {y})"

    def take(self, rows: Any) -> Dataset:
        """The dataset with only these rows: a mask, a slice or row numbers."""
        if isinstance(rows, int | np.integer):
            raise ValueError(f"take needs several rows. For only one, write take([{rows}]).")
        return replace(self, x=self.x[rows], y=None if self.y is None else self.y[rows])


def _named(values: Any, names: list[str]) -> tuple[NDArray[Any], list[str]]:
    """A data frame brings its own names. If `names` are those in another order, it follows them."""
    columns = list(getattr(values, "columns", []))
    array, names = np.asarray(values), [*map(str, names)]
    if not columns or not all(isinstance(column, str) for column in columns):
        return array, names
    if sorted(set(names)) == sorted(columns):
        return array[:, [columns.index(name) for name in names]], names
    return array, names or columns


def describe(dataset: Dataset) -> dict[str, Any]:
    """All that `read_csv(like=...)` needs to know of a dataset, in types that JSON keeps."""
    return {
        "feature_names": list(dataset.feature_names),
        "class_names": list(dataset.class_names),
        "label_names": list(dataset.label_names),
        "categories": {column: list(names) for column, names in dataset.categories.items()},
        "y_is_matrix": np.ndim(dataset.y) == 2,
    }


def train_test_split(
    dataset: Dataset, test_size: float = 0.2, seed: int | None = 0, stratify: bool = True
) -> tuple[Dataset, Dataset]:
    """Shuffle the rows, and set aside a fraction or a number of them for testing.

    Each class keeps its proportion in both parts. `stratify=False` gives scikit-learn's rows.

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
    if stratify and dataset.class_names and dataset.y is not None:
        # Spread each class evenly over [0, 1]. The lowest places then hold each in proportion.
        labels, places = dataset.y[order], np.empty(n)
        for rows in np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()):
            places[rows] = (np.arange(len(rows)) + 0.5) / len(rows) if len(rows) > 1 else 1
        in_test[np.argsort(places, kind="stable")] = in_test.copy()
    return dataset.take(order[~in_test]), dataset.take(order[in_test])


def one_hot(y: ArrayLike, n_classes: int | None = None) -> NDArray[np.float64]:
    """For each class number, a row of zeros with a 1 in that place, along a new last axis.

    >>> tg.data.one_hot([0, 2])
    array([[1., 0., 0.],
           [0., 0., 1.]])
    """
    numbers = _class_numbers(_finite_numbers(np.atleast_1d(y)), n_classes).reshape(np.shape(y))
    classes = np.arange(n_classes or numbers.max(initial=0) + 1)
    return np.equal.outer(numbers, classes).astype(np.float64)


def batches(
    x: ArrayLike, y: ArrayLike, size: int = 32, rng: np.random.Generator | None = None
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Every row once, `size` at a time: in order, or shuffled by a NumPy generator `rng`.

    >>> [y.tolist() for x, y in tg.data.batches(np.eye(3), [0, 1, 2], 2)]
    [[0, 1], [2]]
    """
    x, y = np.asarray(x), np.asarray(y)
    if x.ndim == 0 or y.ndim == 0:
        raise TypeError(
            "batches takes samples, labels and a size, as in batches(data.x, data.y, 32). "
            "With no labels, pass x twice: `for batch, _ in batches(x, x, 32)`."
        )
    if len(x) != len(y) or size < 1:
        raise ValueError(f"can't cut {len(x)} rows of x and {len(y)} of y into batches of {size}")
    order = rng.permutation(len(x)) if rng else np.arange(len(x))
    cuts = (order[start : start + size] for start in range(0, len(x), size))
    return ((x.take(rows, axis=0), y.take(rows, axis=0)) for rows in cuts)


def _finite_numbers(y: ArrayLike) -> NDArray[Any]:
    y = np.asarray(y)
    if y.ndim == 0 or y.dtype.kind not in "biuf":
        raise ValueError(
            f"y must hold numbers for each row, not {y.dtype} of shape {y.shape}. "
            "Number the classes with `names, y = np.unique(labels, return_inverse=True)`."
        )
    if (wrong := ~np.isfinite(y)).any():
        raise ValueError(f"row {wrong.nonzero()[0][0]} of y has {y[wrong][0]}. Leave that row out.")
    return y


def _count_classes(y: NDArray[Any] | None) -> int:
    """How many classes `y` numbers, or 0 if it holds values."""
    if y is None or y.ndim != 1 or (y < 0).any() or (y % 1).any():
        return 0
    n_classes = int(y.max(initial=0)) + 1
    return n_classes if n_classes <= max(_MOST_CLASSES, len(y)) else 0


def _class_numbers(y: NDArray[Any], n_classes: int | None) -> NDArray[np.int64]:
    if (wrong := (y < 0) | (y >= (n_classes or math.inf)) | (y % 1 != 0)).any():
        valid = f"from 0 to {n_classes - 1}" if n_classes else "from 0 up"
        raise ValueError(
            f"class numbers are whole, {valid}, but row {wrong.nonzero()[0][0]} has {y[wrong][0]}"
        )
    return y.astype(np.int64)
