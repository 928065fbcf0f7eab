"""Which methods run on a GPU."""

from collections.abc import Callable
from typing import Any

from carom.backends.cuda.lbvh_traversal import search_lbvhs
from carom.methods.catalog import method_for, method_name, methods_serving
from carom.methods.device_method import DeviceMethod
from carom.methods.method import FACES_BETWEEN, Method
from carom.methods.tree import Tree
from carom.runtime.errors import InputError
from carom.search.device_search import DeviceSearch

SearchFaces = Callable[[DeviceSearch], None]


def device_method_for(job: str, option: Any) -> Method:
    """As `method_for`, but only for the methods that run on a GPU."""
    if job != FACES_BETWEEN:
        require_tree(option)
    chosen = method_for(job, option)
    if not isinstance(chosen, Tree | DeviceMethod):
        others = [each.name for each in methods_serving(job) if isinstance(each, DeviceMethod)]
        raise _not_offered(option, others)
    return chosen


def face_search(method: Method) -> SearchFaces:
    """The search between two meshes of a method that `device_method_for` has accepted."""
    return method._search_on_device if isinstance(method, DeviceMethod) else search_lbvhs


def require_tree(method: Any) -> None:
    name = method_name(method)
    if not isinstance(name, str) or name not in ("auto", "tree"):
        raise _not_offered(method, [])


def _not_offered(method: Any, others: list[str]) -> InputError:
    names = ", ".join(["auto", "tree", *others])
    return InputError(f"method must be one of {names} for this query on the GPU, not {method!r}")
