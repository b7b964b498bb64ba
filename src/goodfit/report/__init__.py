"""Views of results. Each loads its own libraries on first use; none does statistics."""

import os
from collections.abc import Mapping
from typing import Any


def text(result: Any) -> str:
    """Return the short report, in characters that standard output can show."""
    from goodfit.report.summaries.unasked import printed
    from goodfit.report.terminal import render

    return render(printed(result))


def markdown(columns: Mapping[str, Any]) -> str:
    from goodfit.report import markup

    return markup.markdown(columns)


def latex(columns: Mapping[str, Any]) -> str:
    from goodfit.report import markup

    return markup.latex(columns)


def html(result: Any) -> str:
    from goodfit.report import page

    return page.fragment(result)


def write_report(
    result: Any,
    path: str | os.PathLike[str],
    level: float,
    command: str | None = None,
    document: Any = None,
) -> None:
    from goodfit.report import page

    page.write_report(result, path, level, command, document)


def plot(result: Any, kind: str | None, ax: Any, level: float) -> Any:
    from goodfit.report import plots

    return plots.plot(result, kind, ax, level)


def save_plot(result: Any, path: str | os.PathLike[str], kind: str | None, level: float) -> None:
    from goodfit.report import plots

    plots.save_plot(result, path, kind, level)
