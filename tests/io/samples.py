"""One pyramid with a square base, written in every format."""

import base64
import io
import json
import struct
import zipfile

import numpy as np

VERTICES = np.array([[0, 0, 0], [0, 1.5, 0], [2, 1.5, 0], [2, 0, 0], [1, 0.75, -2.25]])
POLYGONS = [[0, 1, 2, 3], [1, 0, 4], [2, 1, 4], [3, 2, 4], [0, 3, 4]]
FACES = np.array([[0, 1, 2], [0, 2, 3], *POLYGONS[1:]])
TRIANGLES = VERTICES[FACES]


def triangles(model):
    merged = model.merged()
    return merged.vertices[merged.faces]


def names(model):
    return [instance.name for instance in model.instances]


def lines(rows, prefix=""):
    return "".join(prefix + " ".join(map(str, row)) + "\n" for row in rows)


def obj(name="pyramid"):
    faces = (np.add(polygon, 1) for polygon in POLYGONS)
    return f"o {name}\n" + lines(VERTICES, "v ") + lines(faces, "f ")


def counted_rows():
    return lines(VERTICES) + lines([len(polygon), *polygon] for polygon in POLYGONS)


def off():
    return "OFF\n5 5 8\n" + counted_rows()


def text_stl(name="pyramid"):
    facets = "".join(
        f"facet normal 0 0 0\nouter loop\n{lines(corners, 'vertex ')}endloop\nendfacet\n"
        for corners in TRIANGLES
    )
    return f"solid {name}\n{facets}endsolid {name}\n"


def binary_stl(header=b"", count=6, corners=TRIANGLES):
    facets = b"".join(struct.pack("<12x9fxx", *each.ravel()) for each in corners)
    return header.ljust(80) + struct.pack("<I", count) + facets


def ply_header(encoding, faces=5):
    return (
        f"ply\nformat {encoding} 1.0\nelement vertex 5\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {faces}\nproperty list uchar int vertex_indices\nend_header\n"
    )


def text_ply():
    return ply_header("ascii") + counted_rows()


def binary_ply(order="<", polygons=POLYGONS):
    encoding = "binary_little_endian" if order == "<" else "binary_big_endian"
    faces = b"".join(struct.pack(f"{order}B{len(each)}i", len(each), *each) for each in polygons)
    vertices = VERTICES.astype(order + "f4").tobytes()
    return ply_header(encoding, len(polygons)).encode() + vertices + faces


BUFFER = VERTICES.astype("<f4").tobytes() + FACES.astype("<u2").tobytes()


def document(buffer=BUFFER, **changes):
    return {
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": len(buffer)}],
        "bufferViews": [
            {"buffer": 0, "byteLength": 60},
            {"buffer": 0, "byteOffset": 60, "byteLength": 36},
        ],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 5, "type": "VEC3"},
            {"bufferView": 1, "componentType": 5123, "count": 18, "type": "SCALAR"},
        ],
        "meshes": [
            {"name": "pyramid", "primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}
        ],
        "nodes": [{"mesh": 0}],
        **changes,
    }


def gltf(uri=None, **changes):
    uri = uri or "data:application/octet-stream;base64," + base64.b64encode(BUFFER).decode()
    root = document(buffers=[{"byteLength": len(BUFFER), "uri": uri}], **changes)
    return json.dumps(root, indent=1, ensure_ascii=False) + "\n"


def glb(buffer=BUFFER, **changes):
    text = json.dumps(document(buffer, **changes)).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(buffer), b"BIN") + buffer
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def mesh_object(attributes='id="1" name="pyramid"'):
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>\n' for x, y, z in VERTICES)
    faces = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>\n' for a, b, c in FACES)
    mesh = f"<mesh><vertices>{vertices}</vertices><triangles>{faces}</triangles></mesh>"
    return f"<object {attributes}>{mesh}</object>"


def model_part(objects=None, build='<item objectid="1"/>', attributes=""):
    return (
        '<model xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02" '
        f'xmlns:p="http://schemas.microsoft.com/3dmanufacturing/production/2015/06" {attributes}>'
        f"<resources>{objects or mesh_object()}</resources><build>{build}</build></model>"
    )


def package(root=None, others=(), root_name="3D/3dmodel.model"):
    relationships = (
        f'<Relationships><Relationship Target="/{root_name}" '
        'Type="http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"/></Relationships>'
    )
    members = {"_rels/.rels": relationships, root_name: root or model_part(), **dict(others)}
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


VERTEX_INPUT = '<input semantic="VERTEX" source="#vertices" offset="0"/>'
PLACED = '<instance_geometry url="#pyramid"/>'


def collada(
    nodes=f"<node>{PLACED}</node>", primitives=None, asset="", libraries="", points=VERTICES
):
    primitives = primitives or (
        f'<polylist count="5">{VERTEX_INPUT}<vcount>4 3 3 3 3</vcount>'
        f"<p>{lines(POLYGONS)}</p></polylist>"
    )
    return f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset>{asset}</asset>
<library_geometries><geometry id="pyramid" name="pyramid"><mesh><source id="positions">
<float_array id="numbers" count="{3 * len(points)}">{lines(points)}</float_array>
<technique_common><accessor source="#numbers" count="{len(points)}" stride="3">
<param name="X"/><param name="Y"/><param name="Z"/></accessor></technique_common></source>
<vertices id="vertices"><input semantic="POSITION" source="#positions"/></vertices>
{primitives}</mesh></geometry></library_geometries>{libraries}
<library_visual_scenes><visual_scene id="scene">{nodes}</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#scene"/></scene>
</COLLADA>
"""


TEXT = {
    "a.obj": obj(),
    "a.off": off(),
    "text.stl": text_stl(),
    "text.ply": text_ply(),
    "a.gltf": gltf(),
    "a.dae": collada(),
}
BINARY = {
    "binary.stl": binary_stl(),
    "solid.stl": binary_stl(b"solid pyramid\nfacet"),
    "little.ply": binary_ply("<"),
    "big.ply": binary_ply(">"),
    "triangles.ply": binary_ply("<", FACES),
    "a.glb": glb(),
    "a.3mf": package(),
}
FILES = {name: text.encode() for name, text in TEXT.items()} | BINARY
