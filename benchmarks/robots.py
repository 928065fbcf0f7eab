"""The Panda and the UR5 in MotionBenchMaker's scenes and against themselves, with kinematics."""

from functools import partial

import numpy as np

import carom
from benchmarks.harness import (
    WrongAnswer,
    best_times,
    expect,
    expect_close,
    has_data,
    one_by_one,
    ratio_at_most,
    report,
    two_threads,
)
from benchmarks.peers_robots import Peer, problem
from benchmarks.workloads import DATA, Array

SCENES = (
    *("bookshelf_small", "bookshelf_tall", "bookshelf_thin"),
    *("box", "cage", "table_pick", "table_under_pick"),
)
# The peers get a share of the rows, and are timed per row.
CONFIGURATIONS, PEER_CONFIGURATIONS, SINGLES, EDGES, DISTANCES = 100_000, 4000, 2000, 200, 20
_COAL_TOUCHING = 1e-5  # coal counts a gap of 1e-6 as a hit, and measures no better


def load(name: str) -> carom.Robot:
    folder = DATA / "robots" / name
    return carom.load_robot(folder / f"{name}.urdf", srdf=folder / f"{name}.srdf")


def scene_of(obstacles: list) -> carom.Scene:
    scene = carom.Scene()
    for kind, size, pose in obstacles:
        scene.add((carom.Box(size) if kind == "box" else carom.Cylinder(*size[::-1])).at(pose))
    return scene


def cloud_of(obstacles: list, count: int = 100_000) -> carom.Points:
    """Points that are spread evenly over boxes, as cameras all round would see them."""
    random, sizes = np.random.default_rng(0), np.array([size for _, size, _ in obstacles])
    areas = (sizes.prod(axis=1, keepdims=True) / sizes).ravel()
    box, axis = np.divmod(random.choice(len(areas), count, p=areas / areas.sum()), 3)
    points = random.uniform(-0.5, 0.5, (count, 3))
    points[np.arange(count), axis] = random.choice([-0.5, 0.5], count)
    poses = np.array([pose for _, _, pose in obstacles])[box]
    placed = np.einsum("nij,nj->ni", poses[:, :3, :3], points * sizes[box]) + poses[:, :3, 3]
    return carom.Points(placed, radius=0.0025)


def _check_hits(arm: carom.Robot, cell: carom.Scene, q: Array, theirs: Array, what: str) -> None:
    """Pinocchio's meshes are surfaces, so it misses a body that is wholly inside a link."""
    differ = carom.collides(arm.at(q), cell, itself=True) != theirs
    gaps = carom.distance(arm.at(q[differ]), cell, itself=True)
    if not np.where(theirs[differ], gaps.distance < _COAL_TOUCHING, gaps.face_a < 0).all():
        raise WrongAnswer(f"{what}: {differ.sum()} of {len(q)} configurations differ")


def in_scene(name: str, arm: carom.Robot, scene: str) -> dict[str, tuple[float, float]]:
    """For each job, the seconds per row of carom and of its peer."""
    obstacles = problem(name, scene).obstacles
    peer, cell, title = Peer(name, obstacles), scene_of(obstacles), f"{name} in {scene}"
    expect(arm.joints, peer.joints, f"{title}: joints")
    q, (starts, ends) = peer.sample(CONFIGURATIONS), peer.edges(EDGES)
    blocked = partial(carom.collides, b=cell, itself=True, workers=1)
    hits = one_by_one(peer.pinocchio, q[:PEER_CONFIGURATIONS])
    _check_hits(arm, cell, q[:PEER_CONFIGURATIONS], np.array(hits()), title)
    singles = one_by_one(lambda row: carom.collides(arm.at(row), cell, itself=True), q[:SINGLES])
    expect(singles(), blocked(arm.at(q[:SINGLES])), f"{title}: one at a time")
    sampled = one_by_one(lambda edge: peer.sampled_edge(*edge), zip(starts, ends, strict=True))
    expect((blocked(arm.at(starts).moving_to(ends)) >= sampled()).all(), True, f"{title}: edges")
    free = starts[~blocked(arm.at(starts))][:DISTANCES]
    gaps, measure = one_by_one(peer.distance, free), partial(carom.distance, itself=True, workers=1)
    expect_close(
        measure(arm.at(free), cell).distance, gaps(), _COAL_TOUCHING, f"{title}: distances"
    )
    jobs = {
        "configurations": (lambda: blocked(arm.at(q)), hits, len(q), PEER_CONFIGURATIONS),
        "one at a time": (singles, one_by_one(peer.mujoco(), q[:SINGLES]), SINGLES, SINGLES),
        "edges": (lambda: blocked(arm.at(starts).moving_to(ends)), sampled, EDGES, EDGES),
        "distances": (lambda: measure(arm.at(free), cell), gaps, len(free), len(free)),
    }
    times = {job: best_times(*each[:2], repeats=3) for job, each in jobs.items()}
    return {job: (times[job][0] / each[2], times[job][1] / each[3]) for job, each in jobs.items()}


def run() -> None:
    if not has_data("robots"):
        return
    peers = {
        "configurations": ("Pinocchio", 15),
        "one at a time": ("MuJoCo", 1.5),
        "edges": ("Pinocchio", 15),
        "distances": ("Pinocchio", 5),
    }
    for name in ("panda", "ur5"):
        arm = load(name)
        found = [in_scene(name, arm, scene) for scene in SCENES]
        for job, (peer, target) in peers.items():
            ours, theirs = np.array([each[job] for each in found]).T * 1e6
            ratios = theirs / ours
            detail = (
                f"carom {ours.min():.3g} to {ours.max():.3g} µs, {peer} {np.median(theirs):.0f} µs"
            )
            figure = f"{ratios.min():.1f} to {ratios.max():.1f}×"
            report(f"{name}, {job}", detail, figure, f"≥ {target}×", ratios.min() >= target)
        obstacles = problem(name, "cage").obstacles
        q = arm.at(
            np.random.default_rng(0).uniform(*arm.limits.T, (CONFIGURATIONS, len(arm.joints)))
        )
        blocked = partial(carom.collides, q, itself=True, workers=1)
        cloud, cage = cloud_of(obstacles), scene_of(obstacles)
        expect((blocked(cloud) <= blocked(cage, margin=0.0026)).all(), True, f"{name}: cloud")
        ratio_at_most(
            f"{name}, a cloud over the cage", partial(blocked, cloud), partial(blocked, cage), 3
        )
        two_threads(name, lambda workers, job=blocked, cell=cage: job(cell, workers=workers))
