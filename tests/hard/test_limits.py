"""Past a limit the refusal is clear, in a process that may use 4 GB."""

import sys
import tracemalloc

import numpy as np
import pytest

import carom
from tests.samples import run_python, surface

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory that holds")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)
import carom, numpy as np
for call in sys.argv[1:]:
    try:
        print("no error:", eval(call))
    except carom.CaromError as error:
        print(error)
"""


def assert_refused(messages):
    """By call, what its error must say."""
    result = run_python("-c", CAPPED, *messages, OPENBLAS_NUM_THREADS=1)
    assert result.returncode == 0, result.stderr
    for expected, found in zip(messages.values(), result.stdout.splitlines(), strict=True):
        assert expected in found


def test_coordinates_pairs_grids_and_files(tmp_path):
    with open(tmp_path / "vast.stl", "wb") as sparse:
        sparse.truncate(6 * 10**9)
    (tmp_path / "liar.stl").write_bytes(bytes(80) + (4 * 10**9).to_bytes(4, "little") + bytes(50))
    assert_refused(
        {
            "carom.Mesh(np.eye(3) * 1e31, [[0, 1, 2]])": "at most 1e+30",
            "carom.box_pairs(np.zeros((200_000, 6)), workers=2)": "more than 100,000,000 pairs",
            "carom.neighbors(np.zeros((200_000, 3)), 1, workers=2)": "more than 100,000,000 pairs",
            "carom.DistanceField(carom.Sphere(1), resolution=10**5)": "the limit is 268,435,456",
            f"carom.load({str(tmp_path / 'vast.stl')!r})": "not enough memory to read the file",
            f"carom.load({str(tmp_path / 'liar.stl')!r})": "declares 4,000,000,000",
        }
    )


def test_too_many_rows_are_refused_before_they_are_copied():
    def rows(count, columns):
        return f"np.broadcast_to(np.uint8(0), ({count}, {columns}))"

    assert_refused(
        {
            f"carom.box_pairs({rows(2**28, 4)})": "the limit is 268,435,455",
            f"carom.BoxIndex({rows(2**28, 4)})": "the limit is 268,435,455",
            f"carom.sphere_pairs({rows(2**28, 3)}, 1)": "the limit is 268,435,455",
            f"carom.Mesh(np.eye(3), {rows(2**28, 3)})": "the limit is 268435455",
            f"carom.Mesh({rows(2**30, 3)}, [[0, 1, 2]])": "the limit is 1073741823",
        }
    )


def test_contacts_are_refused_before_they_take_30_bytes_a_pair():
    """At the default `max_pairs` that is 3 GB."""
    rng = np.random.default_rng(0)
    heap = surface(rng.random((3000, 3, 3)))
    carom.contacts(surface(rng.random((9, 3, 3))), within=2)
    tracemalloc.start()
    with pytest.raises(carom.TooManyPairs):
        carom.contacts(heap, within=2, max_pairs=3_000_000, workers=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * 3_000_000
