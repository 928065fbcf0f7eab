"""`carom demo`: find, in every frame, exactly which of many tumbling bodies collide."""

import time
from typing import Annotated

import typer
from rich.console import Console

from carom.broad.boxes import MAX_BOXES
from carom.cli.models import RADIUS, demo_model
from carom.cli.terminal import counted
from carom.runtime.checks import integer
from carom.scene.scene import Scene


def demo(
    model: Annotated[str, typer.Option(help="torus, sphere, or a mesh file.")] = "torus",
    objects: Annotated[int, typer.Option(help="How many bodies.")] = 180,
    frames: Annotated[int, typer.Option(help="How many frames, at 60 a simulated second.")] = 600,
) -> None:
    """Drop tumbling bodies on a floor, and find in every frame exactly which ones collide."""
    # SciPy and the progress bar would slow the start of every other command.
    from rich.progress import track

    from carom.cli.tumble import Tumble

    tumble = Tumble(integer(objects, "--objects", 1, MAX_BOXES), RADIUS)
    integer(frames, "--frames", 1)
    mesh, scene = demo_model(model), Scene()
    for _ in range(objects):
        scene.add(mesh)
    size = f"{len(mesh.vertices):,} vertices and {len(mesh.faces):,} faces"
    print(f"{counted(objects, 'body', 'bodies')} of {size} each", flush=True)
    scene.move(tumble.poses)
    scene.collisions()  # compiles or loads the kernels before the clock starts

    counts, seconds = [], 0.0
    for _ in track(range(frames), "frames", console=Console(stderr=True)):
        start = time.perf_counter()
        tumble.step()
        scene.move(tumble.poses)
        counts.append(len(scene.collisions()))
        seconds += time.perf_counter() - start
    print(
        f"{sum(counts) / frames:,.1f} colliding pairs a frame ({min(counts):,} to {max(counts):,})"
    )
    print(f"{frames / seconds:,.1f} frames a second")
