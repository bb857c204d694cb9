"""Examples to learn from, with a class or values for each: the bundled ones, and your own."""

from .builtin import load_digits, load_iris, load_iris_tensorflow, load_penguins, make_spirals
from .csv.reader import read_csv
from .dataset import Dataset, batches, one_hot, train_test_split

__all__ = ["Dataset", "train_test_split", "one_hot", "batches", "read_csv"]
__all__ += ["load_iris", "load_iris_tensorflow", "load_penguins", "load_digits", "make_spirals"]
