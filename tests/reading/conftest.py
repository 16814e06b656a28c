import pytest

from impanel import read_table


@pytest.fixture
def read(tmp_path):
    """Reads a file with the given text or bytes."""

    def read_content(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read_content
