"""Hash rows of 64-bit words. The upper bits of the result are the good ones."""

import numpy as np

from carom.runtime.compile.jit import inline

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, as in Fibonacci hashing


@inline
def mixed_with(mixed: np.uint64, word: int) -> np.uint64:
    """The hash `mixed`, which starts as 0, after one more word."""
    mixed ^= np.uint64(word)
    return (mixed ^ (mixed >> np.uint64(32))) * _MIXER
