"""HTML: a notebook's view of a result, and the report, which is one self-contained file."""

import base64
import os
from functools import cache
from typing import Any, NamedTuple

import jinja2

from goodfit.report.atomic import replacing
from goodfit.report.characters import visible
from goodfit.report.document import Document
from goodfit.report.methods import methods
from goodfit.report.reproduction import python_call
from goodfit.report.summaries import summarise
from goodfit.report.summaries.unasked import printed
from goodfit.results.diagnosis import Diagnosis, GroupedDiagnosis, is_quick
from goodfit.version import __version__


class Illustration(NamedTuple):
    address: str
    caption: str


def _shown(value: Any) -> Any:
    # Text that a macro made is a subclass of str, and safe already.
    return visible(value) if type(value) is str else value


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("goodfit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def fragment(result: Any) -> str:
    """Return the short report, with styles that reach nothing around it."""
    return _templates().get_template("fragment.html").render(document=printed(result))


def write_report(
    result: Any,
    path: str | os.PathLike[str],
    level: float,
    command: str | None,
    document: Document | None,
) -> None:
    """A command brings its own `document`. Otherwise the checks are run, if they are quick."""
    with replacing(path) as draft:
        if document is None:
            checked = result.subject
            diagnosis = checked.diagnose() if checked is not None and is_quick(checked) else None
            document = summarise(result, full=True, diagnosis=diagnosis, level=level)
        subject = result.result if isinstance(result, Diagnosis | GroupedDiagnosis) else result
        contents = {
            "document": document,
            "figures": _illustrations(result, level),
            "methods": methods(subject, level),
            "lines": (command or python_call(result)).split("\n"),
            "version": __version__,
        }
        draft.write_bytes(_templates().get_template("report.html").render(contents).encode())


def _illustrations(result: Any, level: float) -> list[Illustration]:
    """Each is an image of its own, so that the identifiers in one cannot clash with another's."""
    from goodfit.report.plots import captioned

    return [
        Illustration(f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}", caption)
        for svg, caption in captioned(result, level)
    ]
