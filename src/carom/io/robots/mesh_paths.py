"""Finding the file that a URDF's mesh names, without ROS."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from carom.io.files import FilePath, contents, path_text
from carom.io.markup import read_xml
from carom.runtime.errors import InputError

# Gazebo's "model" means the same as "package". Some files have a slash too many.
_PACKAGE = re.compile(r"(?:package|model):/+([^/]+)/*(.*)", re.IGNORECASE)
# Windows has no slash before its drive.
_FILE = re.compile(r"file://(?:localhost(?=/))?(?:/(?=[a-z]:))?", re.IGNORECASE)
_SCHEME = re.compile(r"[a-z]{2,}://", re.IGNORECASE)
# A URDF lies at the top of its package, or in a folder such as "urdf" there.
_NEAR = 2


def package_folders(packages: Mapping[str, FilePath] | None) -> dict[str, Path]:
    """The argument `packages`, checked."""
    if packages is None:
        return {}
    if not isinstance(packages, Mapping) or not all(isinstance(name, str) for name in packages):
        raise InputError(f"packages: expected a dict from names to folders, got {packages!r}")
    return {name: Path(path_text(x, f"packages[{name!r}]")) for name, x in packages.items()}


class MeshPaths:
    """Finds the meshes of one URDF, all of which are listed in `filenames`."""

    def __init__(self, urdf: Path, packages: dict[str, Path], filenames: Iterable[str]) -> None:
        self._packages = packages
        # If the URDF is a link, its meshes may lie by either end.
        places = Path(os.path.abspath(urdf)), urdf.resolve()
        self._near = [folder for place in places for folder in place.parents[:_NEAR]]
        self._above = [folder for place in places for folder in place.parents]
        named = {found[1] for name in filenames if (found := _PACKAGE.match(_tidied(name)))}
        self._has_one_package = len(named - set(packages)) == 1

    def find(self, filename: str) -> Path:
        """The first of the places for a mesh that has the file."""
        name, advice = _tidied(filename), ""
        if found := _PACKAGE.match(name):
            package, rest = found.groups()
            places = [folder / rest for folder in self._folders_of(package)]
            advice = f"; give the package's folder with packages={{{package!r}: folder}}"
        elif found := _FILE.match(name):
            rest = name[found.end() :]
            places = [folder / each for folder in self._near for each in (rest, unquote(rest))]
        elif _SCHEME.match(name):
            raise InputError(f"{filename!r} is not a local file; download it, and give its path")
        else:
            places = [folder / name for folder in self._near]
        for place in places:
            # Files that were made on Windows may differ from the URDF in the case of their suffix.
            stem, suffix = os.path.splitext(place)
            for path in (place, stem + suffix.lower(), stem + suffix.upper()):
                if os.path.isfile(path):
                    return Path(path)
        tried = ", ".join(map(str, dict.fromkeys(places)))
        raise InputError(f"cannot find {filename!r}; looked for {tried}{advice}")

    def _folders_of(self, package: str) -> list[Path]:
        """The folders that may be a package, the nearest first."""
        if package in self._packages:
            return [self._packages[package]]
        folders = []
        for folder in self._above:
            if package in (folder.name, self._stated_names[folder]):
                folders.append(folder)
            folders.append(folder / package)
        # Downloads get renamed. With two packages, this guess could take the wrong one's file.
        if self._has_one_package:
            folders += [folder for folder in self._near if not self._stated_names[folder]]
        return folders

    @cached_property
    def _stated_names(self) -> dict[Path, str]:
        return {folder: _stated_name(folder) for folder in self._above}


def _tidied(filename: str) -> str:
    return filename.strip().replace("\\", "/")


def _stated_name(folder: Path) -> str:
    """The name in the folder's manifest, if it has a readable one."""
    try:
        return read_xml(contents(folder / "package.xml"), "package").findtext("name", "").strip()
    except InputError:
        return ""
