"""Free a limb that has sunk into its body: `python penetration_loss.py [--device cuda]`.

`untangling_loss` parts the faces that cross, and a penalty on `contact_distances` then opens a gap.
The descent is run twice: on the angle that bends the limb, and on every vertex by itself.
"""

import argparse
import math
from collections.abc import Callable

import torch

import carom
from carom.torch import contact_distances, untangling_loss

SIDES = 12
RADIUS, LENGTH, ELBOW = 0.25, 3.4, 2.3  # of the limb, and of the part of it that bends
SHOULDER = math.sqrt(1 - RADIUS**2)  # where it leaves the body, a ball of radius 1
SUNK = 3.7  # the angle at which its tip is deep in the body
CLEARANCE = 0.02
MOST_STEPS = 500


def creature(device: str) -> tuple[torch.Tensor, torch.Tensor]:
    """One closed surface of revolution about the x axis: a ball, and a straight limb."""
    body = torch.linspace(0, math.pi - math.asin(RADIUS), 14)[1:]
    limb, tip = torch.linspace(0, LENGTH, 26)[1:], torch.linspace(0, math.pi / 2, 4)[1:-1]
    x = torch.cat([-body.cos(), SHOULDER + limb, SHOULDER + LENGTH + RADIUS * tip.sin()])
    radii = torch.cat([body.sin(), torch.full_like(limb, RADIUS), RADIUS * tip.cos()])
    turn = torch.arange(SIDES) * 2 * math.pi / SIDES
    rings = x.repeat_interleave(SIDES), radii.outer(turn.cos()), radii.outer(turn.sin())
    poles = torch.tensor([[-1, 0, 0], [SHOULDER + LENGTH + RADIUS, 0, 0]])
    vertices = torch.cat([torch.stack([part.flatten() for part in rings], dim=1), poles])

    a = torch.arange(len(x) * SIDES).reshape(-1, SIDES)
    b, pole = a.roll(-1, dims=1), torch.full((SIDES,), a.numel())
    strips = (a[:-1], b[:-1], b[1:]), (a[:-1], b[1:], a[1:])
    caps = (pole, b[0], a[0]), (pole + 1, a[-1], b[-1])
    faces = torch.cat([torch.stack(corners, dim=-1).reshape(-1, 3) for corners in strips + caps])
    return vertices.to(device), faces.to(device)


def bent(rest: torch.Tensor, angle: torch.Tensor) -> torch.Tensor:
    """The limb, curled round an arc and straight from there on."""
    x, y, z = rest.T
    along = (x - SHOULDER).clamp(min=0)
    turn, beyond = angle * along.clamp(max=ELBOW) / ELBOW, (along - ELBOW).clamp(min=0)
    arm = ELBOW / angle - y
    x = x - along + arm * turn.sin() + beyond * turn.cos()
    y = ELBOW / angle - arm * turn.cos() + beyond * turn.sin()
    return torch.stack([x, y, z], dim=1)


def descend(
    start: torch.Tensor, to_vertices: Callable, faces: torch.Tensor, rate: float
) -> torch.Tensor:
    """The vertices after plain gradient descent, which ends once no gap is under half the aim."""
    unknown = start.clone().requires_grad_()
    for _ in range(MOST_STEPS):
        vertices = to_vertices(unknown)
        loss = untangling_loss(vertices, faces)
        if loss == 0:  # a near pair cannot tell its right side from its wrong one, so it waits
            gaps = contact_distances(vertices, faces, CLEARANCE)
            if (gaps > CLEARANCE / 2).all():
                break
            loss = (CLEARANCE - gaps).square().sum()
        with torch.no_grad():
            unknown -= rate * torch.autograd.grad(loss, unknown)[0]
    return to_vertices(unknown).detach()


def report(title: str, vertices: torch.Tensor, faces: torch.Tensor) -> None:
    crossing = len(carom.self_intersections(carom.Mesh(vertices, faces)))
    gap = min(contact_distances(vertices, faces, CLEARANCE).tolist(), default=CLEARANCE)
    print(f"{title}: {crossing} pairs of faces cross, and no gap is under {gap:.4f}.")


def main(device: str) -> None:
    (rest, faces), angle = creature(device), torch.tensor(SUNK, device=device)
    sunk = bent(rest, angle)
    report("At first", sunk, faces)
    report("By the angle", descend(angle, lambda x: bent(rest, x), faces, 0.002), faces)
    report("By the vertices", descend(sunk, lambda x: x, faces, 0.05), faces)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    main(parser.parse_args().device)
