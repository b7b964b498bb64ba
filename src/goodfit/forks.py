"""Whether this process was forked from one that had loaded polars, whose threads it then lacks."""

import os
import sys

_polars_inherited = False


def polars_is_unsafe() -> bool:
    return _polars_inherited


def _note_fork() -> None:
    global _polars_inherited
    _polars_inherited = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
