"""What a release offered, every later one offers: names, parameters, flags and JSON keys.

`python -m tests.stored.test_interface` writes the record of a new release. An old record is never
written again. A later release may add names, flags, keys, fields at the end and optional
parameters, and may give a required parameter a default. It may not remove or change anything.

A record has sections, and a section maps a name to its description. `RULES` says, for each section,
whether today's description still serves the users of the recorded one.
"""

import ast
import dataclasses
import functools
import inspect
import json
import operator
import re
import struct
import tempfile
from pathlib import Path

import pytest
import typer.main

import carom
from carom.cli import app
from carom.compat.trimesh import CollisionManager
from tests.samples import box_arrays, pose, run_python
from tests.stored.public import exported, members, returned

FOLDER = Path(__file__).parent
RECORDS = sorted(FOLDER.glob("interface-*.json"))
PROTOCOL = [
    f"__{name}__"
    for name in ("add", "bool", "call", "contains", "eq", "getitem", "iter", "len", "repr")
]
REQUIRED = "required"


def signature_of(function, skip=0):
    """As it is written in Python, without annotations, and without the first `skip` parameters."""
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    return str(inspect.Signature([x.replace(annotation=x.empty) for x in parameters]))


def public_classes():
    return {path: x for path, x in exported().items() if inspect.isclass(x)} | returned()


def signatures():
    found = {}
    for path, value in exported().items():
        if callable(value) and not (inspect.isclass(value) and issubclass(value, Exception)):
            signature = signature_of(value)
            # A constructor that takes a private argument is not for users.
            if not re.search(r"[( ]_", signature):
                found[path] = signature
    for path, cls in public_classes().items():
        for name, member in (members(cls) | {"__call__": vars_of(cls).get("__call__")}).items():
            if inspect.isfunction(member):
                found[f"{path}.{name}"] = signature_of(member, skip=1)
            elif isinstance(member, classmethod | staticmethod):
                found[f"{path}.{name}"] = signature_of(getattr(cls, name))
    return found


def vars_of(cls):
    """What a class and its bases define, apart from what every object has."""
    return {name: x for base in cls.__mro__[-2::-1] for name, x in vars(base).items()}


def field_names(cls):
    declared = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    return [field.name for field in declared if not field.name.startswith("_")]


def fields():
    return {path: names for path, cls in public_classes().items() if (names := field_names(cls))}


def is_property(member):
    return isinstance(member, property | functools.cached_property)


def attributes():
    """The names in each module, and the properties and special methods of each class."""
    found = {path: sorted(x.__all__) for path, x in exported().items() if inspect.ismodule(x)}
    found["carom"] += [name for name in ("__version__", "compat", "dask") if hasattr(carom, name)]
    for path, cls in public_classes().items():
        found[path] = [name for name, member in members(cls).items() if is_property(member)]
        found[path] += [f"{name} =" for name, x in members(cls).items() if getattr(x, "fset", None)]
        found[path] += [name for name in PROTOCOL if vars_of(cls).get(name)]
        found[path] += ["__hash__"] if cls.__hash__ else []
    # These records set attributes that their classes do not declare.
    manager, part = CollisionManager(), pytest.importorskip("trimesh").creation.box()
    manager.add_object("part", part)
    for record in (
        manager.in_collision_single(part, pose(shift=[0.75, 0, 0]), return_data=True)[1][0],
        manager.min_distance_single(part, pose(shift=[3, 0, 0]), return_data=True)[1],
    ):
        names = {name for name in dir(record) if name[0] != "_"} - set(members(type(record)))
        found[f"carom.compat.trimesh.{type(record).__name__}"] += sorted(names)
    return found


def constants():
    return {
        f"{path}.{name}": member
        for path, cls in public_classes().items()
        for name, member in members(cls).items()
        if isinstance(member, int | float | str) and name not in field_names(cls)
    }


def bases():
    """Those that a user can name: carom's public classes, and Python's own."""
    paths = {cls: path for path, cls in exported().items() if inspect.isclass(cls)}
    found = {
        path: [
            paths.get(base, base.__name__)
            for base in cls.__mro__[1:-1]
            if base in paths or base.__module__ == "builtins"
        ]
        for path, cls in public_classes().items()
    }
    return {path: names for path, names in found.items() if names}


