"""Standard output for the answer, standard error for everything else."""

import os
import sys
from typing import TextIO

from goodfit.errors import GoodfitError
from goodfit.report.characters import encodable, visible


def is_terminal(stream: TextIO | None) -> bool:
    return bool(stream and stream.isatty() and os.environ.get("TERM") != "dumb")


def wants_colour() -> bool:
    return is_terminal(sys.stdout) and not os.environ.get("NO_COLOR")


def answer(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        # Otherwise Python would flush again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise GoodfitError(f"Cannot write the output: {error.strerror}.") from None


def tell(message: str) -> None:
    text = "\n".join(map(visible, message.split("\n")))
    print(encodable(text, sys.stderr.encoding or "utf-8"), file=sys.stderr, flush=True)
