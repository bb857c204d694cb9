import pytest

from tinygrad_iris.data import read_csv


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """`read_csv` for a file's text or bytes."""
    path = tmp_path_factory.mktemp("csv") / "table.csv"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_csv(path, **options)

    return read
