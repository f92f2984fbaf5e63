import pytest

from workbench.data.columns import Wanted
from workbench.data.load import load_data


@pytest.fixture
def load(tmp_path):
    """Load data, from the test's folder, for a model that needs the given names."""
    return lambda data, *names: load_data(data, Wanted(frozenset(names)), tmp_path)


@pytest.fixture
def read(tmp_path, load):
    """Write a file, and load it."""

    def read(content, *names, file="d.csv", **options):
        (tmp_path / file).write_bytes(content.encode() if isinstance(content, str) else content)
        return load({"file": file, **options}, *names)

    return read
