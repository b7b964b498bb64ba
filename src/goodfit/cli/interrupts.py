"""Ctrl-C ends the process within a second, whatever it is doing."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from goodfit.report.atomic import discard_drafts

INTERRUPTED = 130
_SECONDS_TO_UNWIND = 0.5


@contextmanager
def prompt() -> Iterator[None]:
    """Python sees Ctrl-C only between native calls, and a compiler's callback can swallow it.

    So a thread is woken too, and ends the process if it has not ended by itself in time.
    """
    ours, theirs = socket.socketpair()
    theirs.setblocking(False)
    signal.set_wakeup_fd(theirs.fileno(), warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=(ours, theirs), daemon=True).start()
    sys.unraisablehook = _unless_interrupted
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _watch(signals: socket.socket, _kept_open: socket.socket) -> None:
    while signals.recv(1) != bytes([signal.SIGINT]):
        pass
    time.sleep(_SECONDS_TO_UNWIND)
    discard_drafts()
    os._exit(INTERRUPTED)


def _unless_interrupted(event: Any) -> None:
    if not issubclass(event.exc_type, KeyboardInterrupt):
        sys.__unraisablehook__(event)
