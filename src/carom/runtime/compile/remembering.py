"""Let Numba resolve each operator once per kernel, and not several times for every use."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

from numba.core import utils
from numba.core.errors import TypingError
from numba.core.types.functions import BaseFunction


@contextlib.contextmanager
def calls_remembered() -> Iterator[None]:
    """Use this only under Numba's compiler lock, so that no one else's code is typed meanwhile."""
    resolve, known = BaseFunction.get_call_type, dict[tuple[Any, ...], Any]()

    def remembered(function: Any, context: Any, arguments: Sequence[Any], keywords: Any) -> Any:
        key = function, tuple(arguments), tuple(dict(keywords).items())
        if key not in known:
            try:
                known[key] = resolve(function, context, arguments, keywords)
            except TypingError as error:
                known[key] = error
        if isinstance(known[key], TypingError):
            raise known[key]
        return known[key]

    signature_of = utils.pysignature  # which is asked of an implementation at each use
    BaseFunction.get_call_type, utils.pysignature = remembered, functools.cache(signature_of)
    try:
        yield
    finally:
        BaseFunction.get_call_type, utils.pysignature = resolve, signature_of
