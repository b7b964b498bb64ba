"""Tables as Markdown and LaTeX, in which users' labels stay text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from goodfit.progress import tracked
from goodfit.report.characters import visible
from goodfit.report.document import Table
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
_ROWS_AT_ONCE = 10_000


def markdown(columns: Mapping[str, Any]) -> str:
    return "".join(markdown_parts(columns))


def latex(columns: Mapping[str, Any]) -> str:
    """Return a tabular that needs no package."""
    return "".join(latex_parts(columns))


def _blocks(columns: Mapping[str, Any]) -> Iterator[Table]:
    """Yield the table some rows at a time: as text, millions of rows would take gigabytes."""
    starts = range(0, max(len(next(iter(columns.values()))), 1), _ROWS_AT_ONCE)
    for start in tracked(starts, "Writing", len(starts)):
        rows = slice(start, start + _ROWS_AT_ONCE)
        yield tabulate("", {name: column[rows] for name, column in columns.items()})


def markdown_parts(columns: Mapping[str, Any]) -> Iterator[str]:
    def line(row: tuple[str, ...]) -> str:
        return f"| {' | '.join([visible(cell).translate(_MARKDOWN) for cell in row])} |\n"

    for place, table in enumerate(_blocks(columns)):
        if place == 0:
            rule = tuple("---:" if numeric else ":---" for numeric in table.numeric)
            yield line(table.header) + line(rule)
        yield "".join(map(line, table.rows))


def latex_parts(columns: Mapping[str, Any]) -> Iterator[str]:
    def line(row: tuple[str, ...]) -> str:
        cells = [_NEGATIVE.sub("$-$", visible(cell).translate(_LATEX)) for cell in row]
        return " & ".join(cells) + " \\\\\n"

    for place, table in enumerate(_blocks(columns)):
        if place == 0:
            sides = "".join("r" if numeric else "l" for numeric in table.numeric)
            yield f"\\begin{{tabular}}{{{sides}}}\n\\hline\n{line(table.header)}\\hline\n"
        yield "".join(map(line, table.rows))
    yield "\\hline\n\\end{tabular}\n"
