# ruff: noqa: TID252

from .commands import app as app
from .commands import main as main
