import json
import os
import socket
import subprocess
import sys

import pytest

import carom
from carom.cli.each import _client, check_each, mesh_files
from carom.dask.files import outcomes
from carom.dask.local import local_client
from carom.dask.results import locked_results
from carom.review.options import CheckOptions
from carom.review.report import check_files
from tests.samples import box_arrays

dask = pytest.importorskip("dask")
pytest.importorskip("distributed")

# Run in each worker as it starts. A file's name says what checking it does.
MISCHIEF = """
import os, signal, time
import carom.dask.files as files

def check(paths, options, workers, real=files.check_files):
    name = os.path.basename(paths[0])
    if name.startswith("poison"):
        os.kill(os.getpid(), signal.SIGKILL)
    if name.startswith("bug"):
        raise ZeroDivisionError("two\\nlines")
    time.sleep(0.05 * name.startswith("slow"))
    return real(paths, options, workers=workers)

files.check_files = check
"""
# A run on local processes that stands still after its fifth row.
STOPPING_RUN = """
import os, signal, sys
from carom.cli.each import CheckOptions, check_each
from carom.dask.results import Results

def add(results, *row, real=Results.add):
    real(results, *row)
    if len(results.entries) == 5:
        os.kill(os.getpid(), signal.SIGSTOP)

Results.add = add
check_each([sys.argv[1]], CheckOptions(), sys.argv[2], None)
"""
OPTIONS = CheckOptions()


def write_boxes(path, *starts):
    lines = []
    for k, start in enumerate(starts):
        vertices, faces = box_arrays([start] * 3, [start + 2] * 3)
        lines += [f"o box{k}", *("v {} {} {}".format(*x) for x in vertices)]
        lines += ["f {} {} {}".format(*x) for x in faces + 8 * k + 1]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


@pytest.fixture(scope="module")
def scheduler():
    settings = {
        "distributed.scheduler.allowed-failures": 0,
        "distributed.worker.preload": [MISCHIEF],
    }
    with dask.config.set(settings), local_client(2) as client:
        yield client.scheduler.address


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    write_boxes(folder / "clear.obj", 0, 5)
    write_boxes(folder / "più" / "CLASH.OBJ", 0, 1)
    (folder / "empty.stl").touch()
    (folder / "notes.txt").touch()
    return folder


@pytest.fixture
def output(tmp_path):
    return tmp_path / "results.jsonl"


@pytest.fixture
def run(data, output, scheduler):
    return lambda *paths, options=OPTIONS: check_each(
        list(map(str, paths or [data])), options, str(output), scheduler
    )


def rows_in(output):
    rows = [json.loads(line) for line in output.read_bytes().splitlines()]
    named = {os.path.basename(row["file"]): row for row in rows}
    assert len(named) == len(rows)
    return named


def test_each_file_gets_one_row_with_its_report_or_its_error(
    run, data, output, capsys, monkeypatch
):
    monkeypatch.chdir(data)
    options = CheckOptions(clearance=0.5, ignore=(("a", "b"),), each_body=True)
    assert not run(".", "clear.obj", "gone.ply", "bug.obj", options=options)
    assert capsys.readouterr().out == "5 files: 1 clear, 1 with faults, 3 with errors\n"
    rows = rows_in(output)
    assert {name: row["error"] for name, row in rows.items()} == {
        "clear.obj": None,
        "CLASH.OBJ": None,
        "empty.stl": f"{data / 'empty.stl'}: the file is empty",
        "gone.ply": f"{data / 'gone.ply'}: no such file",
        "bug.obj": f"{data / 'bug.obj'}: ZeroDivisionError: two\\nlines",
    }
    row = rows["CLASH.OBJ"]
    assert row["report"] == check_files([data / "più" / "CLASH.OBJ"], options)
    assert (row["version"], row["options"]["clearance"], row["options"]["self"]) == (1, 0.5, True)
    assert run("clear.obj", options=options)
    assert capsys.readouterr().out.startswith("1 file (1 from earlier): 1 clear")
    assert rows_in(output) == rows


