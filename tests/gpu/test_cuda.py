"""Every kernel as CUDA gets it. None of this needs a GPU or a driver."""

import gc
import importlib
import importlib.util
import pkgutil
import re

import numpy as np
import pytest

import carom
from carom.cli import tumble
from carom.gpu.cuda import compiled_kernel
from carom.gpu.device import PerGroup, PerThread
from carom.runtime.compile.cache import on_compile
from carom.shapes.device import poses as device_poses
from tests.gpu import (
    inputs,
    test_elements,
    test_meshes,
    test_methods,
    test_neighbors,
    test_pairs,
    test_robots,
    test_scenes,
    test_shapes,
)
from tests.gpu.conftest import ON_A_GPU, standing_in
from tests.gpu.emulator import SM_90, Emulated, ptx_arithmetic
from tests.gpu.test_scenes import mixed, scenes
from tests.robot.samples import random_description
from tests.samples import run_python

pytestmark = [
    pytest.mark.large,
    pytest.mark.skipif(
        ON_A_GPU or not importlib.util.find_spec("numba_cuda"),
        reason="needs numba-cuda, and is for where there is no GPU",
    ),
]

POSING = np.zeros((0, 3)), np.zeros((0, 3, 4)), np.zeros((0, 0, 3))


def tour(gpu):
    boxes = test_pairs.lattice_boxes(0, 200, 3).astype(np.float32)
    boxes[0] = 1e20
    for options in test_pairs.OPTIONS[::5]:
        gpu.assert_same(carom.box_pairs(gpu(boxes), **options), carom.box_pairs(boxes, **options))
        found = carom.sphere_pairs(gpu(boxes[:, 0]), 2, **options)
        gpu.assert_same(found, carom.sphere_pairs(boxes[:, 0], 2, **options))
    for name in ("unoriented", "shells", "open solid", "lattice"):
        test_meshes.test_a_mesh_has_the_same_properties_and_inside(gpu, name)
    for scale in (1.0, 2.0**-600):
        a, b = (inputs.lattice_mesh(seed, 12) for seed in (1, 2))
        a, b = (carom.Mesh(mesh.vertices * scale, mesh.faces) for mesh in (a, b))
        test_meshes.assert_same_answers(
            gpu, a, b, inputs.lattice_poses(0, 20, int(scale) * 3), scale
        )
    test_meshes.test_margins_and_limits(gpu)
    placed = inputs.lattice_mesh(3, 20), inputs.lattice_poses(0, 2)
    found = carom.self_intersections(gpu(placed[0]).at(placed[1]))
    gpu.assert_same(found, carom.self_intersections(placed[0].at(placed[1])))
    test_elements.test_contacts_on_a_lattice(gpu, True, 1.0)
    test_elements.test_impacts_on_a_lattice(gpu, True, 1.0)
    test_elements.test_a_gap_too_fine_for_float64(gpu)
    test_elements.test_exact_impacts(gpu, None)
    on_cpu, on_gpu = scenes(mixed(), inputs.random_poses(0, 12, 2), filtered=True)
    gpu.assert_same(on_gpu.collisions(), on_cpu.collisions())
    test_scenes.test_the_demos_bodies_move_alike(gpu)
    test_methods.tour(gpu)
    test_neighbors.tour(gpu)
    for name in ("cone", "slivers", "terrain", "ground"):
        test_shapes.test_each_shape_against_the_others(gpu, name, 6, ("hull", "ring"))
    for name in ("slivers", "hull", "cylinder", "voxels", "terrain"):
        test_shapes.test_points_and_rays(gpu, name, 12)
    test_shapes.test_a_scene_of_every_shape(gpu, 12, 2)
    test_robots.test_configurations_and_edges(gpu, "few", 12)
    assert carom.Robot(random_description(0)).at(gpu(np.zeros(5))).poses.shape == (8, 4, 4)
    with pytest.MonkeyPatch.context() as monkeypatch:
        test_shapes.test_convex_penetration(gpu, monkeypatch, "hull", 8)
        test_shapes.test_a_mesh_that_deforms_is_refitted_on_the_device(gpu, monkeypatch, 5)


def every_per_thread_function():
    for module in pkgutil.walk_packages(carom.__path__, "carom."):
        source = module.module_finder.find_spec(module.name).origin
        with open(source, encoding="utf-8") as file:
            if re.search("@per_(thread|group)", file.read()):
                importlib.import_module(module.name)
    return {each.name: each for each in gc.get_objects() if type(each) in (PerThread, PerGroup)}


