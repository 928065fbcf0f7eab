"""Verify a milling path: find the first move on which the tool holder strikes the part or a clamp.

All the moves are one batch of motions. Millimetres, with the top of the part at z = 0.
"""

import numpy as np
from numpy.typing import NDArray

import carom

STICK_OUT, HOLDER_RADIUS, HOLDER_LENGTH = 22.0, 16.0, 50.0
CLEARANCE = 0.5


def set_up() -> carom.Scene:
    table = carom.Scene()
    table.add(carom.Box([160, 80, 30]).at(position=[0, 0, -15]), name="part")
    profile = (-12, 0), (-4, 14), (30, 14), (30, 0)
    wedge = carom.Convex([[x, y, z] for y in (-9, 9) for x, z in profile])
    table.add(wedge.at(position=[-72, 0, 0], rotation=np.diag([-1, -1, 1])), name="left clamp")
    table.add(wedge.at(position=[72, 0, 0]), name="right clamp")
    return table


def tip_path() -> NDArray[np.float64]:
    """Passes round a pocket that get deeper and, toward the right, longer."""
    points = [[-40, -30, 30]]
    for level, depth in enumerate((4, 8, 12)):
        right = 40 + 8 * level
        corners = (-40, -30), (right, -30), (right, 30), (-40, 30), (-40, -30)
        points += [[x, y, -depth] for x, y in corners]
    return np.array(points, float)


def main() -> None:
    table, tips = set_up(), tip_path()
    holder = carom.Cylinder(HOLDER_RADIUS, HOLDER_LENGTH)
    centers = tips + [0, 0, STICK_OUT + HOLDER_LENGTH / 2]
    stops = carom.collides(holder.at(position=centers), table)
    print(f"{len(tips) - 1} moves; the holder collides at {stops.sum()} of their ends.")

    moves = holder.at(position=centers[:-1]).moving_to(position=centers[1:])
    struck = carom.first_impact(moves, table, min_distance=CLEARANCE)
    times = struck.time
    if np.isinf(times).all():
        print("The path is clear.")
        return
    move = int(np.argmax(times <= 1))
    travelled = times[move] * (tips[move + 1] - tips[move])
    name = table.names[struck.body_b[move]]
    print(f"Move {move + 1} strikes the {name}, {times[move]:.1%} of the way along.")
    print(f"The tip is then at {(tips[move] + travelled).round(2)}.")


if __name__ == "__main__":
    main()
