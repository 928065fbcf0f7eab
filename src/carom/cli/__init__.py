"""The `carom` command. Typer is imported only when it runs."""

from carom.runtime.lazy import lazy_names

__getattr__, __dir__, __all__ = lazy_names(__name__)
