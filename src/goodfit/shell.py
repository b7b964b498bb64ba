"""Words quoted for the shell that the user will paste them into."""

import os
import re
import shlex
import sys
from collections.abc import Iterable

_BARE_ON_WINDOWS = re.compile(r"[\w./\\:=+-]+")


def _shell() -> str:
    # Git Bash sets MSYSTEM, and the Command Prompt sets PROMPT.
    if sys.platform != "win32" or "MSYSTEM" in os.environ:
        return "posix"
    return "cmd" if "PROMPT" in os.environ else "powershell"


def word(text: str) -> str:
    """Return the text as one argument."""
    shell = _shell()
    if shell == "posix":
        return shlex.quote(text)
    if _BARE_ON_WINDOWS.fullmatch(text):
        return text
    # Double quotes suit both of Windows' shells, but for what PowerShell expands inside them.
    if shell == "powershell" and re.search(r'[`$"]', text):
        return "'" + text.replace("'", "''") + "'"
    # A backslash before a quote would escape it.
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", text).replace('"', '""') + '"'


def line(words: Iterable[str]) -> str:
    return " ".join(map(word, words))
