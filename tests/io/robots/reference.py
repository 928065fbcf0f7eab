"""Forward kinematics of a description, in plain NumPy."""

import numpy as np
from scipy.linalg import expm

from carom.robot.description import PRISMATIC, REVOLUTE


def link_poses(description, q):
    poses = {-1: np.eye(4)}

    def pose_of(number):
        if number not in poses:
            _, parent, joint, _ = description.links[number]
            twist, (x, y, z) = np.zeros((4, 4)), joint.axis
            if joint.kind == REVOLUTE:
                twist[:3, :3] = [[0, -z, y], [z, 0, -x], [-y, x, 0]]
            elif joint.kind == PRISMATIC:
                twist[:3, 3] = x, y, z
            value = joint.multiplier * q[joint.column] + joint.offset if twist.any() else 0
            poses[number] = pose_of(parent) @ joint.origin @ expm(twist * value)
        return poses[number]

    return {link.name: pose_of(number) for number, link in enumerate(description.links)}
