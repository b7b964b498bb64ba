"""The library's advice is written for Python. The command gives it as options to paste."""

import ast
import re

from goodfit import shell

_LITERAL = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_OPTIONS = "by|cov|criterion|family|link|sigma|trials|weights"
_SETTING = re.compile(
    rf"\b(?:the (weights) |({_OPTIONS})=)({_LITERAL})"
    rf"|(?<!\S)({_OPTIONS})=(?=[ ,.]|$)"
    # The user's own words are quoted, or shown above a line of marks, and stay as they are.
    rf"|(?<!\w)(?:{_LITERAL})|^.*\n *\^+",
    re.MULTILINE,
)


def _as_option(match: re.Match[str]) -> str:
    if match[3]:
        return f"--{match[1] or match[2]} {shell.word(ast.literal_eval(match[3]))}"
    return f"--{match[4]}" if match[4] else match[0]


def for_the_shell(advice: str) -> str:
    return _SETTING.sub(_as_option, advice)
