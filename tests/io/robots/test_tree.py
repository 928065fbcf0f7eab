import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from carom.io.robots.reading import read_robot
from carom.robot.description import FIXED, PRISMATIC, REVOLUTE
from carom.runtime.errors import InputError
from tests.io.robots.reference import link_poses
from tests.io.robots.samples import LIMIT, joint, links
from tests.io.test_reading import HABITS

QUARTER = np.pi / 2
ARM = (
    links("dcbae")
    + joint("b", "c", "prismatic", '<axis xyz="0 0 -2"/><limit upper="0.5"/>')
    + joint("a", "b", "revolute", f'<origin xyz="1 2 3" rpy="{QUARTER} 0 {QUARTER}"/>{LIMIT}')
    + joint("c", "d", "fixed", '<origin xyz="0 1 0"/><axis xyz="0 0 0"/><mimic joint="gone"/>')
    + joint("a", "e", "continuous", f'<origin quat_xyzw="0 0 1 1"/>{LIMIT}')
    + '<transmission name="t"><joint name="ab"/></transmission>\n'
    + '<gazebo><joint name="x" type="ball"/><link name="x"/><sensor:camera/></gazebo>\n'
)
FILE = f'<?xml version="1.0" encoding="utf-8"?>\n<robot name="bras armé">\n{ARM}</robot>\n'
SAVINGS = HABITS | {
    "latin-1": lambda text: text.encode("latin-1"),
    "blank lines first": lambda text: "\n\n" + text,
    "comment first": lambda text: "<!-- a -- b --->\n" + text,
    "document type": lambda text: text.replace("<robot", "<!DOCTYPE robot><robot"),
    "default namespace": lambda text: text.replace("<robot", '<robot xmlns="urn:urdf"'),
    "prefixes": lambda text: text.replace("<", "<u:").replace("<u:/", "</u:").replace("u:?", "?"),
    "macro in a comment": lambda text: text.replace("<gazebo>", "<!-- <xacro:a/> --><gazebo>"),
    "character data": lambda text: text.replace("<gazebo>", "<gazebo><![CDATA[ <!-- ]]>"),
}


def test_links_and_joints_keep_the_order_of_the_file(robot_of):
    robot = robot_of(ARM)
    assert (robot.name, robot.joints, robot.disabled) == ("a", ("bc", "ab", "ae"), None)
    assert robot.limits.tolist() == [[0, 0.5], [-1, 2.5], [-np.inf, np.inf]]
    assert [(x.name, x.parent, x.joint.kind, x.joint.column) for x in robot.links] == [
        ("d", 1, FIXED, -1),
        ("c", 2, PRISMATIC, 0),
        ("b", 3, REVOLUTE, 1),
        ("a", -1, FIXED, -1),
        ("e", 3, REVOLUTE, 2),
    ]


@pytest.mark.parametrize("saving", SAVINGS)
def test_poses_however_the_file_is_saved(saved, saving):
    robot = read_robot(str(saved("ARM.URDF", SAVINGS[saving](FILE))))
    assert robot.name == "bras armé"
    poses = link_poses(robot, [0.25, QUARTER, 0])
    assert_array_equal(poses["a"], np.eye(4))
    assert_allclose(poses["d"][:3], [[0, 1, 0, 2], [1, 0, 0, 2], [0, 0, -1, 3.25]], atol=1e-14)
    assert_allclose(poses["e"][:3, :3], [[0, -1, 0], [1, 0, 0], [0, 0, 1]], atol=1e-14)


def test_one_link_is_a_robot(robot_of):
    robot = robot_of(links("a"))
    assert (len(robot.links), robot.joints, robot.limits.shape) == (1, (), (0, 2))


def test_a_chain_of_mimics_has_one_column(robot_of):
    robot = robot_of(
        links("abcde")
        + joint("a", "b", inside='<mimic joint="ac" multiplier="3" offset="0.5"/>')
        + joint("a", "c", "prismatic", '<mimic joint="ad" multiplier="-2" offset="1"/>')
        + joint("a", "d")
        + joint("a", "e", inside='<mimic joint="ab"/>')
    )
    assert robot.joints == ("ad",)
    drives = [link.joint[3:] for link in robot.links[1:]]
    assert drives == [(0, -6, 3.5), (0, -2, 1), (0, 1, 0), (0, -6, 3.5)]


def test_a_joint_that_mimics_a_fixed_one_stays_at_its_offset(robot_of):
    robot = robot_of(
        links("abcd")
        + joint("a", "b", "fixed")
        + joint("a", "c", inside=f'<axis xyz="0 0 1"/><mimic joint="ab" offset="{QUARTER}"/>')
        + joint("c", "d", "prismatic", '<mimic joint="ac" multiplier="2"/>')
    )
    assert {link.joint.kind for link in robot.links} == {FIXED}
    assert_allclose(link_poses(robot, [])["d"][:3, 3], [0, np.pi, 0], atol=1e-14)


