"""Tables as Markdown and LaTeX, in which users' labels stay text."""

import re
from collections.abc import Mapping
from typing import Any

from goodfit.report.characters import visible
from goodfit.report.tabulation import tabulate

_MARKDOWN = str.maketrans(
    {"<": "&lt;", ">": "&gt;", "&": "&amp;"} | {c: f"\\{c}" for c in "\\`*_[]|$~^"}
)
_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    # A bracket or a star at the start of a row would be read as an argument of the \\ before it.
    | {c: f"{{{c}}}" for c in "[]*"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "²": r"\textsuperscript{2}"}
)
_NEGATIVE = re.compile(r"^-(?=[\di])")


def markdown(columns: Mapping[str, Any]) -> str:
    table = tabulate("", columns)
    header, *rows = (
        [visible(cell).translate(_MARKDOWN) for cell in row] for row in (table.header, *table.rows)
    )
    rule = ["---:" if numeric else ":---" for numeric in table.numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def latex(columns: Mapping[str, Any]) -> str:
    """Return a tabular that needs no package."""
    table = tabulate("", columns)
    header, *rows = (
        " & ".join(_NEGATIVE.sub("$-$", visible(cell).translate(_LATEX)) for cell in row) + r" \\"
        for row in (table.header, *table.rows)
    )
    sides = "".join("r" if numeric else "l" for numeric in table.numeric)
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])
