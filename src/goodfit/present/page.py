"""HTML: a notebook's view of a result, and the report, which is one self-contained file."""

import base64
import os
import warnings
from functools import cache
from typing import Any, NamedTuple

import jinja2

from goodfit.present.atomic import replacing
from goodfit.present.characters import visible
from goodfit.present.methods import methods
from goodfit.present.reproduction import python_call
from goodfit.present.summaries import summarise
from goodfit.results.comparison import Comparison
from goodfit.results.diagnosis import Diagnosis
from goodfit.results.score import Assessed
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
        loader=jinja2.PackageLoader("goodfit.present"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def fragment(result: Any) -> str:
    """Return the short report, with styles that reach nothing around it."""
    return _templates().get_template("fragment.html").render(document=summarise(result))


def write_report(
    result: Any,
    path: str | os.PathLike[str],
    command: str | None = None,
    diagnosis: Diagnosis | None = None,
) -> None:
    """Without a `command` the report shows a Python call; without a `diagnosis` it makes one."""
    with replacing(path) as draft:
        diagnosis = diagnosis or _diagnose(result)
        subject = result.result if isinstance(result, Diagnosis) else result
        page = (
            _templates()
            .get_template("report.html")
            .render(
                document=summarise(result, full=True, diagnosis=diagnosis),
                figures=_illustrations(result),
                methods=methods(subject),
                lines=(command or python_call(result)).split("\n"),
                version=__version__,
            )
        )
        draft.write_text(page, encoding="utf-8")


def _diagnose(result: Any) -> Diagnosis | None:
    if isinstance(result, Comparison) and result.best is not None:
        result = result.fits[result.best]
    return result.diagnose() if isinstance(result, Assessed) else None


def _illustrations(result: Any) -> list[Illustration]:
    """Each is an image of its own, so that the identifiers in one cannot clash with another's."""
    from goodfit.present.plots import captioned

    found = []
    with warnings.catch_warnings():
        # The browser sets the text, and has letters that matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for svg, caption in captioned(result):
            address = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
            found.append(Illustration(address, caption))
    return found
