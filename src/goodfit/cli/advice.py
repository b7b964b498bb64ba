"""The library's advice is written for Python. The command gives it as options to paste."""

import ast
import re

from goodfit import shell

_LITERAL = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_SETTING = re.compile(rf"\b(?:the (weights) |(cov|criterion|weights)=)({_LITERAL})")


def for_the_shell(advice: str) -> str:
    return _SETTING.sub(lambda m: f"--{m[1] or m[2]} {shell.word(ast.literal_eval(m[3]))}", advice)
