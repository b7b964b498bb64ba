import pytest
from file_reading import read_path


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, *names, **options: read_path(write(content), *names, **options)
