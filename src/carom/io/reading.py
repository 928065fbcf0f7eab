"""Reading a mesh file of any format."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from carom.io.files import check_is_file, contents
from carom.io.gltf import read_gltf
from carom.io.model import Model
from carom.io.obj import read_obj
from carom.io.off import read_off
from carom.io.ply import read_ply
from carom.io.step import read_step
from carom.io.stl import read_stl
from carom.io.threemf import read_3mf
from carom.runtime.errors import InputError


def read(path: str | os.PathLike[str]) -> Model:
    """Everything in a mesh file, whose suffix tells its format.

    The model has at least one instance, and each of those at least one triangle. Any fault raises
    an `InputError` of one line that begins with the path.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path: expected the path of a file, got {type(path).__name__}")
    name = os.fsdecode(path)
    try:
        # Readers refuse what is not finite themselves, so NumPy's warnings would only be noise.
        with np.errstate(all="ignore"):
            return _read(Path(name))
    except InputError as error:
        cause = str(error)
    except MemoryError:
        cause = "there is not enough memory to read the file"
    raise InputError(one_line(f"{name}: {cause}"))


def _read(path: Path) -> Model:
    gltf = partial(read_gltf, folder=path.parent)
    readers: dict[str, Callable[[bytes], Model]] = {
        ".stl": read_stl,
        ".obj": read_obj,
        ".ply": read_ply,
        ".off": read_off,
        ".gltf": gltf,
        ".glb": gltf,
        ".3mf": read_3mf,
        ".step": read_step,
        ".stp": read_step,
    }
    reader = readers.get(path.suffix.lower())
    if reader is None:
        check_is_file(path)  # A mistyped name or a directory is the likelier fault.
        raise InputError(f"unknown suffix {path.suffix!r}: expected one of {', '.join(readers)}")
    model = reader(contents(path))
    if not model.instances:
        raise InputError("the file holds no triangles")
    return model


def one_line(message: str) -> str:
    """`message` with line breaks and control characters escaped: a file may hold any."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in message)
