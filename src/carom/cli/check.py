"""`carom check`: which bodies in some files collide."""

import json
from typing import Annotated, Any

import typer

from carom.cli.terminal import FAULT_FOUND, counted, print_table
from carom.io.loading import read_scene
from carom.methods.tree import search_trees
from carom.queries.body_pairs import count_face_pairs
from carom.queries.self_intersect import self_intersections
from carom.shapes.mesh import Mesh

REPORT_VERSION = 1

_DEFECTS = {
    "self_intersections": "self-intersecting pairs",
    "degenerate_faces": "zero-area faces",
    "duplicate_faces": "duplicate faces",
}


def check(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="STL, OBJ, PLY, OFF, glTF, GLB or 3MF.")
    ],
    units: Annotated[
        str | None,
        typer.Option(help="Convert files that state their units: um, mm, cm, m, in, ft."),
    ] = None,
    each_body: Annotated[
        bool,
        typer.Option("--self", help="Also find self-intersections, zero-area and duplicate faces."),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Name the bodies that collide. Exits with 0 if none do, 1 if some do, and 2 on bad input."""
    report = _report(files, units, each_body)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        _print_report(report)
    if not report["clear"]:
        raise typer.Exit(FAULT_FOUND)


def _report(files: list[str], units: str | None, each_body: bool) -> dict[str, Any]:
    scene, meshes, units = read_scene(files, units)
    names, pairs = scene.names, scene.collisions()
    counts = count_face_pairs(search_trees, scene._table(), pairs, None)
    bodies = [
        {"id": body, "name": name, "faces": len(mesh._snapshot.faces), "closed": mesh.closed}
        for body, (name, mesh) in enumerate(zip(names, meshes, strict=True))
    ]
    if each_body:
        defects = {mesh: _defects(mesh) for mesh in dict.fromkeys(meshes)}
        bodies = [body | defects[mesh] for body, mesh in zip(bodies, meshes, strict=True)]
    collisions = [
        {"ids": [i, j], "names": [names[i], names[j]], "face_pairs": count}
        for (i, j), count in zip(pairs.tolist(), counts.tolist(), strict=True)
    ]
    return {
        "version": REPORT_VERSION,
        "clear": not collisions and not any(body.get("self_intersections") for body in bodies),
        "units": units,
        "bodies": bodies,
        "collisions": collisions,
    }


def _defects(mesh: Mesh) -> dict[str, int]:
    """In the mesh's own frame, as the file stores it, so all its instances have the same."""
    counts = len(self_intersections(mesh)), len(mesh.degenerate_faces), len(mesh.duplicate_faces)
    return dict(zip(_DEFECTS, counts, strict=True))


def _print_report(report: dict[str, Any]) -> None:
    bodies, collisions = report["bodies"], report["collisions"]
    if collisions:
        rows = [
            [*each["names"], f"{each['face_pairs']:,}" if each["face_pairs"] else "0 (inside)"]
            for each in collisions
        ]
        print_table(["body", "collides with", "face pairs"], 2, rows)
        print()
    faces = counted(sum(body["faces"] for body in bodies), "face", "faces")
    outcome = counted(len(collisions), "collision", "collisions") if collisions else "no collisions"
    if "self_intersections" in bodies[0]:
        rows = [[body["name"], *(f"{body[key]:,}" for key in _DEFECTS)] for body in bodies]
        print_table(["body", *_DEFECTS.values()], 1, rows)
        print()
        crossing = sum(body["self_intersections"] > 0 for body in bodies)
        outcome += f", {counted(crossing, 'body intersects itself', 'bodies intersect themselves')}"
    print(f"{counted(len(bodies), 'body', 'bodies')}, {faces}: {outcome}")
