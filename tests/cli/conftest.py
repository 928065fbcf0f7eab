import contextlib
import math

import pytest

from carom.cli import terminal


@pytest.fixture(autouse=True)
def _no_word_of_waiting(monkeypatch):
    """What a command prints must not depend on the compile cache, or on how long it took."""
    monkeypatch.setattr(terminal, "on_compile", lambda _: contextlib.nullcontext())
    monkeypatch.setattr(terminal, "_LOG_INTERVAL", math.inf)
