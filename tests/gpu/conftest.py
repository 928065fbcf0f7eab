"""The fixture `gpu`: a real one if CAROM_TEST_GPU is set, or else the CPU launcher in its place."""

import dataclasses
import os

import numpy as np
import pytest

import carom
from carom.gpu import select
from carom.gpu.cuda import Cuda
from carom.gpu.device import Host, Mirrored

ON_A_GPU = bool(os.environ.get("CAROM_TEST_GPU"))


class Shuffled(Cuda):
    """All of the CUDA device but the launch, for which the CPU runs the threads in any order."""

    def __init__(self, cupy):
        super().__init__(cupy, 0)
        self._host = Host(seed=0)

    def launch(self, work, threads, *arguments):
        assert self.local.within, "a launch outside a session is not on the caller's stream"
        self._flatten(arguments, [])
        self._host.launch(work, threads, *self._in_memory(arguments))

    def _in_memory(self, value):
        if isinstance(value, tuple):
            return tuple.__new__(type(value), map(self._in_memory, value))
        if isinstance(value, Mirrored):
            return value.on_device.memory.view(value.dtype)
        return value.memory if isinstance(value, self.xp.ndarray) else value


class Gpu:
    """Moves inputs to the device, and results back."""

    def __init__(self, device):
        self.device, self.xp = device, device.xp

    def __call__(self, value):
        if isinstance(value, tuple):
            return tuple(map(self, value))
        if isinstance(value, carom.Mesh):
            return value.to("cuda")
        return self.xp.asarray(value) if isinstance(value, np.ndarray) else value

    def host(self, array):
        assert isinstance(array, self.xp.ndarray), f"{type(array)} is not on the device"
        return self.xp.asnumpy(array)

    def assert_same(self, found, expected):
        """An array or a record, bit for bit and in the same dtype."""
        if dataclasses.is_dataclass(expected):
            assert type(found) is type(expected)
            fields = {x.name: getattr(expected, x.name) for x in dataclasses.fields(expected)}
            for name, value in (fields | vars(expected)).items():
                if name != "stats" and not name.startswith("_"):
                    self.assert_same(getattr(found, name), value)
        elif isinstance(expected, np.ndarray):
            np.testing.assert_array_equal(self.host(found), expected, strict=True)
        else:
            assert (type(found), found) == (type(expected), expected)


def standing_in(monkeypatch, kind):
    from tests.gpu import stand_in

    device = kind(stand_in)
    monkeypatch.setattr(select, "load_cupy", lambda: stand_in)
    monkeypatch.setattr(select, "_opened", {0: device})
    return Gpu(device)


@pytest.fixture
def gpu(monkeypatch):
    return Gpu(select.device_named("cuda")) if ON_A_GPU else standing_in(monkeypatch, Shuffled)
