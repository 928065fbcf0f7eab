"""What a method is: a frozen dataclass of checked parameters that says which jobs it serves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from carom.runtime.arrays import BoolArray, Int64Array
from carom.runtime.errors import InputError
from carom.runtime.stored import Stamped
from carom.search.elements.search import ElementSearch
from carom.search.pair_search import PairSearch
from carom.search.self_search import SelfSearch
from carom.shapes.bodies import Table
from carom.shapes.kept import kept_bytes
from carom.shapes.snapshot import Snapshot

# The jobs, as an error message names them.
FACES_BETWEEN = "two meshes"  # collides, intersections and Scene.collisions
FACES_WITHIN = "the self-intersections of a mesh"
ELEMENTS_BETWEEN = "the contacts and impacts of two meshes"
ELEMENTS_WITHIN = "the contacts and impacts within a mesh"
EVERY_JOB = frozenset({FACES_BETWEEN, FACES_WITHIN, ELEMENTS_BETWEEN, ELEMENTS_WITHIN})


@dataclass(frozen=True)
class Method(Stamped):
    """The base of all methods. A query's `method` takes one, or its `name` for the defaults.

    A method only proposes pairs for the exact test, so all give the same answer.
    """

    name: ClassVar[str]
    _serves: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        cls.name = cls.__name__.lower()

    def _search_between(self, search: PairSearch, workers: int | None) -> None:
        """Propose the face pairs of two meshes: the job `FACES_BETWEEN`."""
        raise NotImplementedError

    def _search_within(self, search: SelfSearch, workers: int | None) -> None:
        """Propose the face pairs of one mesh, of two faces or more: the job `FACES_WITHIN`."""
        raise NotImplementedError

    def _search_elements(self, search: ElementSearch, workers: int | None) -> None:
        """Propose the element pairs of meshes with faces: `ELEMENTS_BETWEEN`, `ELEMENTS_WITHIN`."""
        raise NotImplementedError

    def _mark_meeting(
        self, a: Table, b: Table, body_pairs: Int64Array, hits: BoolArray, workers: int | None
    ) -> None:
        """Set `hits` for the result row of each body pair whose surfaces meet."""
        self._search_between(PairSearch(a, b, body_pairs, hits, None), workers)

    def _memory(self, snapshot: Snapshot) -> int:
        """The bytes of what this method has built for a mesh so far."""
        return kept_bytes(snapshot, self)

    def _check_choice(self, parameter: str, choices: Sequence[Any]) -> None:
        """Refuse a parameter that is none of the choices. An equal NumPy value is replaced."""
        value = getattr(self, parameter)
        matches = [x for x in choices if getattr(value, "ndim", 0) == 0 and x == value]
        if not matches:
            listed = ", ".join(map(repr, choices))
            raise InputError(f"{parameter} must be one of {listed}, not {value!r}")
        object.__setattr__(self, parameter, matches[0])
