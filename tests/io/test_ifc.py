import json

import numpy as np
import pytest

import carom
from tests.cli.test_commands import run

pytest.importorskip("ifcopenshell")


def guid(number):
    return f"{number:022}"


def product(number, kind, name, lower, upper, rest="$,$"):
    """A box. It takes ten instances, from `number` on."""
    (x, y, z), (dx, dy, dz) = np.array(lower, float), np.subtract(upper, lower, dtype=float)
    point, place, profile, solid, shape, whole = (f"#{number + k}" for k in range(1, 7))
    return f"""{point}=IFCCARTESIANPOINT(({x + dx / 2},{y + dy / 2},{z}));
{place}=IFCAXIS2PLACEMENT3D({point},$,$);
{profile}=IFCRECTANGLEPROFILEDEF(.AREA.,$,$,{dx},{dy});
{solid}=IFCEXTRUDEDAREASOLID({profile},{place},#8,{dz});
{shape}=IFCSHAPEREPRESENTATION(#4,'Body','SweptSolid',({solid}));
{whole}=IFCPRODUCTDEFINITIONSHAPE($,$,({shape}));
#{number}={kind}('{guid(number)}',$,'{name}',$,$,#9,{whole},{rest});
"""


# One pipe passes through an opening in the wall, and the other through the wall itself.
TEXT = f"""ISO-10303-21;
HEADER;
FILE_DESCRIPTION((''),'2;1');
FILE_NAME('','',(''),(''),'','','');
FILE_SCHEMA(('IFC4'));
ENDSEC;
DATA;
#1=IFCPROJECT('{guid(1)}',$,'House',$,$,$,$,(#4),#3);
#2=IFCSIUNIT(*,.LENGTHUNIT.,.MILLI.,.METRE.);
#3=IFCUNITASSIGNMENT((#2));
#4=IFCGEOMETRICREPRESENTATIONCONTEXT($,'Model',3,1.E-05,#6,$);
#5=IFCCARTESIANPOINT((0.,0.,0.));
#6=IFCAXIS2PLACEMENT3D(#5,$,$);
#7=IFCBUILDINGSTOREY('{guid(7)}',$,'K\\X2\\00FC\\X0\\che',$,$,#9,$,$,$,$);
#8=IFCDIRECTION((0.,0.,1.));
#9=IFCLOCALPLACEMENT($,#6);
#10=IFCRELAGGREGATES('{guid(10)}',$,$,$,#1,(#7));
#11=IFCRELCONTAINEDINSPATIALSTRUCTURE('{guid(11)}',$,$,$,(#20,#40,#50),#7);
#12=IFCRELVOIDSELEMENT('{guid(12)}',$,$,$,#20,#30);
{product(20, "IFCWALL", "wall", (0, 0, 0), (4000, 200, 3000))}\
{product(30, "IFCOPENINGELEMENT", "hole", (900, -50, 900), (1200, 250, 1200))}\
{product(40, "IFCPIPESEGMENT", "water", (1000, -500, 1000), (1100, 500, 1100))}\
{product(50, "IFCPIPESEGMENT", "gas", (2000, -500, 1000), (2040, 500, 1040))}\
{product(60, "IFCSPACE", "room", (0, 0, 0), (4000, 4000, 3000), "$,$,$,$")}\
ENDSEC;
END-ISO-10303-21;
"""


def test_products_are_bodies_and_openings_are_cut(saved):
    path = saved("house.IFC", TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    report = json.loads(run("check", "--json", path).stdout)
    assert [(body["path"], body["guid"]) for body in report["bodies"]] == [
        ("House/Küche/IfcWall/wall", guid(20)),
        ("House/Küche/IfcPipeSegment/water", guid(40)),
        ("House/Küche/IfcPipeSegment/gas", guid(50)),
    ]
    (clash,) = report["clashes"]
    assert (report["units"], clash["names"]) == ("mm", ["wall", "gas"])
    assert clash["thickness"] == pytest.approx(40, 0.01)


def test_a_product_with_no_geometry_is_named(saved):
    with pytest.warns(UserWarning, match="no geometry, so not checked: gas"):
        scene = carom.load_scene(saved("a.ifc", TEXT.replace("#9,#56,", "#9,$,")))
    assert scene.names == ["wall", "water"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT[:-40], "cut off"),
        (TEXT.replace("(2020.0,", "(2020,0,"), "decimal comma"),
        (TEXT.replace("4000.0,200.0", "4000,0,200,0"), "#23 has 7 values, not 5"),
        (TEXT.replace("#51=", "#151="), "damaged"),
        (TEXT.replace("IFCWALL", "IFCWAL"), "damaged"),
        (TEXT.replace("'IFC4'", "'IFC9'"), "IFC9"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_and_nothing_is_printed(refusal, capfd, text, cause):
    assert cause in refusal("a.ifc", text)
    assert capfd.readouterr() == ("", "")


@pytest.mark.large
def test_a_real_house(data):
    scene = carom.load_scene(data / "cad/Ifc2x3_Duplex_Architecture.ifc")
    classes = {path.split("/")[4] for path in scene.paths}
    assert (len(scene), classes & {"IfcSpace", "IfcOpeningElement"}) == (215, set())
    assert any("/Level 2/IfcDoor/" in path for path in scene.paths)
