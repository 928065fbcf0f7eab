"""Any real array gives the same answer, and any other is refused by name or answered soundly."""

import contextlib
import inspect

import numpy as np
import pytest

import carom
from tests.hard import calls
from tests.hard.calls import CALLS, answer, arguments_of, assert_identical, inputs


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def misaligned(array):
    view = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    view[...] = array
    return view


def frozen(array):
    return np.frombuffer(array.tobytes()).reshape(array.shape)


FORMS = {
    **{kind: lambda x, kind=kind: x.astype(kind) for kind in ("i1", "u8", "f2", ">f8", "g", "O")},
    "list": lambda x: x.tolist(),
    "fortran": lambda x: x.T.copy().T,
    "backwards": lambda x: np.flip(np.flip(x).copy()),
    "strided": lambda x: np.stack([x, x], axis=-1)[..., 0],
    "misaligned": misaligned,
    "read-only": frozen,
    "masked": np.ma.array,
    "dlpack": OnlyDLPack,
}


def with_last(array, value):
    spoiled = array.copy()
    spoiled.flat[-1] = value
    return spoiled


NEVER_VALID = {
    "nan": lambda x: with_last(x, np.nan),
    "too large": lambda x: with_last(x, -1e300),
    "complex": lambda x: x + 1j,
    "text": lambda x: x.astype(str),
    "dates": lambda x: x.astype(int).astype("datetime64[s]"),
    "masked out": lambda x: np.ma.array(x, mask=True),
    "ragged": lambda x: [[1, 2, 3], [1]],
    "a dictionary": lambda x: {"x": 1},
    "a huge integer": lambda x: with_last(x.astype(object), 10**400),
    "five axes": lambda x: np.ones((2, 2, 2, 2, 2)),
}
PERHAPS_VALID = {
    "no rows": lambda x: np.atleast_1d(x)[:0],
    "a row short": lambda x: np.atleast_1d(x)[1:],
    "a column short": lambda x: np.atleast_1d(x)[..., 1:],
    "transposed": lambda x: x.T,
    "zeros": np.zeros_like,
    "negative": np.negative,
    "one number": lambda x: 2,
    "infinite": lambda x: with_last(x, np.inf),
    "vast": lambda x: with_last(x, 1e30),
    "subnormal": lambda x: x * 5e-324,
}


def test_every_public_query_is_on_the_list():
    queries = {name for name in carom.__all__ if inspect.isfunction(getattr(carom, name))}
    source = inspect.getsource(calls)
    missing = {name for name in queries if f"carom.{name}(" not in source}
    assert missing == {"load", "load_scene", "load_robot"}


@pytest.mark.parametrize("name", CALLS)
def test_dtype_and_layout_change_nothing_and_inputs_are_left_alone(name):
    given = inputs(0)
    expected = answer(name, given)
    assert all(values.size for values in expected.values())
    assert_identical(given, inputs(0))
    for form in FORMS.values():
        assert_identical(answer(name, {key: form(x) for key, x in given.items()}), expected)


@pytest.mark.parametrize("name", CALLS)
def test_what_is_no_array_of_finite_numbers_is_refused(name):
    given, accepted = inputs(0), []
    for argument in arguments_of(name):
        for fault, spoil in NEVER_VALID.items():
            with contextlib.suppress(carom.InputError):
                answer(name, given | {argument: spoil(given[argument])})
                accepted.append((argument, fault))
    assert accepted == []


@pytest.mark.filterwarnings("ignore:this mesh has vertices but no faces")
@pytest.mark.parametrize("name", CALLS)
def test_odd_shapes_and_values_are_refused_or_give_numbers(name):
    given = inputs(0)
    for argument in arguments_of(name):
        for oddity, spoil in PERHAPS_VALID.items():
            with contextlib.suppress(carom.InputError):
                found = answer(name, given | {argument: spoil(given[argument])})
                for key in found.keys() & {"distance", "depth", "time", "deforming", "rigid"}:
                    assert not np.isnan(found[key]).any(), (argument, oddity, key)
