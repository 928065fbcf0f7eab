"""Meshes and scenes from files."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from carom.io.files import FilePath
from carom.io.messages import blaming, one_line
from carom.io.model import Geometry, Model
from carom.io.reading import read
from carom.io.units import canonical, factor
from carom.runtime.checks import flag
from carom.runtime.errors import InputError
from carom.runtime.progress import Progress, no_progress
from carom.scene.scene import Scene
from carom.shapes.mesh import Mesh


def load(path: FilePath, *, solid: bool | None = None, units: str | None = None) -> Mesh:
    """A whole file as one mesh, its triangles numbered in file order.

    STL, OBJ, PLY, OFF, glTF, GLB, 3MF, COLLADA and STEP are read. `units`, such as "mm", converts a
    file that states its own. `solid` is as for `Mesh`.
    """
    solid = None if solid is None else flag(solid, "solid")
    units = None if units is None else canonical(units)
    model = read(path)
    return _one_mesh(model, os.fsdecode(path), units, solid)


def load_each(paths: Sequence[str], units: str | None) -> list[Mesh]:
    """A mesh for each file. Without `units`, files that state different ones are refused."""
    units, models = None if units is None else canonical(units), [(read(x), x) for x in paths]
    _common_units(models, units)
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


def load_scene(*paths: FilePath, units: str | None = None) -> Scene:
    """A scene with a named body for each part in the files. Instances of a mesh share one tree.

    `units` converts the files that state theirs, by scaling the meshes and not their poses. Without
    it the numbers are kept, and files that state different units are refused.
    """
    return read_scene(paths, units).scene


class Loaded(NamedTuple):
    """A scene whose ids are 0, 1, 2…, and where its bodies came from."""

    scene: Scene
    meshes: list[Mesh]  # of each body
    files: list[str]  # of each body
    units: str | None  # those asked for, or else those stated
    unitless: list[str]  # the files that state none


def _common_units(models: Sequence[tuple[Model, str]], units: str | None) -> str | None:
    """The units asked for, or else those that the files state, which must agree."""
    stated = {model.units: path for model, path in models if model.units}
    if units is None and len(stated) > 1:
        clash = " but ".join(f"{path} is in {unit}" for unit, path in stated.items())
        raise InputError(one_line(f"{clash}; choose the units to convert them to"))
    return units or next(iter(stated), None)


def read_scene(
    paths: Sequence[FilePath], units: str | None, progress: Progress = no_progress
) -> Loaded:
    units, models = None if units is None else canonical(units), []
    for done, source in enumerate(paths):
        progress("reading files", done, len(paths))
        models.append((read(source), os.fsdecode(source)))
    common = _common_units(models, units)
    unitless = [path for model, path in models if not model.units]
    models = [(model.scaled(_scale(model, units)), path) for model, path in models]
    loaded = Loaded(Scene(), [], [], common, unitless)
    names, bodies = _Names(), sum(len(model.instances) for model, _ in models)
    for model, path in models:
        built: dict[Geometry, Mesh] = {}
        for instance in model.instances:
            progress("building bodies", len(loaded.meshes), bodies)
            name, geometry = names.unique(instance.name or Path(path).stem), instance.geometry
            with blaming(f"{path}: {name}"):
                if geometry not in built:
                    built[geometry] = _mesh_of(geometry, model.deviation)
                loaded.scene.add(built[geometry].at(instance.pose), name=name)
            loaded.meshes.append(built[geometry])
            loaded.files.append(path)
    return loaded


def _scale(model: Model, units: str | None) -> float:
    return factor(model.units, units) if model.units and units else 1.0


class _Names:
    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def unique(self, wanted: str) -> str:
        """The name itself the first time, and then with " (2)", " (3)" and so on."""
        name = wanted
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{wanted} ({self._uses[wanted]})"
        self._uses[name] = 1
        return name
