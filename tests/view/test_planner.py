import runpy
from pathlib import Path

import numpy as np
import pytest

import carom
from carom.view.server import running_server

EXAMPLE = Path(__file__).parents[2] / "examples/motion_planning.py"
URDF = """<robot name="lamp">
  <link name="foot">
    <collision><geometry><mesh filename="package://lamp/foot.obj"/></geometry></collision>
  </link>
  <link name="stem">
    <collision><geometry><capsule radius="0.1" length="1"/></geometry></collision>
  </link>
  <joint name="lift" type="prismatic">
    <parent link="foot"/><child link="stem"/><axis xyz="0 0 1"/><limit lower="0" upper="9"/>
  </joint>
</robot>"""


def test_the_planner_draws_the_shapes_that_it_checks(tmp_path, monkeypatch):
    viser = pytest.importorskip("viser")
    (tmp_path / "foot.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    (tmp_path / "lamp.urdf").write_text(URDF)
    robot = carom.load_robot(tmp_path / "lamp.urdf", packages={"lamp": tmp_path})
    show = runpy.run_path(str(EXAMPLE))["show"]

    class Clock:
        @staticmethod
        def sleep(_):
            raise KeyboardInterrupt

    monkeypatch.setitem(show.__globals__, "time", Clock)
    with running_server("planner") as server:
        monkeypatch.setattr(viser, "ViserServer", lambda _: server)
        with pytest.raises(KeyboardInterrupt):
            show(robot, carom.Scene(), np.array([[2.0], [3.0]]))
        drawn = server.scene.get_handle_by_name
        assert drawn("/arm/0/0").faces.tolist() == [[0, 1, 2]]
        assert drawn("/arm/1").position.tolist() == [0, 0, 2]
        assert drawn("/arm/1/0/1").position.tolist() == [0, 0, 0.5]
