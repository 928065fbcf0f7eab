"""Keep the module names that stored pickles hold importable, after their classes have moved."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# A module that a release had public classes or functions in, and the module that has them now.
_MOVED = {
    "carom.methods.search": "carom.results.stats",
    "carom.queries.element_records": "carom.results.element_pairs",
    "carom.queries.intersect": "carom.queries.intersections",
    "carom.queries.self_intersect": "carom.queries.self_intersections",
    "carom.scene.clashes": "carom.results.clash",
}


class _MovedModules:
    """A finder and loader, as `sys.meta_path` takes them. It loads nothing until a pickle asks."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        names = vars(importlib.import_module(_MOVED[module.__name__]))
        vars(module).update((name, value) for name, value in names.items() if name[0] != "_")


def find_moved_modules() -> None:
    sys.meta_path.append(_MovedModules())