@pytest.fixture(scope="module")
def compiled():
    with pytest.MonkeyPatch.context() as monkeypatch:
        gpu = standing_in(monkeypatch, Emulated)
        tour(gpu)
    return {work.name: result for work, result in gpu.device.compiled.items()}


def test_every_kernel_compiles_for_sm_90_and_its_code_gives_the_cpus_answers(compiled):
    assert set(compiled) == set(every_per_thread_function())
    for name, kernel in compiled.items():
        assert kernel.cubin.startswith(b"\x7fELF"), name
        assert b"sm_90" in kernel.cubin
        assert kernel.symbol.encode() in kernel.cubin


def test_registers_and_local_memory_are_reported_and_bounded(compiled, capsys):
    """The driver sets aside the largest stack for each of some 270,000 threads of an H100."""
    with capsys.disabled():
        print(f"\n{'kernel':50}registers  local bytes")
        for name, kernel in sorted(compiled.items()):
            print(f"{name.removeprefix('carom.'):50}{kernel.registers:9}{kernel.local_bytes:13}")
    assert all(kernel.registers for kernel in compiled.values())
    assert 4096 < max(kernel.local_bytes for kernel in compiled.values()) < 56 * 1024


def test_no_product_can_be_fused(compiled):
    """PTX may fuse only instructions that name no rounding.

    Trigonometric functions have fused ones, and so have SIMD lanes, which only cull.
    """
    functions = every_per_thread_function()
    for name, kernel in compiled.items():
        may_fuse = {"__nv_atan2", "__nv_sin"} & set(kernel.calls) or functions[name].width > 1
        fused = {"fma.rn.f64"} if may_fuse else set()
        assert kernel.arithmetic <= {"mul.rn.f64", "add.rn.f64", "sub.rn.f64", *fused}, name
    assert "mul.rn.f64" in compiled["carom.search.device_search._keep_meeting"].arithmetic


def test_posing_is_guarded_even_where_nvvm_is_free_to_fuse():
    from carom.gpu import compiler

    def freely(work, *arguments):
        modules = compiler.lower(work, arguments, SM_90).modules
        return ptx_arithmetic(compiler.nvvm.compile_ir(modules, arch="compute_90", fma=1).decode())

    unguarded = POSING[1], POSING[2], np.zeros(0), 1.0
    assert "fma.rn.f64" in freely(tumble._step, *unguarded)
    assert freely(device_poses._pose_vertex, *POSING) == {"mul.rn.f64", "add.f64"}


def test_the_climb_fences_and_reads_its_sibling_past_the_cache():
    from carom.gpu import compiler
    from carom.gpu.morton import Curve
    from carom.gpu.morton_tree.fit import _climb

    curve = Curve(np.zeros(0, np.int64), np.zeros((1, 0), np.int64))
    arguments = POSING[0], curve, 1, np.zeros(0, np.int32), np.zeros((0, 8), np.float32)
    ptx = compiler.to_ptx(compiler.lower(_climb, arguments, SM_90), SM_90).decode()
    wanted = r"membar\.gl|atom\.global\.cas|ld\.volatile\.global\.v4"
    found = sorted(word.split(".")[0] for word in re.findall(wanted, ptx))
    assert found == ["atom", "ld", "ld", "membar", "membar"]


def test_a_cubin_is_compiled_once(tmp_path, monkeypatch):
    monkeypatch.setenv("CAROM_CACHE_DIR", str(tmp_path))
    compilations = []
    with on_compile(lambda _: compilations.append(1)):
        first, again = (compiled_kernel(device_poses._pose_vertex, POSING, SM_90) for _ in range(2))
        other = compiled_kernel(device_poses._pose_vertex, POSING, (8, 6))
    assert (first, len(compilations)) == (again, 2)
    assert b"sm_86" in other[1]


def test_a_numpy_without_row_stack_serves_and_is_left_as_it_was():
    script = """if True:
        import numpy as np
        from carom.shapes.device.poses import _pose_vertex
        vars(np).pop("row_stack", None)
        np.__all__ = [name for name in np.__all__ if name != "row_stack"]
        from carom.gpu.compiler import lower
        arrays = np.zeros((0, 3)), np.zeros((0, 3, 4)), np.zeros((0, 0, 3))
        print("_pose_vertex" in lower(_pose_vertex, arrays, (9, 0)).entry, hasattr(np, "row_stack"))
    """
    result = run_python("-c", script)
    assert result.stdout == "True False\n", result.stderr