def commands():
    """For each command, what each flag and each numbered argument takes, and its default."""
    top = typer.main.get_command(app)
    named = {"carom": top} | {f"carom {name}": x for name, x in top.commands.items()}
    return {name: command_parameters(command) for name, command in named.items()}


def command_parameters(command):
    def described(parameter):
        takes = {-1: "any number of values", 1: "a value"}.get(parameter.nargs, parameter.nargs)
        takes = "no value" if getattr(parameter, "is_flag", False) else takes
        takes = f"{takes}, repeatedly" if parameter.multiple else takes
        return [takes, REQUIRED if parameter.required else parameter.default]

    arguments = [x for x in command.params if x.param_type_name == "argument"]
    found = {f"argument {k}": described(x) for k, x in enumerate(arguments, 1)}
    for option in (x for x in command.params if x.param_type_name == "option"):
        found |= {flag: described(option) for flag in (*option.opts, *option.secondary_opts)}
    return found


def keys_in(value, path):
    """The keys of each object in a JSON value, by path. A list's items are taken together."""
    found = {}

    def visit(value, path):
        if isinstance(value, dict):
            found[path] = sorted({*found.get(path, ()), *value})
            for key, item in value.items():
                visit(item, f"{path}.{key}")
        elif isinstance(value, list):
            for item in value:
                visit(item, f"{path}[]")

    visit(value, f"{path}: $")
    return found


def run_carom(*arguments):
    result = run_python("-m", "carom", *arguments)
    assert result.returncode in (0, 1), result.stderr
    assert result.stdout, result.stderr
    return result.stdout


def write_boxes(path, *corners):
    """An OBJ file with an object for each unit cube, given by its lower corner."""
    lines = []
    for number, corner in enumerate(corners):
        vertices, faces = box_arrays(corner, [x + 1 for x in corner])
        lines += [f"o box{number}", *(f"v {x} {y} {z}" for x, y, z in vertices)]
        lines += [f"f {a} {b} {c}" for a, b, c in faces + 8 * number + 1]
    path.write_text("\n".join([*lines, ""]))
    return path


def json_keys():
    """Of all the JSON that the command writes."""
    pytest.importorskip("distributed")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        two = write_boxes(folder / "two.obj", (0, 0, 0), (0.75, 0.25, 0.125))
        broken, rows, model = folder / "broken.obj", folder / "rows.jsonl", folder / "out.glb"
        broken.write_text("f 1 2 3\n")
        printed = {
            "check --json": run_carom("check", two, "--json", "--export", model),
            "check --self --json": run_carom("check", two, "--self", "--json"),
            "compare A --json": run_carom("compare", two, "--steps", 3, "--json"),
            "compare A B --json": run_carom("compare", two, two, "--steps", 3, "--json"),
        }
        written = {call: json.loads(text) for call, text in printed.items()}
        run_carom("check", "--each", two, broken, "--self", "--output", rows)
        for row in map(json.loads, rows.read_text().splitlines()):
            written["check --each, an error" if row["error"] else "check --each --self"] = row
        # A GLB file has a header of 12 bytes, then the length and the tag of its JSON.
        content = model.read_bytes()
        (length,) = struct.unpack_from("<I", content, 12)
        written["check --export"] = json.loads(content[20 : 20 + length])
    return {
        path: keys
        for call in sorted(written)
        for path, keys in keys_in(written[call], call).items()
    }


def parameters_of(signature):
    """Each parameter's (kind, position or None, default or `REQUIRED`), by name."""
    arguments = ast.parse(f"def function{signature}: ...").body[0].args
    ordered = [(x, "positional") for x in arguments.posonlyargs]
    ordered += [(x, "either") for x in arguments.args]
    defaults = [None] * (len(ordered) - len(arguments.defaults)) + arguments.defaults
    rows = [(x, kind, k, defaults[k]) for k, (x, kind) in enumerate(ordered)]
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    rows += [(x, "keyword", None, default) for x, default in keywords]
    found = {x.arg: (kind, k, ast.unparse(y) if y else REQUIRED) for x, kind, k, y in rows}
    if arguments.vararg:
        found["*"] = "rest", len(ordered), None
    if arguments.kwarg:
        found["**"] = "rest", None, None
    return found


