"""Check robots on a device, with a group of threads for each configuration or edge."""

import numpy as np

from carom.backends.arguments import RobotQuery
from carom.backends.cuda.bodies.body_trees import BodyTrees, kept_trees, no_trees, tree_in_row
from carom.gpu.device import Device, DeviceArray, per_group
from carom.gpu.rounds import add_once
from carom.gpu.workspace import workspace
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.simd.lanes import WIDTH, thread_in_group
from carom.search.robots.check import World
from carom.search.robots.edges import Question, describe_obstacles, first_hit
from carom.search.robots.rig import FEW_OBSTACLES, rig_at, room_in
from carom.shapes.bodies import Bodies
from carom.shapes.body_pairs import first_instance


def robot_impacts(device: Device, query: RobotQuery, workers: int | None) -> DeviceArray:
    (model, question, world, rows), xp, work = query, device.xp, workspace(device, "robots")
    numbers, parts, shapes = model.on(device)
    table = parts if world is None else world
    is_large = world is not None and rows and len(table.bodies.shapes) > FEW_OBSTACLES
    trees = kept_trees(device, table) if is_large else no_trees(device)
    # Each thread has a room of its own, so only as many run as the card holds at once.
    groups, times = min(rows, max(device.groups_to_fill // 4, 1)), xp.empty(rows)
    rooms = work.array("rooms", (groups, WIDTH, model.room_numbers), np.float64)
    question = question._make((*map(xp.asarray, question[:4]), *question[4:]))
    robot = numbers, device.address(shapes.on_device), question
    obstacles = (
        table.bodies,
        0 if world is None else len(table.bodies.shapes),
        table.filters.layers,
        trees,
    )
    device.launch(_follow, groups, *robot, *obstacles, rooms, xp.zeros(1, np.int64), times)
    return times


@per_group
def _follow(
    group: int,
    numbers: Float64Array,
    shapes: int,
    question: Question,
    bodies: Bodies,
    count: int,
    layers: Int64Array,
    trees: BodyTrees,
    rooms: Float64Array,
    tickets: Int64Array,
    times: Float64Array,
) -> None:
    rig = rig_at(numbers, shapes)
    room, row, described = room_in(rooms[group, thread_in_group()], rig), add_once(tickets, 1), -1
    while row < len(times):
        first = first_instance(bodies, row)
        world = World(
            Bodies(bodies.shapes[:count], bodies.poses[first:]), layers, tree_in_row(trees, row)
        )
        if first != described:
            describe_obstacles(room, world)
        times[row] = first_hit(rig, room, world, question, row)
        row, described = add_once(tickets, 1), first
