"""What a slicer's 3MF project says of its objects: their names, and which volumes are printed.

Bambu Studio and OrcaSlicer make each volume a component, and PrusaSlicer a range of triangles.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from carom.io.formats.threemf_part import object_label
from carom.io.hierarchy import Node, NodeLink
from carom.io.markup import Element, read_xml
from carom.io.messages import quoted

CONFIGS = "metadata/model_settings.config", "metadata/slic3r_pe_model.config"

_PRINTED = "normal_part", "ModelPart"
_NEGATIVE = "negative_part", "NegativeVolume"


class _Volume(NamedTuple):
    element: Element
    name: str
    kind: str


def configured(
    objects: dict[str, Node], root: str, config: bytes, warn: Callable[[str], None]
) -> tuple[dict[str, Node], dict[str, str]]:
    """The objects with only their printed volumes, and the slicer's names for them by label."""
    objects, names = dict(objects), {}
    for element in read_xml(config, "config").every("object"):
        label = object_label(element.get("id", ""), root)
        if label not in objects:
            continue
        names[label] = _settings(element).get("name", "")
        volumes = [_volume(each) for each in element.every("part") + element.every("volume")]
        if any(volume.kind in _NEGATIVE for volume in volumes):
            warn(f"negative parts are not cut out of {quoted(names[label] or label)}")
        node = objects[label]
        if node.geometry is None:
            objects[label] = node._replace(children=_components(node.children, volumes))
        elif ranges := [x for x in volumes if "firstid" in x.element.attrib]:
            objects[label] = _with_ranges(node, ranges)
    return objects, names


def _settings(element: Element) -> dict[str, str]:
    return {each.get("key", ""): each.get("value", "") for each in element.every("metadata")}


def _volume(element: Element) -> _Volume:
    settings = _settings(element)
    older = "ParameterModifier" if settings.get("modifier") == "1" else _PRINTED[0]
    kind = element.get("subtype") or settings.get("volume_type") or older
    return _Volume(element, settings.get("name", ""), kind)


def _components(links: list[NodeLink], volumes: list[_Volume]) -> list[NodeLink]:
    """The printed components. One mesh may serve as several, which are then listed in order."""
    waiting, kept = volumes.copy(), []
    for link in links:
        number = link.label.split()[1]
        volume = next((x for x in waiting if x.element.get("id") == number), None)
        if volume is None:
            kept.append(link)
            continue
        waiting.remove(volume)
        if volume.kind in _PRINTED:
            kept.append(link._replace(name=volume.name))
    # A slicer shows an object of one part under the object's name alone.
    return [kept[0]._replace(name="")] if len(kept) == 1 else kept


def _with_ranges(node: Node, volumes: list[_Volume]) -> Node:
    """The object with only the triangles of its printed volumes, which become its solids."""
    assert node.geometry is not None
    count = len(node.geometry.faces)
    printed, solids = np.ones(count, np.bool_), []
    for element, name, kind in volumes:
        ends = np.r_[tuple(element.numbers(key, dtype=np.int64) for key in ("firstid", "lastid"))]
        if len(ends) != 2 or not 0 <= ends[0] <= ends[1] < count:
            raise element.fault(f"its triangles are not among the object's {count:,}")
        printed[ends[0] : ends[1] + 1] = kind in _PRINTED
        if kind in _PRINTED:
            solids.append((int(ends[0]), name, int(ends[1] - ends[0]) + 1))
    if not printed.any():
        return node._replace(geometry=None)
    geometry = node.geometry if printed.all() else node.geometry.subset(np.flatnonzero(printed))
    if len(solids) > 1 and sum(size for *_, size in solids) == printed.sum():
        geometry = replace(geometry, solids=tuple(solid[1:] for solid in sorted(solids)))
    return node._replace(geometry=geometry)
