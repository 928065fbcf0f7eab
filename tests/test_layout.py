"""The source keeps the layout that docs/architecture.md describes."""

import ast
import graphlib
from collections import Counter
from pathlib import Path

import carom

PACKAGE = Path(carom.__file__).parent
# A folder imports only from itself and from those before it.
LAYERS = [
    *("runtime", "geometry", "bvh", "broad", "gpu", "shapes", "results", "search", "methods"),
    *("backends", "queries", "elementary", "clash", "scene", "robot"),
    *("io", "review", "torch", "dask", "compat", "view", "cli"),
]
MOST_MODULES = 20


def name_of(path):
    return ".".join(("carom", *path.relative_to(PACKAGE).with_suffix("").parts))


MODULES = {name_of(path): ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}


def imported_by(tree):
    """The modules and packages of carom that are imported anywhere in a syntax tree."""
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                is_module = whole in MODULES or f"{whole}.__init__" in MODULES
                found.add(whole if is_module else node.module)
    return {name for name in found if name.startswith("carom.")}


def layer_of(module):
    return LAYERS.index(module.split(".")[1])


def test_imports_go_one_way():
    upward = [
        (module, other)
        for module, tree in MODULES.items()
        if not module.startswith("carom.__")
        for other in imported_by(tree)
        if layer_of(other) > layer_of(module)
    ]
    assert upward == []


def test_no_modules_import_each_other_even_within_a_function():
    graph = {module: imported_by(tree) for module, tree in MODULES.items()}
    order = list(graphlib.TopologicalSorter(graph).static_order())  # which raises for a circle
    assert order.index("carom.backends.cuda.backend") < order.index("carom.backends.select")


def test_only_the_choice_of_a_back_end_reaches_cuda():
    users = {
        module
        for module, tree in MODULES.items()
        if any(other.startswith("carom.backends.cuda") for other in imported_by(tree))
    }
    assert {x for x in users if not x.startswith("carom.backends.cuda")} == {
        "carom.backends.select"
    }


def test_no_folder_is_crowded():
    sizes = Counter(name.rpartition(".")[0] for name in MODULES if not name.endswith("__"))
    assert {folder: size for folder, size in sizes.items() if size > MOST_MODULES} == {}
