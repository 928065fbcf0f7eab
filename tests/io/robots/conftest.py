import pytest

from carom.io.robots.reading import read_robot
from carom.runtime.errors import InputError


@pytest.fixture
def robot_of(saved):
    """Write a URDF with these elements, and read it."""
    return lambda body, **options: read_robot(saved("a.urdf", f"<robot>{body}</robot>"), **options)


@pytest.fixture
def fault_of(robot_of, tmp_path):
    """Write a URDF that must be refused in one line, and give the cause."""

    def refuse(body, **options):
        with pytest.raises(InputError) as caught:
            robot_of(body, **options)
        message, start = str(caught.value), f"{tmp_path / 'a.urdf'}: "
        assert message.startswith(start)
        assert message.isprintable()
        return message.removeprefix(start)

    return refuse
