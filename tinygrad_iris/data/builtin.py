"""The tables that come with the library. tables/CREDITS.md says who gathered them."""

import os
from collections.abc import Sequence

import numpy as np

from .csv.reader import read_csv
from .dataset import Dataset

_TABLES = os.path.join(os.path.dirname(__file__), "tables")
_TENSORFLOW_TEST_ROWS = [
    *(0, 13, 20, 23, 24, 32, 33, 39, 53, 61, 62, 66, 72, 74, 79),
    *(82, 85, 86, 88, 89, 91, 97, 102, 103, 108, 113, 121, 133, 139, 144),
]


def load_iris(features: Sequence[str | int] | None = None) -> Dataset:
    """Anderson's 150 irises, as Fisher published them: four measurements, three species."""
    return read_csv(os.path.join(_TABLES, "iris.csv"), features=features)


def load_iris_tensorflow() -> tuple[Dataset, Dataset]:
    """The 120 training and 30 test irises of TensorFlow's tutorial."""
    iris = load_iris()
    iris.x[[34, 37]] = 4.9, 3.1, 1.5, 0.1  # two slips that it inherits from UCI's copy
    in_test = np.isin(np.arange(len(iris)), _TENSORFLOW_TEST_ROWS)
    return iris.take(~in_test), iris.take(in_test)


def load_penguins(features: Sequence[str | int] | None = None) -> Dataset:
    """The 342 Palmer penguins that have all four measurements, in three species.

    >>> tg.data.load_penguins().feature_names
    ['bill_length_mm', 'bill_depth_mm', 'flipper_length_mm', 'body_mass_g']
    """
    return read_csv(os.path.join(_TABLES, "penguins.csv"), features=features)


def load_digits() -> Dataset:
    """1,797 handwritten digits of 8 × 8 pixels in one channel, from 0 (paper) to 1 (ink).

    >>> tg.data.load_digits().x.shape
    (1797, 8, 8, 1)
    """
    with np.load(os.path.join(_TABLES, "digits.npz")) as file:
        return Dataset(file["counts"][..., np.newaxis] / 16, file["digits"])


def make_spirals(n: int = 300, noise: float = 0.1, seed: int | None = 0, arms: int = 3) -> Dataset:
    """`n` points on spiral arms, one class each. `noise` is their scatter about an arm, in radians.

    >>> tg.data.make_spirals(90, noise=0.2, seed=0)
    Dataset(90 rows, 2 features, classes ['arm 0', 'arm 1', 'arm 2'])
    """
    if not 2 <= arms <= n or noise < 0:
        raise ValueError(f"spirals need 2 <= arms <= n and noise >= 0, not {arms}, {n} and {noise}")
    rng = np.random.default_rng(seed)
    y, radius = np.arange(n) % arms, rng.uniform(0.05, 1, n)
    angle = 2 * np.pi * y / arms + 4 * radius + rng.normal(0, noise, n)
    x = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    return Dataset(x, y, ["x", "y"], [f"arm {arm}" for arm in range(arms)])
