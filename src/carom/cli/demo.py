"""`carom demo`: find, in every frame, exactly which of many tumbling bodies collide."""

import time
from typing import Annotated, Any

import numpy as np
import typer
from rich.console import Console

from carom.broad.boxes import MAX_BOXES
from carom.cli.browser import open_page
from carom.cli.models import RADIUS, demo_model
from carom.io.messages import counted
from carom.methods.catalog import method_for
from carom.methods.method import FACES_BETWEEN
from carom.runtime.arrays import Int64Array
from carom.runtime.checks import integer
from carom.scene.scene import Scene


def demo(
    model: Annotated[str, typer.Option(help="torus, sphere, or a mesh file.")] = "torus",
    objects: Annotated[int, typer.Option(help="How many bodies.")] = 180,
    frames: Annotated[int, typer.Option(help="How many frames, at 60 a simulated second.")] = 600,
    method: Annotated[str, typer.Option(help="tree, octree, or another for two meshes.")] = "auto",
    device: Annotated[str, typer.Option(help="cpu, or cuda for the GPU.")] = "cpu",
    view: Annotated[bool, typer.Option("--view", help="Play in a browser until Ctrl-C.")] = False,
) -> None:
    """Drop tumbling bodies on a floor, and find in every frame exactly which ones collide."""
    # SciPy and the progress bar would slow the start of every other command.
    from rich.progress import track

    from carom.cli.tumble import Tumble

    integer(objects, "--objects", 1, MAX_BOXES)
    integer(frames, "--frames", 1)
    chosen, scene = method_for(FACES_BETWEEN, method), Scene(device=device)
    mesh, tumble = demo_model(model), Tumble(objects, RADIUS, scene._device)
    for _ in range(objects):
        scene.add(mesh)
    size = f"{len(mesh.vertices):,} vertices and {len(mesh.faces):,} faces"
    print(f"{counted(objects, 'body', 'bodies')} of {size} each", flush=True)

    def next_frame() -> Int64Array:
        tumble.step()
        scene.move(tumble.poses)
        return scene.collisions(method=chosen)

    next_frame()  # compiles or loads the kernels before the clock starts
    if view:
        from carom.view.demo_page import play_demo

        def step() -> tuple[Any, Any]:
            pairs, to_host = next_frame(), scene._device.to_host if scene._device else np.asarray
            return to_host(tumble.poses), to_host(pairs)

        with open_page("carom demo") as server:
            play_demo(server, scene, mesh, step)
        return

    counts, seconds = [], 0.0
    for _ in track(range(frames), "frames", console=Console(stderr=True)):
        start = time.perf_counter()
        counts.append(len(next_frame()))
        seconds += time.perf_counter() - start
    mean = sum(counts) / frames
    print(f"{mean:,.1f} colliding pairs a frame ({min(counts):,} to {max(counts):,})")
    print(f"{frames / seconds:,.1f} frames a second")
