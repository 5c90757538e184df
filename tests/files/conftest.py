import pytest

import treerules as tr


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def column(saved):
    """Reads cells as one column of a file with two."""

    def read_cells(*cells, **options):
        return tr.read(saved("x,y\n" + "".join(f'"{cell}",k\n' for cell in cells)), **options)["x"]

    return read_cells