def takes_the_same(old, new):
    """Whether every use of the `old` parameters means the same to the `new` ones.

    Both map a name to a description whose last item is the default.
    """
    kept = all(
        name in new and new[name][:-1] == was[:-1] and was[-1] in (REQUIRED, new[name][-1])
        for name, was in old.items()
    )
    return kept and all(new[name][-1] != REQUIRED for name in new.keys() - old.keys())


def has_all(old, new):
    return set(old) <= set(new)


# For each section: what describes today's code, and whether an old description is still served.
RULES = {
    "signatures": (signatures, lambda *both: takes_the_same(*map(parameters_of, both))),
    "fields": (fields, lambda old, new: new[: len(old)] == old),
    "attributes": (attributes, has_all),
    "constants": (constants, operator.eq),
    "bases": (bases, has_all),
    "commands": (commands, takes_the_same),
    "json": (json_keys, has_all),
}


def breaks(section, old, new):
    """A line for each entry of `old` that `new` has removed or changed."""
    _, serves = RULES[section]
    return [
        f"{name}: was {was}, is {new.get(name, 'gone')}"
        for name, was in old.items()
        if name not in new or not serves(was, new[name])
    ]


def test_the_first_release_has_a_record():
    assert FOLDER / "interface-0.1.0.json" in RECORDS


@pytest.mark.parametrize("section", RULES)
def test_what_a_release_offered_is_still_there(section):
    describe, _ = RULES[section]
    today = describe()
    for path in RECORDS:
        broken = breaks(section, json.loads(path.read_text("utf-8"))[section], today)
        assert not broken, "\n".join([path.name, *broken])


FLAG, NEEDED = ["no value", False], ["a value", REQUIRED]


@pytest.mark.parametrize(
    ("section", "old", "new", "allowed"),
    [
        ("signatures", "(a, b=1, *, c=2)", "(a, b=1, d=0, *, e=3, c=2)", True),
        ("signatures", "(a, *, b)", "(a=0, *, b=1)", True),
        ("signatures", "(a, b=1)", "(a, b=2)", False),
        ("signatures", "(a, b=1)", "(a, b)", False),
        ("signatures", "(a)", "(a, b)", False),
        ("signatures", "(a)", "(a, *, b)", False),
        ("signatures", "(a, b)", "(b, a)", False),
        ("signatures", "(a, b=1)", "(a, c=1)", False),
        ("signatures", "(a, b=1)", "(a, *, b=1)", False),
        ("fields", ["a", "b"], ["a", "b", "c"], True),
        ("fields", ["a", "b"], ["a", "c", "b"], False),
        ("attributes", ["a", "__len__"], ["a", "b"], False),
        ("constants", 0, 1, False),
        ("bases", ["ValueError", "Exception"], ["Exception"], False),
        ("commands", {"--a": FLAG}, {"--a": FLAG, "-a": FLAG}, True),
        ("commands", {"--a": FLAG, "-a": FLAG}, {"--a": FLAG}, False),
        ("commands", {"--a": FLAG}, {"--a": ["no value", True]}, False),
        ("commands", {"--a": FLAG}, {"--a": FLAG, "--b": NEEDED}, False),
        ("json", ["a"], ["a", "b"], True),
        ("json", ["a", "b"], ["a"], False),
    ],
)
def test_additions_pass_and_changes_fail(section, old, new, allowed):
    assert (not breaks(section, {"name": old}, {"name": new, "added": new})) is allowed
    assert breaks(section, {"name": old}, {"renamed": old}) == [f"name: was {old}, is gone"]


def as_text(record):
    """JSON with a line for each entry."""

    def block(entries, depth):
        lines = (
            f"{'  ' * (depth + 1)}{json.dumps(name)}: "
            + (block(x, depth + 1) if isinstance(x, dict) and x else json.dumps(x))
            for name, x in entries.items()
        )
        return "{\n" + ",\n".join(lines) + f"\n{'  ' * depth}}}"

    return block(record, 0) + "\n"


if __name__ == "__main__":
    text = as_text({section: describe() for section, (describe, _) in RULES.items()})
    with open(FOLDER / f"interface-{carom.__version__}.json", "x", encoding="utf-8") as file:
        file.write(text)
