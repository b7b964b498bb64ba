"""Whether the files that a command is asked to write can be written."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from goodfit.cli.options import Outputs
from goodfit.errors import GoodfitError, listed

_SUFFIXES = {
    "out": (".csv", ".tsv", ".parquet", ".md", ".tex"),
    "report": (".html", ".htm"),
    "plot": (".png", ".svg", ".pdf"),
}


def check(outputs: Outputs, inputs: Sequence[str]) -> None:
    for option, suffixes in _SUFFIXES.items():
        if (given := getattr(outputs, option)) is not None:
            try:
                obstacle = _obstacle(Path(os.path.expanduser(given)), suffixes, inputs)
            except OSError as error:
                obstacle = f"{error.strerror}. Choose another path"
            if obstacle:
                raise GoodfitError(f"Cannot write --{option} {given!r}: {obstacle}.")


def _obstacle(path: Path, suffixes: Sequence[str], inputs: Sequence[str]) -> str | None:
    if path.suffix.lower() not in suffixes:
        return f"the ending sets the format. End the name in {listed(suffixes, last='or')}"
    if not path.parent.is_dir():
        return f"there is no folder {str(path.parent)!r}. Create it first"
    if path.is_dir():
        return "it is a folder. Name a file"
    if path.exists():
        patterns = [os.path.expanduser(pattern) for pattern in inputs]
        sources = [
            *patterns,
            *(f for pattern in patterns for f in glob.glob(pattern, recursive=True)),
        ]
        if any(os.path.exists(source) and path.samefile(source) for source in sources):
            return "it is the input. Choose another name"
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        return "it is read-only. Choose another path"
    if path.is_file():
        try:
            # Windows refuses this while a program such as Excel has the file.
            path.open("r+b").close()
        except PermissionError:
            return "it is open in another program, or protected. Close it, or choose another name"
    return None
