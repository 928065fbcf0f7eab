"""Which methods run on a GPU."""

from typing import Any

import numpy as np

from carom.backends.cuda.bodies.faces import search_faces
from carom.geometry.convex.kinds import MESH
from carom.gpu.device import DeviceArray
from carom.gpu.workspace import Listing, Workspace
from carom.methods.catalog import method_for, method_name, methods_serving
from carom.methods.device_method import DeviceMethod
from carom.methods.method import FACES_BETWEEN, Method
from carom.methods.tree import Tree
from carom.runtime.errors import InputError
from carom.search.device_search import DeviceSearch
from carom.shapes.bodies import Table
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B


def device_method_for(job: str, option: Any) -> Method:
    """As `method_for`, but only for the methods that run on a GPU."""
    if job != FACES_BETWEEN:
        require_tree(option)
    chosen = method_for(job, option)
    if not isinstance(chosen, Tree | DeviceMethod):
        others = [each.name for each in methods_serving(job) if isinstance(each, DeviceMethod)]
        raise _not_offered(option, others)
    return chosen


def mark_meeting(
    work: Workspace, method: Method, a: Table, b: Table, pairs: Listing, hits: DeviceArray
) -> None:
    """Set `hits` for the pairs of meshes whose surfaces meet, by a method that runs on a GPU."""
    if not isinstance(method, DeviceMethod):
        search_faces(work, a, b, pairs, hits)
        return
    device = work.device
    body_pairs = device.to_host(pairs.rows[: int(device.to_host(pairs.total)[0])])
    for table, column in ((a, INSTANCE_A), (b, INSTANCE_B)):
        kinds = table.bodies.shapes["kind"]
        body_pairs = body_pairs[np.asarray(kinds)[body_pairs[:, column] % len(kinds)] == MESH]
    if len(body_pairs):
        method._search_on_device(
            DeviceSearch(device, a, b, device.xp.asarray(body_pairs), hits, None)
        )


def require_tree(method: Any) -> None:
    name = method_name(method)
    if not isinstance(name, str) or name not in ("auto", "tree"):
        raise _not_offered(method, [])


def _not_offered(method: Any, others: list[str]) -> InputError:
    names = ", ".join(["auto", "tree", *others])
    return InputError(f"method must be one of {names} for this query on the GPU, not {method!r}")
