"""The `goodfit` command. Nothing heavy is imported until a command needs it."""

import gc
import sys
from collections.abc import Sequence

from goodfit.cli import console, interrupts
from goodfit.cli.advice import for_the_shell
from goodfit.errors import GoodfitError
from goodfit.report.atomic import FULL_DISK

BAD_INPUT = 2


def run(arguments: Sequence[str]) -> int:
    """Carry out one command, and return its exit status."""
    from goodfit.cli.commands import app

    try:
        app(list(arguments) or ["--help"], prog_name="goodfit", obj=tuple(arguments))
    except SystemExit as stop:
        return int(stop.code or 0)
    except GoodfitError as error:
        console.tell(f"error: {for_the_shell(str(error))}")
    except MemoryError:
        console.tell("error: Out of memory. Use fewer rows, groups or terms at a time.")
    except OSError as error:
        console.settle()
        place = f" ({error.filename!r})" if error.filename else ""
        mend = "Free some space" if error.errno in FULL_DISK else "Check the disk or the network"
        console.tell(f"error: {error.strerror or error}{place}. {mend}, and try again.")
    return BAD_INPUT


def _run_without_traceback(arguments: Sequence[str]) -> int:
    try:
        return run(arguments)
    except BaseException as error:  # a panic in polars is not an Exception
        if isinstance(error, KeyboardInterrupt) or sys.flags.dev_mode:
            raise
        console.tell(
            f"error: goodfit failed unexpectedly ({type(error).__name__}: {error}). Please report "
            "it, with what the command prints when PYTHONDEVMODE is set to 1."
        )
        return BAD_INPUT


def main() -> None:
    # Imports create many objects and no garbage. Searching them for cycles, as they appear and
    # again at exit, would take a quarter of a small command's time.
    gc.set_threshold(100_000)
    with interrupts.prompt():
        status = _run_without_traceback(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
