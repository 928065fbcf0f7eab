<?xml version="1.0"?>
<!-- A six-axis arm with a gripper of two fingers, for examples/motion_planning.py. -->
<robot name="arm">
  <link name="base">
    <collision><origin xyz="0 0 0.06"/><geometry><cylinder radius="0.1" length="0.1"/></geometry></collision>
  </link>
  <link name="turret">
    <collision><origin xyz="0 0 0.09"/><geometry><box size="0.12 0.14 0.18"/></geometry></collision>
  </link>
  <link name="upper_arm">
    <collision><origin xyz="0 0 0.2"/><geometry><cylinder radius="0.045" length="0.4"/></geometry></collision>
    <collision><origin xyz="0 0 0.4"/><geometry><sphere radius="0.06"/></geometry></collision>
  </link>
  <link name="forearm">
    <collision><origin xyz="0 0 0.16"/><geometry><box size="0.06 0.07 0.32"/></geometry></collision>
  </link>
  <link name="wrist">
    <collision><origin xyz="0 0 0.04"/><geometry><sphere radius="0.04"/></geometry></collision>
  </link>
  <link name="flange">
    <collision><origin xyz="0 0 0.06"/><geometry><cylinder radius="0.025" length="0.06"/></geometry></collision>
  </link>
  <link name="hand">
    <collision><origin xyz="0 0 0.015"/><geometry><box size="0.04 0.12 0.03"/></geometry></collision>
  </link>
  <link name="left_finger">
    <collision><origin xyz="0 0.008 0.03"/><geometry><box size="0.02 0.01 0.06"/></geometry></collision>
  </link>
  <link name="right_finger">
    <collision><origin xyz="0 -0.008 0.03"/><geometry><box size="0.02 0.01 0.06"/></geometry></collision>
  </link>

  <joint name="pan" type="revolute">
    <parent link="base"/><child link="turret"/><origin xyz="0 0 0.11"/><axis xyz="0 0 1"/>
    <limit lower="-3" upper="3"/>
  </joint>
  <joint name="lift" type="revolute">
    <parent link="turret"/><child link="upper_arm"/><origin xyz="0 0 0.14"/><axis xyz="0 1 0"/>
    <limit lower="-1.8" upper="1.8"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="0 0 0.4"/><axis xyz="0 1 0"/>
    <limit lower="-2.8" upper="2.8"/>
  </joint>
  <joint name="roll" type="revolute">
    <parent link="forearm"/><child link="wrist"/><origin xyz="0 0 0.32"/><axis xyz="0 0 1"/>
    <limit lower="-3" upper="3"/>
  </joint>
  <joint name="pitch" type="revolute">
    <parent link="wrist"/><child link="flange"/><origin xyz="0 0 0.04"/><axis xyz="0 1 0"/>
    <limit lower="-2.2" upper="2.2"/>
  </joint>
  <joint name="twist" type="continuous">
    <parent link="flange"/><child link="hand"/><origin xyz="0 0 0.09"/><axis xyz="0 0 1"/>
  </joint>
  <joint name="grip" type="prismatic">
    <parent link="hand"/><child link="left_finger"/><origin xyz="0 0 0.03"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04"/>
  </joint>
  <joint name="grip_too" type="prismatic">
    <parent link="hand"/><child link="right_finger"/><origin xyz="0 0 0.03"/><axis xyz="0 1 0"/>
    <limit lower="-0.04" upper="0"/><mimic joint="grip" multiplier="-1"/>
  </joint>
</robot>