@pytest.mark.parametrize(
    ("kept", "padding"),
    [(0, b""), (0, bytes(9)), (3, b""), (90, b""), (90, bytes(9)), (-2, b""), (-1, b"")],
)
def test_a_torn_last_line_is_finished_again(run, output, kept, padding):
    run()
    expected, (first, second, _) = rows_in(output), output.read_bytes().splitlines(keepends=True)
    output.write_bytes(first + second[:kept] + padding)
    run()
    assert rows_in(output) == expected
    assert output.read_bytes().startswith(first)


def test_only_changed_and_new_files_are_checked_again(run, data, output, capsys):
    clash = data / "più" / "CLASH.OBJ"
    run()
    before = rows_in(output)
    write_boxes(clash, 0, 10)
    write_boxes(data / "new.obj", 0)
    (data / "empty.stl").unlink()
    run(data, data / "empty.stl")
    after = rows_in(output)
    assert capsys.readouterr().out.splitlines()[-1].startswith("4 files (2 from earlier): 3 clear,")
    assert after["CLASH.OBJ"]["report"]["clear"]
    assert all(after[name] == before[name] for name in ("clear.obj", "empty.stl"))


def test_an_output_that_cannot_be_resumed_is_left_alone(run, output):
    run()
    rows = output.read_bytes()
    for content, options, message in [
        (
            rows + b'{"ver',
            CheckOptions(clearance=1),
            "line 1 was checked with --clearance 0.0, not 1",
        ),
        (rows, CheckOptions(each_body=True), "--self false, not true"),
        (rows.replace(b"\n", b"\n{\n", 1), OPTIONS, "line 2 is not a row"),
        (rows.replace(b'{"version": 1', b'{"version": 2'), OPTIONS, "version 2; upgrade carom"),
        (b"my notes", OPTIONS, "line 1 is not a row"),
        (bytes(1000), OPTIONS, "line 1 is not a row"),
        (b'{"version": 1, "clear": true}', OPTIONS, "line 1 is not a row"),
    ]:
        output.write_bytes(content)
        with pytest.raises(carom.InputError, match=message):
            run(options=options)
        assert output.read_bytes() == content


def test_files_beside_the_output_are_left_alone(run, data, output, tmp_path):
    lock, draft = (tmp_path / f"{output.name}.{suffix}" for suffix in ("lock", "draft"))
    lock.write_bytes(b"mine")
    draft.write_bytes(b"mine")
    with pytest.raises(carom.InputError, match="not carom's lock"):
        run()
    assert lock.read_bytes() == b"mine"
    lock.unlink()
    run()
    write_boxes(data / "clear.obj", 0)
    run()
    assert draft.read_bytes() == b"mine"
    assert set(tmp_path.iterdir()) == {data, output, lock, draft}


def test_a_file_that_the_workers_could_not_see_is_tried_again(run, data, output, monkeypatch):
    def while_unmounted(*arguments):
        away = data.rename(data.with_name("away"))
        yield from outcomes(*arguments)
        away.rename(data)

    with monkeypatch.context() as patch:
        patch.setattr("carom.cli.each.outcomes", while_unmounted)
        assert not run(data / "clear.obj")
    assert rows_in(output)["clear.obj"]["error"].endswith("no such file")
    assert run(data / "clear.obj")
    assert rows_in(output)["clear.obj"]["error"] is None


def test_an_output_that_an_editor_has_saved_resumes(run, data, output):
    run()
    expected, (first, *rest) = rows_in(output), output.read_bytes().splitlines()
    output.write_bytes(b"\xef\xbb\xbf" + first + b"\r\n" + rest[0] + b"\r\n")
    run()
    assert rows_in(output) == expected


def test_bad_arguments_are_named(data, output, tmp_path):
    (tmp_path / "bare").mkdir()
    (tmp_path / "link.jsonl").symlink_to(data / "empty.stl")
    with socket.socket() as unanswered, dask.config.set({"distributed.comm.timeouts.connect": 0.2}):
        unanswered.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*unanswered.getsockname())
        for message, (path, target, cluster) in {
            "needs --output": (data, None, None),
            "names a file to check": (data, data / "empty.stl", None),
            "link.jsonl names a file to check": (data, tmp_path / "link.jsonl", None),
            "a path is empty": ("", output, None),
            "this is a directory": (data, tmp_path, None),
            "the output cannot be written": (data, tmp_path / "no" / "a.jsonl", None),
            "no file in this folder": (tmp_path / "bare", output, None),
            "cannot connect": (data, output, address),
        }.items():
            with pytest.raises(carom.InputError, match=message):
                check_each([str(path)], OPTIONS, target and str(target), cluster)


