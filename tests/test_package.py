import dataclasses
import functools
import inspect
import re
import shutil
import sys
from pathlib import Path

import pytest

import carom
from carom.runtime import moved
from tests.gpu.conftest import Shuffled, standing_in
from tests.io import samples
from tests.samples import run_python
from tests.stored.public import exported, members, returned

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src/carom"
# The snippets of every other page must run as pasted, in an empty folder.
PAGES_THAT_READ_FILES = "files.md", "meshes.md"


def test_importing_loads_nothing_that_may_not_be_needed():
    script = "from carom import *; import sys; print(heavy & {*sys.modules})"
    script = "heavy = {'typer', 'rich', 'trimesh', 'scipy.spatial'}; " + script
    assert run_python("-c", script).stdout == "set()\n"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda path: path.name
)
def test_the_snippets_in_the_docs_run(page, tmp_path, monkeypatch):
    if page.name == "gpu.md":
        monkeypatch.setitem(sys.modules, "cupy", standing_in(monkeypatch, Shuffled).xp)
    monkeypatch.chdir(tmp_path)
    if page.name in PAGES_THAT_READ_FILES:
        Path("part.stl").write_bytes(samples.binary_stl())
        Path("tool.obj").write_text(samples.obj())
        Path("gearbox.glb").write_bytes(samples.glb())
        Path("lid.3mf").write_bytes(samples.package())
    if page.name in ("planning.md", "README.md"):
        shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for snippet in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        exec(snippet, names)
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_particles_example_saves_a_picture(tmp_path):
    pytest.importorskip("matplotlib")
    result = run_python(
        ROOT / "examples/particles.py", "--steps", 300, "--output", tmp_path / "a.png"
    )
    assert re.search(r"[1-9][\d,]* contacts", result.stdout), result.stderr
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_in_the_rigid_example_a_stack_stands_and_shapes_settle():
    result = run_python(ROOT / "examples/rigid_pile.py", "--shapes", 12)
    stack = re.search(r"stood on 40 contacts for 10 s, and moved by ([\d.]+)", result.stdout)
    assert stack, result.stdout + result.stderr
    assert float(stack[1]) < 0.05
    pile = re.search(r"12 of 12 shapes .* speed is ([\d.]+) .* overlap ([\d.]+)", result.stdout)
    assert float(pile[1]) < 0.02
    assert float(pile[2]) < 0.005


def test_the_cloth_example_tears_and_finds_crossings():
    result = run_python(ROOT / "examples/tearing_cloth.py")
    assert re.search(r"[1-9]\d* frames of \d+ had faces that cross", result.stdout), result.stderr
    assert re.search(r": +[1-9]\d* cuts", result.stdout)


def test_the_planner_finds_a_path_round_the_obstacles():
    result = run_python(ROOT / "examples/motion_planning.py")
    assert "The straight way is blocked" in result.stdout, result.stderr
    assert float(re.search(r"clear by at least ([\d.]+)", result.stdout)[1]) > 0


def test_the_planner_solves_a_public_problem(data):
    folder = data / "robots/panda"
    files = folder / "panda.urdf", "--srdf", folder / "panda.srdf"
    problems = "--problems", folder / "problems.json", "--only", "table_pick"
    result = run_python(ROOT / "examples/motion_planning.py", *files, *problems)
    assert result.stdout.count("clear by at least") == 5, result.stdout + result.stderr


def test_the_toolpath_example_finds_the_move_that_strikes_the_clamp():
    result = run_python(ROOT / "examples/toolpath.py")
    assert "Move 13 strikes the right clamp" in result.stdout, result.stderr


def is_documented(value):
    """A dataclass that has no docstring is given its own signature as one, which does not count."""
    text = (value.__doc__ or "").strip()
    if inspect.isclass(value):
        return bool(text) and not re.fullmatch(rf"{value.__name__}(\(.*)?", text)
    return bool(text)


def test_a_made_up_docstring_does_not_count():
    bare = dataclasses.make_dataclass("Bare", ["x"])
    assert bare.__doc__
    assert not is_documented(bare)
    assert not is_documented(type("Child", (carom.Mesh,), {}))


def test_every_public_name_is_there_and_documented():
    assert {"collides", "Mesh", "methods"} < set(dir(carom))
    public = exported() | returned()
    public |= {
        f"{path}.{name}": member
        for path, cls in public.items()
        if inspect.isclass(cls)
        for name, member in members(cls).items()
        if inspect.isroutine(member) or isinstance(member, property | functools.cached_property)
    }
    assert {path for path, value in public.items() if not is_documented(value)} == set()


def test_the_api_reference_lists_every_public_name():
    listed = set(re.findall(r"^::: carom\.(\S+)", (ROOT / "docs/api.md").read_text(), re.MULTILINE))
    names = {*carom.__all__, *(f"methods.{name}" for name in carom.methods.__all__)}
    assert names - listed == {"elementary", "methods"}


def test_the_chart_shows_the_figures_of_its_page():
    ratios = pytest.importorskip("benchmarks.chart").ratios
    page, chart = ((ROOT / f"docs/benchmarks.{x}").read_text("utf-8") for x in ("md", "svg"))
    shown = re.findall(r">([\d.]+)×<", chart)
    assert len(shown) > 20
    assert shown == [f"{ratio:g}" for _, ratio in ratios(page)]


def test_the_architecture_page_names_only_files_that_exist_and_every_moved_module():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    paths = set(re.findall(r"`(\w+/[\w/]*(?:\.pyi?)?)`", page))
    paths -= {"build/site", "cpu/", "cuda/", "convex/", "ccd/", "compile/", "simd/"}
    assert "search/pair_tree.py" in paths
    assert {x for x in paths if not ((ROOT / x).exists() or (SOURCE / x).exists())} == set()
    assert dict(re.findall(r"`(carom\S+)` \| `(carom\S+)`", page)) == moved._MOVED


def test_nothing_tells_the_user_to_install_the_name_that_is_not_ours():
    texts = [ROOT / "README.md", ROOT / "pyproject.toml", *ROOT.glob("docs/*.md")]
    texts += SOURCE.rglob("*.py")
    advice = re.compile(r"carom\[\w|pip install\s+['\"]?carom")
    assert [path.name for path in texts if advice.search(path.read_text("utf-8"))] == []
