"""How a message tells the user to install one of carom's optional parts."""


def how_to_install(extra: str) -> str:
    """The advice names a clone, because `carom` on PyPI is not this project."""
    return f"in your clone of carom, run: pip install '.[{extra}]'"
