"""A fingerprint of all the source that a compiled kernel can depend on."""

import functools
import hashlib
import re
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (carom[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@functools.cache
def fingerprint(module: str) -> str | None:
    """A hash of the module and of all of carom that it imports, or None without the source.

    Only imports of the form `from carom... import`, outside any block, are followed.
    Call it while the module is being imported, so that it describes the code that runs.
    """
    if _source(module) is None:
        return None
    reached, pending = {module}, [module]
    while pending:
        found = _imports(pending.pop()) - reached
        reached |= found
        pending += found
    return hashlib.sha256(b"\0".join(_source(name) or b"" for name in sorted(reached))).hexdigest()


@functools.cache
def _source(module: str) -> bytes | None:
    package, *parts = module.split(".")
    if package != "carom":
        return None
    path = _PACKAGE.joinpath(*parts)
    try:
        return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
    except OSError:
        return None


@functools.cache
def _imports(module: str) -> frozenset[str]:
    names = set()
    for origin, imported in _IMPORT.findall(_source(module) or b""):
        names.add(origin.decode())
        if _PACKAGE.joinpath(*origin.decode().split(".")[1:]).is_dir():
            names |= {f"{origin.decode()}.{name}" for name in re.findall(r"\w+", imported.decode())}
    return frozenset(name for name in names if _source(name) is not None)
