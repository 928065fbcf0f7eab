"""Everything that a user can reach, named by how it is reached and not by where it is defined."""

import importlib
import inspect
import sys
from unittest import mock

import pytest

import carom
import carom.dask
from tests.samples import box, pose

MODULES = (
    "carom",
    "carom.methods",
    "carom.elementary",
    "carom.dask",
    "carom.torch",
    "carom.compat.trimesh",
)


def exported():
    """Each public module, function and class, by its dotted path."""
    found = {}
    for path in MODULES:
        found[path] = module = importlib.import_module(path)
        found |= {f"{path}.{name}": getattr(module, name) for name in module.__all__}
    return found


def missing_dask_error():
    blocked = dict.fromkeys(["dask", "dask.array"])
    with mock.patch.dict(sys.modules, blocked), pytest.raises(carom.CaromError) as caught:
        carom.dask.box_pairs([[0, 0, 1, 1]])
    return caught.value


def returned():
    """The types that have no public name, each by a call that returns or raises one."""
    cube = box()
    placed = cube.at(pose())
    scene = carom.Scene()
    scene.add(cube)
    return {
        "Mesh.at()": type(placed),
        "Mesh.at().moving_to()": type(placed.moving_to(pose())),
        "Mesh.moving_to()": type(cube.moving_to(cube.vertices)),
        "Scene.at()": type(scene.at([pose()])),
        "intersections().stats": type(carom.intersections(cube, placed).stats),
        "dask.box_pairs() without Dask": type(missing_dask_error()),
    }


def members(cls):
    """The public attributes of a class, without those that it inherits from Python's own types."""
    ours = [base for base in cls.__mro__ if base.__module__ != "builtins"]
    names = {name for base in ours for name in vars(base) if not name.startswith("_")}
    return {name: inspect.getattr_static(cls, name) for name in sorted(names)}
