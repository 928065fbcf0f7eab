"""`carom info`: what carom will use on this machine."""

import platform

import numba
import numpy as np
from llvmlite import binding

from carom import __version__
from carom.gpu import select
from carom.runtime.compile.cache import cache_folder
from carom.runtime.compile.jit import ROUTE
from carom.runtime.errors import InputError
from carom.runtime.simd.lanes import WIDTH
from carom.runtime.threads import thread_count

# The first of these that the processor has holds the lanes.
_REGISTERS = {
    "avx512f": ("AVX-512", 512),
    "avx2": ("AVX2", 256),
    "avx": ("AVX", 256),
    "sse2": ("SSE2", 128),
    "neon": ("NEON", 128),
}


def info() -> None:
    """Show the vector width, the threads, the compile cache and the GPU."""
    python = platform.python_version()
    rows = {
        "carom": f"{__version__}, on Python {python}, NumPy {np.__version__}"
        f" and Numba {numba.__version__} ({ROUTE} compile route)",
        "vectors": _vectors(),
        "threads": str(thread_count(None)),
        "cache": _cache(),
        "GPU": _gpus(),
    }
    for heading, text in rows.items():
        print(f"{heading:9}{text}")


def _vectors() -> str:
    features = binding.get_host_cpu_features()
    found = [value for feature, value in _REGISTERS.items() if features.get(feature)]
    registers = " in {} registers of {} bits".format(*found[0]) if found else ""
    return f"{WIDTH} lanes{registers} ({binding.get_host_cpu_name()})"


def _cache() -> str:
    try:
        sizes = [path.stat().st_size for path in cache_folder().glob("*.bin")]
    except (OSError, RuntimeError) as error:  # RuntimeError: the user has no home folder
        return f"none, so every run compiles ({error}); set CAROM_CACHE_DIR"
    return f"{cache_folder()}: {len(sizes):,} compiled kernels, {sum(sizes) / 1e6:.1f} MB"


def _gpus() -> str:
    try:
        runtime = select.load_cupy().cuda.runtime
    except InputError as error:
        return str(error)
    cards = map(runtime.getDeviceProperties, range(runtime.getDeviceCount()))
    return "; ".join(
        f"cuda:{number} {card['name'].decode()}, sm_{card['major']}{card['minor']},"
        f" {card['totalGlobalMem'] / 2**30:.0f} GiB"
        for number, card in enumerate(cards)
    )
