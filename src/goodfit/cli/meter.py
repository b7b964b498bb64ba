"""Signs of life on standard error during long work."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from goodfit.cli import console

_QUIET_SECONDS, _REDRAW_SECONDS = 1.0, 0.1
_CELLS = 30


class Meter:
    """A `progress.Listener`. Its line is drawn only on a terminal, and leaves no trace."""

    def __init__(self, on_compiling: Callable[[], None] = lambda: None) -> None:
        self._on_compiling = on_compiling
        self._job: tuple[str, int, int | None] | None = None
        self._told = False
        self._width = 0
        self._pen = threading.Lock()

    def compiling(self, kept: bool) -> None:
        if self._told:
            return
        self._told = True
        fate = (
            "They are kept for later runs."
            if kept
            else "They cannot be kept: set NUMBA_CACHE_DIR to a folder with room."
        )
        with self._pen:
            self._draw("")
            console.tell(f"Compiling kernels for this machine. {fate}")
        if kept:
            self._on_compiling()

    def advanced(self, label: str, done: int, total: int | None) -> None:
        # Of jobs within jobs, the outermost says best how long is left.
        if self._job is None or self._job[0] == label:
            self._job = None if done == total else (label, done, total)

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Draw from a thread, so that work which counts no steps still shows a running clock."""
        if not console.is_terminal(sys.stderr):
            yield
            return
        finished = threading.Event()
        drawer = threading.Thread(target=self._redraw_until, args=(finished,), daemon=True)
        drawer.start()
        try:
            yield
        finally:
            finished.set()
            drawer.join()
            self._draw("")

    def _redraw_until(self, finished: threading.Event) -> None:
        start, pause = time.monotonic(), _QUIET_SECONDS
        while not finished.wait(pause):
            with self._pen:
                self._draw(f"{self._status()}, {time.monotonic() - start:.0f} s")
            pause = _REDRAW_SECONDS

    def _status(self) -> str:
        label, done, total = self._job or ("Working", 0, None)
        if total:
            return f"{label} [{'#' * (_CELLS * done // total):-<{_CELLS}}] {100 * done // total}%"
        return f"{label} {done:,}" if done else label

    def _draw(self, text: str) -> None:
        # Spaces erase on every console; an escape code does not.
        if text or self._width:
            console.write_aside(f"\r{text:<{self._width}}\r")
            self._width = len(text)
