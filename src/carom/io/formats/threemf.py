"""3MF: a ZIP package of XML model parts, which may refer to each other."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO
from xml.parsers import expat

from carom.io.formats.slicer_config import CONFIGS, configured
from carom.io.formats.threemf_part import Attributes, ModelPart, parse_xml, part_name
from carom.io.hierarchy import Node, NodeLink, flatten
from carom.io.messages import quoted
from carom.io.model import Model
from carom.runtime.errors import InputError

_RELATIONSHIPS = "_rels/.rels"
_USUAL_ROOT = "3d/3dmodel.model"
# What zipfile, zlib and the XML decoder raise for a damaged or encrypted package.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
)


def read_3mf(data: bytes) -> Model:
    """An instance for each mesh that the build places, directly or through components."""
    if not data.startswith(b"PK"):
        raise InputError("not a 3MF file: it is not a ZIP archive")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _read_package(_Package(archive))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"the archive is cut off or damaged ({error})") from None


class _Package:
    """An archive whose members are found by `part_name`."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {part_name(member.filename): member for member in archive.infolist()}

    def root(self) -> str:
        """The name of the part that holds the build."""
        targets = []

        def start(tag: str, attributes: Attributes) -> None:
            if attributes.get("Type", "").endswith("/3dmodel"):
                targets.append(part_name(attributes["Target"]))

        if _RELATIONSHIPS in self._members:
            parser = expat.ParserCreate()
            parser.StartElementHandler = start
            with self._open(_RELATIONSHIPS) as stream:
                parse_xml(parser, stream, _RELATIONSHIPS)
        return targets[0] if targets else _USUAL_ROOT

    def part(self, name: str) -> ModelPart:
        with self._open(name) as stream:
            return ModelPart(stream, name)

    def slicer_configs(self) -> Iterator[bytes]:
        for name in filter(self._members.__contains__, CONFIGS):
            with self._open(name) as stream:
                yield stream.read()

    def _open(self, name: str) -> IO[bytes]:
        if name not in self._members:
            raise InputError(f"the model part {quoted(name)} is missing from the archive")
        if self._members[name].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"the part {quoted(name)} is compressed in a way that 3MF forbids")
        return self._archive.open(self._members[name])


def _read_package(package: _Package) -> Model:
    root_name = package.root()
    root = package.part(root_name)
    units = root.units or "mm"
    objects, referenced, done = dict(root.objects), set(root.references), {root_name}
    while waiting := sorted(referenced - done):
        for name in waiting:
            part = package.part(name)
            if part.units not in (None, units):
                raise InputError(
                    f"the part {quoted(name)} is in {part.units}, the build in {units}"
                )
            objects |= part.objects
            referenced |= part.references
        done.update(waiting)
    warnings: list[str] = []
    build = root.build
    for config in package.slicer_configs():
        try:
            objects, names = configured(objects, root_name, config, warnings.append)
        except InputError as error:
            warnings.append(f"modifiers may be taken for parts: the slicer's config, {error}")
        else:
            build = [_named(item, objects, names) for item in build]
    return Model(flatten(objects, build), units, warnings=tuple(warnings))


def _named(item: NodeLink, objects: dict[str, Node], names: dict[str, str]) -> NodeLink:
    """An item of the build, under the slicer's name for its object."""
    # PrusaSlicer saves each further instance as an object whose one component is the first.
    children = objects[item.label].children if item.label in objects else []
    label = children[0].label if item.label not in names and len(children) == 1 else item.label
    return item._replace(name=names.get(label, item.name))
