"""Reading a mesh file of any format."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from carom.io.cad.ifc import read_ifc
from carom.io.cad.step import read_step
from carom.io.files import check_is_file, contents, path_text
from carom.io.formats.collada import read_collada
from carom.io.formats.gltf import read_gltf
from carom.io.formats.obj import read_obj
from carom.io.formats.off import read_off
from carom.io.formats.ply import read_ply
from carom.io.formats.stl import read_stl
from carom.io.formats.threemf import read_3mf
from carom.io.messages import one_line
from carom.io.model import Model
from carom.runtime.errors import InputError

Content = TypeVar("Content")

STEP_SUFFIXES = ".step", ".stp"


def _readers(folder: Path) -> dict[str, Callable[[bytes], Model]]:
    """The reader of each suffix, for a file in this folder."""
    gltf = partial(read_gltf, folder=folder)
    return {
        ".stl": read_stl,
        ".obj": read_obj,
        ".ply": read_ply,
        ".off": read_off,
        ".gltf": gltf,
        ".glb": gltf,
        ".3mf": read_3mf,
        ".dae": read_collada,
        **dict.fromkeys(STEP_SUFFIXES, read_step),
        ".ifc": read_ifc,
    }


MESH_SUFFIXES = tuple(_readers(Path()))


def read(path: str | os.PathLike[str]) -> Model:
    """Everything in a mesh file, whose suffix tells its format.

    The model has at least one instance, and each of those at least one triangle. Any fault raises
    an `InputError` of one line that begins with the path.
    """
    return read_with(_read, path)


def read_with(reader: Callable[[Path], Content], path: str | os.PathLike[str]) -> Content:
    """What a reader makes of a file, with any fault as an `InputError` that names the path."""
    name = path_text(path, "path")
    try:
        # Readers refuse what is not finite themselves, so NumPy's warnings would only be noise.
        with np.errstate(all="ignore"):
            return reader(Path(name))
    except InputError as error:
        cause = str(error)
    except MemoryError:
        cause = "there is not enough memory to read the file"
    raise InputError(one_line(f"{name}: {cause}"))


def _read(path: Path) -> Model:
    reader = _readers(path.parent).get(path.suffix.lower())
    if reader is None:
        check_is_file(path)  # A mistyped name or a directory is the likelier fault.
        expected = ", ".join(MESH_SUFFIXES)
        raise InputError(f"unknown suffix {path.suffix!r}: expected one of {expected}")
    model = reader(contents(path))
    if not model.instances:
        raise InputError("; ".join(["the file holds no triangles", *model.warnings]))
    return model
