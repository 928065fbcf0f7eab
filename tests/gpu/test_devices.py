import importlib.util
import sys
import types

import numpy as np
import pytest

import carom
from carom.cli.warmup_tours import tours
from tests import samples
from tests.gpu.conftest import ON_A_GPU
from tests.gpu.test_cuda import every_per_thread_function

BOXES = np.array([[0.0, 0, 2, 2], [1, 1, 3, 3]])
without_a_gpu = pytest.mark.skipif(ON_A_GPU, reason="is for where there is no GPU")


def test_mixed_devices_are_refused_with_the_way_out(gpu):
    cube, on_gpu, points = samples.box(), gpu(samples.box()), np.zeros((8, 3))
    for call in [
        lambda: carom.box_pairs(gpu(BOXES), BOXES),
        lambda: carom.box_pairs(BOXES, gpu(BOXES)),
        lambda: carom.sphere_pairs(points, 1, (gpu(points), 1)),
        lambda: carom.BoxIndex(BOXES).query(gpu(BOXES)),
        lambda: carom.BoxIndex(gpu(BOXES)).update(BOXES),
        lambda: carom.collides(cube, on_gpu),
        lambda: carom.collides(cube, carom.Sphere(1).at(gpu(np.eye(4)))),
        lambda: carom.raycast(on_gpu, points, points + 1),
        lambda: carom.distance(carom.Scene(device="cuda"), cube),
        lambda: carom.intersections(on_gpu.at(np.eye(4)), cube),
        lambda: carom.contacts(cube, on_gpu, within=1),
        lambda: carom.time_of_impact(on_gpu.moving_to(gpu(points)), cube),
        lambda: carom.impacts(cube.moving_to(points), on_gpu),
        lambda: carom.self_intersections(on_gpu, points[None]),
        lambda: carom.self_intersections(cube, gpu(points[None])),
        lambda: carom.closest_points(on_gpu, points),
        lambda: carom.signed_distance(cube, gpu(points)),
        lambda: cube.update(gpu(points)),
        lambda: on_gpu.update(points),
        lambda: cube.at(gpu(np.eye(4))),
        lambda: carom.Mesh(points, gpu(samples.CUBE_FACES)),
        lambda: carom.Scene().add(on_gpu),
    ]:
        with pytest.raises(carom.InputError, match=r'is on .*cuda:\d.*mesh\.to\("c'):
            call()


def test_what_the_gpu_does_not_offer_is_refused(gpu):
    cube, scene = gpu(samples.box()), carom.Scene(device="cuda")
    for call in [lambda: carom.DistanceField(cube), scene.clashes]:
        with pytest.raises(carom.InputError, match=r'does not offer.*mesh\.to\("cpu"\)'):
            call()
    for call in [
        lambda: carom.box_pairs(gpu(BOXES), method="sweep"),
        lambda: carom.collides(cube, cube, method="brute"),
        lambda: carom.self_intersections(cube, method="brute"),
        lambda: carom.contacts(cube, within=0, method="brute"),
    ]:
        with pytest.raises(carom.InputError, match=r"one of auto, tree.* on the GPU"):
            call()


def test_lists_fit_any_device(gpu):
    gpu.assert_same(carom.box_pairs(gpu(BOXES), [[0, 0, 0, 0]]), np.array([[0, 0]]))
    gpu.assert_same(carom.signed_distance(gpu(samples.box()), [2, 0, 0]), np.array([1.5]))


def test_a_number_on_the_device_serves_as_an_option(gpu):
    cube, half = samples.box(), gpu(np.array([0.5])).max()
    gpu.assert_same(carom.contacts(gpu(cube), within=2 * half), carom.contacts(cube, within=1))
    gpu.assert_same(carom.box_pairs(gpu(BOXES), margin=half), np.array([[0, 1]]))
    scene = carom.Scene(device="cuda")
    scene.add(cube), scene.add(cube)
    scene.ignore(*scene.collisions()[0])
    assert len(scene.collisions()) == 0


def test_names_of_devices(gpu):
    cube = samples.box()
    assert (cube.device, cube.to("cpu")) == ("cpu", cube)
    assert cube.to("cuda:0").device == carom.Scene(device="cuda:0").device == "cuda:0"
    for name, complaint in [("gpu", "must be"), (None, "must be"), ("cuda:99", "there is no")]:
        with pytest.raises(carom.InputError, match=complaint):
            cube.to(name)


def test_float64_arrays_are_not_copied(gpu):
    from carom.gpu.inputs import floats

    given = gpu(BOXES)
    with gpu.device.session():
        assert floats(gpu.device, given, "boxes").data.ptr == given.data.ptr


def streams_of_launches(gpu, monkeypatch, call):
    launch, seen = gpu.device.launch, set()

    def spy(*arguments):
        seen.add(gpu.xp.cuda.get_current_stream().ptr)
        launch(*arguments)

    monkeypatch.setattr(gpu.device, "launch", spy)
    call()
    return seen


def test_work_goes_on_cupys_current_stream(gpu, monkeypatch):
    with gpu.xp.cuda.Stream(non_blocking=True) if ON_A_GPU else gpu.xp.cuda.Stream(7) as stream:
        seen = streams_of_launches(gpu, monkeypatch, lambda: carom.box_pairs(gpu(BOXES)))
    assert seen == {stream.ptr}


@without_a_gpu
def test_or_else_on_pytorchs(gpu, monkeypatch):
    stream = types.SimpleNamespace(cuda_stream=9)
    cuda = types.SimpleNamespace(is_initialized=lambda: True, current_stream=lambda _: stream)
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(cuda=cuda))
    assert streams_of_launches(gpu, monkeypatch, lambda: carom.box_pairs(gpu(BOXES))) == {9}
    with gpu.device.session():
        assert gpu.xp.cuda.get_current_stream().follows == [0]


@pytest.mark.skipif(not ON_A_GPU, reason="needs a GPU")
def test_pytorch_tensors_go_in_and_results_come_out_without_a_copy(gpu, monkeypatch):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    stream, found = torch.cuda.Stream(), []
    with torch.cuda.stream(stream):
        boxes = torch.tensor(BOXES, device="cuda", requires_grad=True)
        seen = streams_of_launches(gpu, monkeypatch, lambda: found.append(carom.box_pairs(boxes)))
        pairs = torch.from_dlpack(found[0])
        assert pairs.tolist() == [[0, 1]]
    assert (seen, pairs.data_ptr()) == ({stream.cuda_stream}, found[0].data.ptr)


@pytest.mark.parametrize("missing", ["cupy", "numba_cuda"])
def test_a_missing_extra_is_named(monkeypatch, missing):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == missing else name)
    with pytest.raises(carom.InputError, match=r"install.*\.\[cuda\]"):
        carom.Scene(device="cuda")


@without_a_gpu
def test_a_missing_gpu_is_named():
    pytest.importorskip("cupy")
    script = "import carom\ntry: carom.Scene(device='cuda')\nexcept carom.InputError as e: print(e)"
    result = samples.run_python("-c", script, CUDA_VISIBLE_DEVICES="")
    assert result.stdout.startswith("no CUDA GPU can be used"), result.stderr


@without_a_gpu
def test_the_warmup_launches_every_kernel_but_that_for_rational_numbers(gpu, monkeypatch):
    launch, seen = gpu.device.launch, set()
    monkeypatch.setattr(gpu.device, "launch", lambda *x: seen.add(x[0].name) or launch(*x))
    for tour in tours("cuda").values():
        tour()
    assert every_per_thread_function().keys() - seen == {"carom.backends.cuda.ccd._list_pair"}
