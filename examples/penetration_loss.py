"""A PyTorch loss that pushes a folded mesh apart: `python penetration_loss.py [--device cuda]`.

`contacts` says which vertices, faces and edges are close, and with which weights their vertices sum
to the gap between them. That sum is linear in the vertices, so autograd does the rest.
"""

import argparse

import torch

import carom

CLEARANCE = 0.05
COLUMNS, ROWS = 41, 9
STIFFNESS = 0.05


def folded_strip(device: str) -> tuple[torch.Tensor, torch.Tensor]:
    """A strip bent double, whose halves lie a tenth of the clearance apart."""
    i, j = torch.arange(COLUMNS * ROWS) // ROWS, torch.arange(COLUMNS * ROWS) % ROWS
    along = (i - COLUMNS // 2).double() * 0.1
    x = along.abs() + 0.03 * (along > 0)
    vertices = torch.stack([x, j * 0.1 + 0.02 * along, along.sign() * CLEARANCE / 20], dim=1)
    a = torch.nonzero((i < COLUMNS - 1) & (j < ROWS - 1))[:, 0]
    halves = [a, a + ROWS, a + ROWS + 1], [a, a + ROWS + 1, a + 1]
    faces = torch.cat([torch.stack(corners, dim=1) for corners in halves])
    return vertices.to(device), faces.to(device)


def tensor(array: object) -> torch.Tensor:
    """A result of carom's. On the GPU there is no copy; on the CPU a result is read-only."""
    return torch.from_dlpack(array) if hasattr(array, "get") else torch.tensor(array)


def penetration_loss(mesh: carom.Mesh, vertices: torch.Tensor) -> torch.Tensor:
    """The summed squares by which parts of the mesh are nearer each other than the clearance."""
    near = carom.contacts(mesh, within=CLEARANCE)
    gaps = (tensor(near.weights)[..., None] * vertices[tensor(near.vertices)]).sum(dim=1)
    return (CLEARANCE - gaps.norm(dim=1)).clamp(min=0).square().sum()


def least_gap(mesh: carom.Mesh) -> float:
    distances = carom.contacts(mesh, within=CLEARANCE).distance
    return float(distances.min()) if len(distances) else CLEARANCE


def main(device: str) -> None:
    rest, faces = folded_strip(device)
    vertices, mesh = rest.clone().requires_grad_(), carom.Mesh(rest, faces)
    tails, heads = tensor(mesh.edges).T
    lengths = (rest[heads] - rest[tails]).norm(dim=1)
    print(f"The least gap starts at {least_gap(mesh):.4f}; the clearance is {CLEARANCE}.")
    for _ in range(150):
        stretch = (vertices[heads] - vertices[tails]).norm(dim=1) - lengths
        loss = penetration_loss(mesh, vertices) + STIFFNESS * stretch.square().sum()
        step = -0.03 * torch.autograd.grad(loss, vertices)[0]
        # The loss cannot tell on which side a part belongs, so no step may take one through.
        share = min(1.0, 0.9 * carom.time_of_impact(mesh.moving_to(vertices + step)))
        with torch.no_grad():
            vertices += share * step
        mesh.update(vertices)
    crossing = len(carom.self_intersections(mesh))
    print(f"The least gap ends at {least_gap(mesh):.4f}, and {crossing} pairs of faces cross.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    main(parser.parse_args().device)
