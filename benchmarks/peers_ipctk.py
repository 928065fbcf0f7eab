"""Contacts and continuous collision in ipctk, which is imported when it is first used."""

from typing import Any

import numpy as np

from benchmarks.workloads import Array


def _collision_mesh(vertices: Array, faces: Array) -> Any:
    import ipctk

    faces = faces.astype(np.int32)
    if faces.shape[1] == 2:  # the edges of curves
        return ipctk.CollisionMesh(vertices, faces)
    return ipctk.CollisionMesh(vertices, ipctk.edges(faces), faces)


class Simulated:
    """What a solver keeps between its steps. Elements are `thickness` thick."""

    def __init__(self, vertices: Array, faces: Array, thickness: float = 0.0) -> None:
        self._mesh, self._thickness = _collision_mesh(vertices, faces), thickness

    def step(self, start: Array, end: Array) -> float:
        """The additive pipeline, which is ipctk's fastest."""
        import ipctk

        found = ipctk.Candidates()
        found.build(self._mesh, start, end, self._thickness / 2, broad_phase=ipctk.LBVH())
        return found.compute_collision_free_stepsize(
            self._mesh, start, end, self._thickness, narrow_phase_ccd=ipctk.AdditiveCCD()
        )

    def collisions(self, vertices: Array, within: float) -> int:
        """ipctk's own search and filter by distance, with nothing copied into Python."""
        import ipctk

        found = ipctk.NormalCollisions()
        found.build(self._mesh, vertices, within, self._thickness, broad_phase=ipctk.LBVH())
        return len(found)


def tight_step_ipctk(start: Array, end: Array, faces: Array) -> float:
    """The pipeline with Tight Inclusion, which is slower and stops very near the impact."""
    import ipctk

    mesh, ccd = _collision_mesh(start, faces), ipctk.TightInclusionCCD()
    return ipctk.compute_collision_free_stepsize(mesh, start, end, narrow_phase_ccd=ccd)


def contacts_ipctk(vertices: Array, faces: Array, within: float) -> tuple[Array, Array]:
    """Candidates filtered by distance, in order: (vertex, face), and the four ends of two edges."""
    import ipctk

    mesh, found = _collision_mesh(vertices, faces), ipctk.Candidates()
    found.build(mesh, vertices, within / 2 * 1.001)
    edges = np.sort(mesh.edges, axis=1).tolist()
    vertex_face = [
        (pair.vertex_id, pair.face_id)
        for pair in found.fv_candidates
        if ipctk.point_triangle_distance(vertices[pair.vertex_id], *vertices[faces[pair.face_id]])
        <= within**2
    ]
    ends = [sorted([edges[pair.edge0_id], edges[pair.edge1_id]]) for pair in found.ee_candidates]
    edge_edge = [a + b for a, b in ends if ipctk.edge_edge_distance(*vertices[a + b]) <= within**2]
    return np.reshape(sorted(vertex_face), (-1, 2)), np.reshape(sorted(edge_edge), (-1, 4))
