"""Signs of life on standard error during long work."""

import sys
import time
from collections.abc import Callable

from goodfit.cli import console

_QUIET_SECONDS, _REDRAW_SECONDS = 0.7, 0.1
_CELLS = 30
_ERASE = "\r\x1b[K"


class Meter:
    """A `progress.Listener`. The bar is drawn only on a terminal, and leaves no trace."""

    def __init__(self, on_compiling: Callable[[], None] = lambda: None) -> None:
        self._on_compiling = on_compiling
        self._next_draw = time.monotonic() + _QUIET_SECONDS
        self._told = self._drawn = False

    def compiling(self) -> None:
        if not self._told:
            self._told = True
            self.clear()
            console.tell("Compiling kernels for this machine. They are kept for later runs.")
            self._on_compiling()

    def advanced(self, label: str, done: int, total: int | None) -> None:
        if done == total:
            self.clear()
        elif (now := time.monotonic()) >= self._next_draw and console.is_terminal(sys.stderr):
            self._next_draw, self._drawn = now + _REDRAW_SECONDS, True
            extent = f"{done:,}"
            if total:
                extent = f"[{'#' * (_CELLS * done // total):-<{_CELLS}}] {100 * done // total}%"
            print(f"{_ERASE}{label} {extent}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._drawn:
            self._drawn = False
            print(_ERASE, end="", file=sys.stderr, flush=True)
