"""Standard output for the answer, standard error for everything else."""

import errno
import os
import sys
from typing import TextIO

from goodfit.errors import GoodfitError
from goodfit.report.characters import encodable, visible

_VIRTUAL_TERMINAL_PROCESSING = 4


def is_terminal(stream: TextIO | None) -> bool:
    return bool(stream and stream.isatty() and os.environ.get("TERM") != "dumb")


def wants_colour() -> bool:
    return is_terminal(sys.stdout) and not os.environ.get("NO_COLOR") and _obeys_escapes()


def _obeys_escapes() -> bool:
    """A Windows console prints colour codes as text, unless it is asked not to and agrees."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        system, mode = ctypes.windll.kernel32, ctypes.c_ulong()
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdout.fileno()))
        return bool(
            system.GetConsoleMode(handle, ctypes.byref(mode))
            and system.SetConsoleMode(handle, mode.value | _VIRTUAL_TERMINAL_PROCESSING)
        )
    return True


def answer(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        _abandon(sys.stdout)
        # Windows reports a closed pipe as EINVAL.
        if error.errno not in (errno.EPIPE, errno.EINVAL):
            raise GoodfitError(
                f"Cannot write the output: {error.strerror}. Send it somewhere else."
            ) from None


def settle() -> None:
    """Drop any output that could not be written."""
    try:
        print(end="", flush=True)
    except OSError:
        _abandon(sys.stdout)


def tell(message: str) -> None:
    write_aside("\n".join(map(visible, message.split("\n"))) + "\n")


def write_aside(text: str) -> None:
    """Write to standard error. If that fails there is nobody to tell, and the work goes on."""
    if sys.stderr:
        try:
            sys.stderr.write(encodable(text, sys.stderr.encoding or "utf-8"))
            sys.stderr.flush()
        except OSError:
            _abandon(sys.stderr)


def _abandon(stream: TextIO) -> None:
    # Otherwise Python would flush again as it exits, and complain.
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