def test_a_long_chain(robot_of):
    count = 1200
    mimics = (joint(k, f"{k + 1}", inside=f'<mimic joint="{k - 1}{k}"/>') for k in range(1, count))
    robot = robot_of(links(range(count + 1)) + joint(0, 1) + "".join(mimics))
    assert (robot.links[-1].parent, robot.links[-1].joint.column) == (count - 1, 0)


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        ('<axis xyz="0 0 0"/>', "<axis>: its xyz is zero"),
        ('<origin xyz="0 nan 0"/>', "<origin>: its xyz is '0 nan 0'; numbers must be finite"),
        ('<origin rpy="0 0"/>', "<origin>: its rpy is '0 0'; expected 3 numbers"),
        ('<origin xyz="0 0,5 0"/>', "<origin>: '0,5' has a decimal comma"),
        ('<origin rpy="0 0 0" quat_xyzw="0 0 0 1"/>', "<origin>: it has both"),
        ('<origin rpy="0 0 ${pi}"/>', "<origin>: its rpy is '0 0 ${pi}', so this is a xacro file"),
        ('<limit lower="-inf"/>', "<limit>: its lower is '-inf'"),
        ('<limit lower="1" upper="-1"/>', "<limit>: its lower end, 1, is above"),
        ('<mimic joint="x"/>', "<mimic>: the file does not define the joint 'x'"),
        ("<mimic/>", "<mimic>: the attribute 'joint' is missing"),
    ],
)
def test_a_fault_in_a_joint_names_the_joint_and_the_line(fault_of, inside, cause):
    body = links("ab") + "<!--\n-->" + joint("a", "b", inside=inside + LIMIT)
    assert fault_of(body).startswith(f"joint 'ab': line 4: {cause}")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "it has no links"),
        ("<link/>", "the attribute 'name' is missing"),
        (links("aba"), "line 3: <link name='a'>: the link on line 1 has the same name"),
        (links("ab") + 2 * joint("a", "b"), "the joint on line 3 has the same name"),
        (links("ab"), "2 links are no joint's child: 'a', 'b'"),
        (links("a") + joint("a", "b"), "<child>: the file does not define the link 'b'"),
        (links("a") + joint("a", "a"), "links are joined in a cycle: 'a'"),
        (links("abc") + joint("b", "c") + joint("c", "b"), "links are joined in a cycle"),
        (links("abc") + joint("a", "c") + joint("b", "c"), "'c' is already a child of 'a'"),
        (links("ab") + joint("a", "b", inside='<mimic joint="ab"/>'), "mimic each other"),
        (links("ab") + joint("a", "b", inside=""), "<joint name='ab'>: <limit> is missing"),
        (links("ab") + joint("a", "b", "planar"), "base=pose"),
        (links("ab") + joint("a", "b", "floating"), "base=pose"),
        (links("ab") + joint("a", "b", "ball"), "unknown type 'ball'"),
        (links("a") + '<xacro:include filename="b"/>', "expand it first"),
        ('<link name="a"><xacro:shapes/></link>', "expand it first"),
        (links(["${side}_arm"]), "expand it first"),
        (links("a") + "<link>", "line 2: the XML is invalid or cut off (mismatched tag)"),
    ],
    ids=range(18),
)
def test_faults(fault_of, body, cause):
    assert cause in fault_of(body)


def test_arguments_that_are_no_robot(saved, tmp_path):
    urdf = saved("a.urdf", FILE)
    for path, options, cause in [
        (tmp_path / "gone.urdf", {}, "gone.urdf: no such file"),
        (None, {}, "urdf: expected the path of a file"),
        (saved("a.xml", "<mujoco/>"), {}, "expected the element <robot>, found 'mujoco'"),
        (urdf, {"srdf": 3}, "srdf: expected the path of a file"),
        (urdf, {"srdf": tmp_path / "gone.srdf"}, "gone.srdf: no such file"),
        (urdf, {"srdf": urdf}, "this is a URDF, not an SRDF"),
        (urdf, {"packages": ["folder"]}, "packages: expected a dict"),
        (urdf, {"packages": {"a": None}}, r"packages\['a'\]: expected the path"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_robot(path, **options)


def test_damage_gives_a_robot_or_an_input_error(saved):
    generator, loaded = random.Random(0), 0
    for _ in range(300):
        start, size = generator.randrange(len(FILE)), generator.randrange(3)
        damage = generator.choice(["", "-", "9" * 40, "e999", " ", "a", "\0"])
        try:
            robot = read_robot(saved("a.urdf", FILE[:start] + damage + FILE[start + size :]))
        except InputError:
            continue
        loaded += 1
        assert all(np.isfinite(link.joint.origin).all() for link in robot.links)
    assert loaded


def test_the_pairs_of_an_srdf(robot_of, saved):
    def disabled(body):
        return robot_of(ARM, srdf=saved("a.srdf", f"<robot>{body}</robot>")).disabled

    def pairs(tag, *names):
        return "".join(f'<{tag}_collisions link1="{a}" link2="{b}"/>' for a, b in names)

    assert disabled('<group name="g"><link name="a"/></group>') == frozenset()
    assert disabled(pairs("disable", "ab", "ba", "de", "aa", "ax")) == {(2, 3), (0, 4)}
    defaults = '<disable_default_collisions link="e"/><disable_default_collisions link="x"/>'
    exceptions = pairs("disable", "ec") + pairs("enable", "ae", "ec", "ex")
    assert disabled(exceptions + defaults) == {(0, 4), (1, 4), (2, 4)}
    with pytest.raises(InputError, match=r"a\.srdf: line 1: <disable_collisions>: .*'link2'"):
        disabled('<disable_collisions link1="a"/>')
