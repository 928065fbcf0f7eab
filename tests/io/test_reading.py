"""What holds for every format."""

import os
import random
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from carom.io.reading import read
from carom.runtime.errors import InputError
from tests.io import samples
from tests.io.samples import FILES, TEXT, TRIANGLES, names, triangles

HABITS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "padded": lambda text: text.replace("\n", "  \n\n  ").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "utf-8 mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without mark": lambda text: text.encode("utf-16-be"),
}
LINE_OF_SECOND_VERTEX = {"a.obj": 3, "a.off": 4, "text.stl": 5, "text.ply": 11}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_triangles(opened, name):
    model = opened("pièce " + name.upper(), FILES[name])
    assert_array_equal(triangles(model), TRIANGLES)
    (instance,) = model.instances
    assert instance.geometry.vertices.dtype == np.float64
    assert instance.geometry.faces.dtype == np.int64
    assert_array_equal(instance.pose, np.eye(4))
    units = {".glb": "m", ".gltf": "m", ".dae": "m", ".3mf": "mm"}
    assert model.units == units.get(Path(name).suffix)


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("name", TEXT)
def test_text_as_people_save_it(opened, name, habit):
    model = opened(name, HABITS[habit](TEXT[name]))
    assert_array_equal(triangles(model), TRIANGLES)
    assert names(model) == names(opened(name, TEXT[name]))


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16"])
@pytest.mark.parametrize("name", ["a.obj", "text.stl", "a.gltf", "a.dae"])
def test_accents_in_names(opened, name, encoding):
    text = TEXT[name].replace("pyramid", "écrou à tête #2")
    assert names(opened(name, text.encode(encoding))) == ["écrou à tête #2"]


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("1,5", "'1,5' has a decimal comma"),
        ("nan", "a coordinate is nan"),
        ("-1e999", "a coordinate is -inf"),
        ("1.5mm", "expected a number, found '1.5mm'"),
        ("1" * 500, "expected a number"),
        ("", "expected"),
    ],
)
@pytest.mark.parametrize(("name", "line"), LINE_OF_SECOND_VERTEX.items())
def test_a_bad_coordinate_is_named_with_its_line(refusal, name, line, word, cause):
    assert refusal(name, TEXT[name].replace("1.5", word)).startswith(f"line {line}: {cause}")


@pytest.mark.parametrize("name", sorted(set(FILES) - {"a.obj"}))
def test_a_cut_anywhere_is_refused(refusal, name):
    data = FILES[name]
    if name in TEXT:
        data = data.rstrip().removesuffix(b" pyramid")
    for size in range(len(data) - 1, 0, -3):
        cause = refusal(name, data[:size])
        assert size < 90 or "cut off" in cause


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_a_valid_mesh_or_an_input_error(opened, name):
    generator = random.Random(0)
    for _ in range(100):
        data = bytearray(FILES[name])
        start = generator.randrange(len(data))
        data[start : start + generator.randrange(3)] = generator.choice(
            [b"", b"-", b"9" * 12, b"\n", b" ", b"\xff", generator.randbytes(2)]
        )
        try:
            model = opened(name, data)
        except InputError:
            continue
        assert np.isfinite(triangles(model)).all()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.stl", samples.binary_stl(count=4_000_000_000)),
        ("a.off", samples.off().replace("5 5 8", "5 4000000000 8")),
        ("a.ply", samples.text_ply().replace("face 5", "face 4000000000")),
        ("a.ply", samples.binary_ply().replace(b"face 5", b"face 4000000000")),
        ("a.gltf", samples.gltf().replace('"count": 18', '"count": 4000000000')),
    ],
    ids=["stl", "off", "text ply", "binary ply", "gltf"],
)
def test_billions_in_a_header(refusal, name, content):
    assert "declares 4,000,000,000" in refusal(name, content)


@pytest.mark.parametrize("name", FILES)
def test_files_without_content(refusal, name):
    assert refusal(name, "") == refusal(name, "\r\n") == "the file is empty"
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"
    assert "Git LFS pointer" in refusal(name, pointer)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.obj", "v 0 0 0\nv 1 0 0\nl 1 2\n"),
        ("a.obj", "# nothing\n"),
        ("a.off", "OFF\n2 1 0\n0 0 0\n1 0 0\n2 0 1\n"),
        ("a.stl", "solid a\nendsolid a\n"),
        ("a.stl", samples.binary_stl(count=0, corners=[])),
        ("a.ply", samples.binary_ply(polygons=[])),
        ("a.gltf", '{"asset": {"version": "2.0"}}'),
        ("a.3mf", samples.package(samples.model_part(build=""))),
        ("a.dae", samples.collada(nodes="<node/>")),
        ("a.dae", samples.collada(primitives='<lines count="1"><p>0 1</p></lines>')),
    ],
    ids=range(10),
)
def test_no_triangles(refusal, name, content):
    assert refusal(name, content) == "the file holds no triangles"


def test_paths_that_are_not_mesh_files(tmp_path, refusal):
    assert refusal("a.iges", "ISO").startswith("unknown suffix '.iges': expected one of .stl")
    for path, cause in [
        (tmp_path / "gone.stl", "gone.stl: no such file"),
        (tmp_path / "two\nlines", r"two\\nlines: no such file"),
        (tmp_path, "is a directory"),
        (None, "expected the path of a file"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(path)


@pytest.mark.skipif("CAROM_DATA" not in os.environ, reason="CAROM_DATA names no data folder")
@pytest.mark.parametrize("name", ["cow.obj", "teapot.obj", "cloth_ball92.ply"])
def test_public_meshes_agree_with_trimesh(name):
    trimesh = pytest.importorskip("trimesh")
    path = Path(os.environ["CAROM_DATA"], "meshes", name)
    assert_array_equal(triangles(read(path)), trimesh.load(path, process=False).triangles)


@pytest.mark.parametrize("name", ["a.obj", "a.off", "text.stl", "text.ply"])
def test_the_nul_that_ends_a_c_string_is_no_damage(opened, name):
    assert_array_equal(triangles(opened(name, FILES[name] + b"\0")), TRIANGLES)


@pytest.mark.parametrize("name", ["a.obj", "a.off", "text.stl", "text.ply"])
@pytest.mark.parametrize("word", ["-1.#IND00", "1.#QNAN", "1.#INF"])
def test_visual_cs_words_for_what_is_no_number_are_refused(refusal, name, word):
    assert word in refusal(name, FILES[name].replace(b"-2.25", word.encode()))
