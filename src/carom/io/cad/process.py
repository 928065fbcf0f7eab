"""Run a library's reader in a process of its own, since it prints and may crash on damage."""

import importlib.util
import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from carom.io.encoding import decoded
from carom.io.model import Model
from carom.runtime.errors import InputError
from carom.runtime.extras import how_to_install

_COMPLAINT = re.compile(r"ERR \w+ : (.*?)\s*\*\*\*")  # as Open CASCADE prints one


class Faceter(NamedTuple):
    """A module of ours that calls `serve`, and the library that it needs."""

    module: str
    library: str  # as messages call it
    package: str  # as it is imported
    extra: str  # which is also the format's suffix


def faceted(text: str, faceter: Faceter) -> Model:
    module, library, package, extra = faceter
    if importlib.util.find_spec(package) is None:
        raise InputError(f"reading {extra.upper()} needs {library}; {how_to_install(extra)}")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, f"model.{extra}"), Path(folder, "model.pickle")
        source.write_bytes(text.encode())
        done = subprocess.run(
            [sys.executable, "-P", "-m", module, source, target],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            capture_output=True,
        )
        output = decoded(done.stdout + done.stderr).strip()
        if complaint := _COMPLAINT.search(output):
            raise InputError(f"the file is damaged: {complaint[1]}")
        if done.returncode:
            cause = output.splitlines()[-1] if output else f"exit code {done.returncode}"
            raise InputError(f"{library} could not facet the file ({cause})")
        result: Model | InputError = pickle.loads(target.read_bytes())
    if isinstance(result, InputError):
        raise result
    return result


def serve(read: Callable[[str], Model]) -> None:
    """The other end of `faceted`."""
    source, target = sys.argv[1:]
    result: Model | InputError
    try:
        result = read(source)
    except InputError as error:
        result = error
    Path(target).write_bytes(pickle.dumps(result))
