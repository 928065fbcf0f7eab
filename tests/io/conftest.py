import pytest

from carom.io.reading import read
from carom.runtime.errors import InputError


@pytest.fixture
def saved(tmp_path):
    """Write a file and give its path."""

    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def opened(saved):
    """Write a file and read it."""
    return lambda name, content: read(saved(name, content))


@pytest.fixture
def refusal(saved):
    """Write a file that must be refused in one line, and give the cause."""

    def refuse(name, content):
        path = saved(name, content)
        with pytest.raises(InputError) as caught:
            read(path)
        message = str(caught.value)
        assert message.startswith(f"{path}: ")
        assert message.isprintable()
        return message.removeprefix(f"{path}: ")

    return refuse