def test_folders_are_searched_for_every_format_that_is_read(tmp_path):
    suffixes = "3mf", "STL", "dae", "glb", "gltf", "obj", "off", "ply", "step", "stp"
    for suffix in (*suffixes, "txt", "mtl"):
        (tmp_path / f"part.{suffix}").touch()
    assert list(mesh_files([str(tmp_path)])) == [str(tmp_path / f"part.{x}") for x in suffixes]


def test_paths_through_links_mean_what_they_do_to_the_system(data, tmp_path, capsys):
    top, link = tmp_path / "top", tmp_path / "top" / "link"
    write_boxes(top / "clear.obj", 0)
    link.symlink_to(data / "più")
    found = mesh_files([f"{link}/../clear.obj", str(link), str(top)])
    assert list(found) == [str(data / "clear.obj"), str(link / "CLASH.OBJ"), str(top / "clear.obj")]
    assert f"{link} is a link to a folder" in capsys.readouterr().err


def test_local_workers_fit_in_memory_and_never_pause(monkeypatch):
    async def status_once_measured(dask_worker):
        await dask_worker.memory_manager.memory_monitor(dask_worker)
        return dask_worker.status.name

    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", 3 * 2**29)
    monkeypatch.setattr("carom.cli.each.thread_count", lambda _: 3)
    with dask.config.set({"distributed.worker.memory.pause": 0.001}), _client(None, 9) as client:
        assert list(client.run(status_once_measured).values()) == ["running"]


def test_a_file_that_kills_its_worker_is_blamed_alone(run, data, output):
    for name in "a.obj", "poison.obj", *(f"slow{k}.obj" for k in range(6)):
        write_boxes(data / "more" / name, 0)
    assert not run(data / "more")
    errors = {name: row["error"] for name, row in rows_in(output).items()}
    assert "the worker died" in errors.pop("poison.obj")
    assert list(errors.values()) == [None] * 7


def test_a_worker_that_is_slow_to_restart_is_waited_for():
    hasty = dask.config.set({"distributed.deploy.lost-worker-timeout": "1ms"})
    with (
        hasty,
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        local_client(1) as client,
    ):
        assert client.submit(os._exit, 1).exception(timeout=120)
        assert client.submit(abs, -2).result(timeout=120) == 2


def test_a_killed_run_on_local_processes_resumes(run, data, output):
    for k in range(30):
        write_boxes(data / f"{k}.obj", 0)
    command = [sys.executable, "-c", STOPPING_RUN, data, output]
    scratch = os.environ | {"TMPDIR": str(output.parent)}
    with subprocess.Popen(command, env=scratch, stderr=subprocess.DEVNULL) as first:
        try:
            assert os.WIFSTOPPED(os.waitpid(first.pid, os.WUNTRACED)[1])
            with pytest.raises(carom.InputError, match="another carom check is writing"):
                run()
        finally:
            first.kill()
    written = output.read_bytes()
    assert written.count(b"\n") == 5
    run()
    assert len(rows_in(output)) == 33
    assert output.read_bytes().startswith(written)


def test_a_lost_cluster_is_blamed_on_no_file(data):
    with local_client(1) as client:
        found = outcomes(client, [str(data / f"{k}.obj") for k in range(1000)], OPTIONS)
        errors = [next(found).error]
        client.cluster.close()
        with pytest.raises(carom.CaromError, match="the cluster failed"):
            errors.extend(outcome.error for outcome in found)
    assert all(error.endswith("no such file") for error in errors)


def test_a_link_to_the_output_shares_its_lock(output, tmp_path):
    (tmp_path / "link").symlink_to(output)
    with (
        locked_results(str(output), OPTIONS),
        pytest.raises(carom.InputError, match="another carom check"),
        locked_results(str(tmp_path / "link"), OPTIONS),
    ):
        pass


def test_without_the_extra_the_error_says_what_to_install(data, output, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(carom.CaromError, match=r"pip install '\.\[dask\]'"):
        check_each([str(data)], OPTIONS, str(output), None)
    assert not output.exists()
