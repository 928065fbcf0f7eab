"""The base of the methods that also run on a GPU."""

from dataclasses import dataclass

from carom.methods.method import Method
from carom.search.device_search import DeviceSearch


@dataclass(frozen=True)
class DeviceMethod(Method):
    """A method for two meshes whose passes also run on a GPU."""

    def _search_on_device(self, search: DeviceSearch) -> None:
        raise NotImplementedError
