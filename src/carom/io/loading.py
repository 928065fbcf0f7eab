"""Meshes and scenes from files."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from carom.io.files import FilePath
from carom.io.messages import blaming, one_line
from carom.io.model import Geometry, Instance, Model
from carom.io.names import Names
from carom.io.reading import read
from carom.io.splitting import split_solids
from carom.io.units import canonical, factor
from carom.runtime.checks import flag
from carom.runtime.errors import InputError
from carom.runtime.progress import Progress, no_progress
from carom.scene.scene import Scene
from carom.shapes.mesh import Mesh

Models = Sequence[tuple[Model, str]]  # each with the path of its file


def load(path: FilePath, *, solid: bool | None = None, units: str | None = None) -> Mesh:
    """A whole file as one mesh, its triangles numbered in file order.

    STL, OBJ, PLY, OFF, glTF, GLB, 3MF, COLLADA, STEP and IFC are read. `units`, such as "mm",
    converts a file that states its own. `solid` is as for `Mesh`.
    """
    solid = None if solid is None else flag(solid, "solid")
    units = None if units is None else canonical(units)
    models = read_models([path])
    mesh = _one_mesh(*models[0], units, solid)
    _warn(models)
    return mesh


def load_each(paths: Sequence[str], units: str | None) -> list[Mesh]:
    """A mesh for each file. Without `units`, files that state different ones are refused."""
    units, models = None if units is None else canonical(units), read_models(paths)
    _common_units(models, units)
    _warn(models)
    return [_one_mesh(model, path, units, None) for model, path in models]


def _one_mesh(model: Model, path: str, units: str | None, solid: bool | None) -> Mesh:
    whole, scale = model.merged(), _scale(model, units)
    with blaming(path):
        return _mesh_of(
            Geometry(whole.vertices * scale, whole.faces), model.deviation * scale, solid
        )


def _mesh_of(geometry: Geometry, deviation: float, solid: bool | None = None) -> Mesh:
    mesh = Mesh(geometry.vertices, geometry.faces, solid=solid)
    mesh._faceting = deviation
    return mesh


def load_scene(*paths: FilePath, units: str | None = None, split: bool = False) -> Scene:
    """A scene with a named body for each part in the files. Instances of a mesh share one tree.

    `units` converts the files that state theirs, by scaling the meshes and not their poses. Without
    it the numbers are kept, and files that state different units are refused. `split` makes each
    solid of a part a body. A part that a file names and gives no shape causes a warning.
    """
    split, units = flag(split, "split"), None if units is None else canonical(units)
    models = read_models(paths)
    loaded = build_scene(models, units, split)
    _warn(models)
    return loaded.scene


class Loaded(NamedTuple):
    """A scene whose ids are 0, 1, 2…, and where its bodies came from."""

    scene: Scene
    meshes: list[Mesh]  # of each body
    files: list[str]  # of each body
    guids: list[str | None]  # of each body
    units: str | None  # those asked for, or else those stated
    unitless: list[str]  # the files that state none


def read_models(paths: Sequence[FilePath], progress: Progress = no_progress) -> Models:
    models = []
    for done, source in enumerate(paths):
        progress("reading files", done, len(paths))
        models.append((read(source), os.fsdecode(source)))
    return models


def warnings_of(models: Models) -> list[str]:
    return [f"{path}: {warning}" for model, path in models for warning in model.warnings]


def _warn(models: Models) -> None:
    for warning in warnings_of(models):
        warnings.warn(one_line(warning), stacklevel=3)


def _common_units(models: Models, units: str | None) -> str | None:
    """The units asked for, or else those that the files state, which must agree."""
    stated = {model.units: path for model, path in models if model.units}
    if units is None and len(stated) > 1:
        clash = " but ".join(f"{path} is in {unit}" for unit, path in stated.items())
        raise InputError(one_line(f"{clash}; choose the units to convert them to"))
    return units or next(iter(stated), None)


def build_scene(
    models: Models, units: str | None, split: bool, progress: Progress = no_progress
) -> Loaded:
    unitless = [path for model, path in models if not model.units]
    loaded = Loaded(Scene(), [], [], [], _common_units(models, units), unitless)
    bodies = []
    for model, file in models:
        with blaming(file):
            model = (split_solids(model) if split else model).scaled(_scale(model, units))
        bodies += [(instance, file, model.deviation) for instance in model.instances]
    names, paths = _names_of([body[:2] for body in bodies]), Names()
    built: dict[Geometry, Mesh] = {}
    for (instance, file, deviation), name in zip(bodies, names, strict=True):
        progress("building bodies", len(loaded.meshes), len(bodies))
        with blaming(f"{file}: {name}"):
            if instance.geometry not in built:
                built[instance.geometry] = _mesh_of(instance.geometry, deviation)
            body = loaded.scene.add(built[instance.geometry].at(instance.pose), name=name)
        loaded.scene._paths[body] = paths.unique(instance.path or name)
        loaded.meshes.append(built[instance.geometry])
        loaded.files.append(file)
        loaded.guids.append(instance.guid)
    return loaded


def _names_of(bodies: list[tuple[Instance, str]]) -> list[str]:
    """A unique name for each instance, given with its file.

    Those that take a stand-in are numbered last, so that they shift no real name's number.
    """
    given, names = Names(), [""] * len(bodies)
    borrows = [not instance.name and bool(instance.stand_in) for instance, _ in bodies]
    for row in sorted(range(len(bodies)), key=borrows.__getitem__):
        instance, file = bodies[row]
        names[row] = given.unique(instance.name or instance.stand_in or Path(file).stem)
    return names


def _scale(model: Model, units: str | None) -> float:
    return factor(model.units, units) if model.units and units else 1.0
