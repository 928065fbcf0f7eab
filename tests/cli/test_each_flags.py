import json

import pytest
from typer.testing import CliRunner

from carom.cli import app
from tests.cli.test_each import write_boxes
from tests.samples import run_python


def test_the_command_checks_a_folder_on_local_processes(tmp_path):
    write_boxes(tmp_path / "a.obj", 0, 3)
    output = tmp_path / "results.jsonl"
    arguments = ["check", "--each", str(tmp_path), "--clearance", "2", "--output", str(output)]
    result = run_python("-m", "carom", *arguments)
    complaints = [x for x in result.stderr.splitlines() if "checking files:" not in x]
    assert (result.returncode, complaints) == (1, [])
    assert result.stdout == "1 file: 0 clear, 1 with faults, 0 with errors\n"
    assert json.loads(output.read_bytes())["report"]["clashes"][0]["kind"] == "near"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--each"], "--each needs --output"),
        (["--each", "--json"], "leave out --json"),
        (["--output", "results.jsonl"], "need --each"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(flags, message):
    result = CliRunner().invoke(app, ["check", "a.obj", *flags])
    assert (result.exit_code, message in result.stderr) == (2, True)
