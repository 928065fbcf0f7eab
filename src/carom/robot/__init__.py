"""Robots: their kinematics, and the volumes that speed up their checks."""
