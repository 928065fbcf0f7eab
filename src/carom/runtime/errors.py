"""The errors that carom raises."""


class CaromError(Exception):
    """The base of every error that carom raises."""


class InputError(CaromError, ValueError):
    """An argument or a file is not what was expected. The message names the cause."""


class TooManyPairs(CaromError):
    """A query found more than `max_pairs` pairs."""
