"""Plots of results. They leave pyplot, the backend and matplotlib's settings as they were."""

import io
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from goodfit.errors import GoodfitError, nearest, quoted
from goodfit.report import atomic, digits
from goodfit.report.plots.canvas import DRAWING, Canvas
from goodfit.report.plots.catalogue import views_of
from goodfit.report.plots.lettering import remark

FORMATS = (".png", ".svg", ".pdf")
_REPORT_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "svg.image_inline": True,
}


def plot(result: Any, kind: str | None, ax: Axes | None, level: float) -> Figure:
    """Draw one kind of plot, by default the most telling one, and return its figure."""
    if not (ax is None or isinstance(ax, Axes)):
        raise GoodfitError(
            f"ax is a {type(ax).__name__}. Give one matplotlib Axes, as from plt.subplots()."
        )
    views, why_no_rows = views_of(result)
    canvas = Canvas(ax, level)
    usable = [name for name, view in views.items() if view.fits_one_axes or ax is None]
    if kind is None and not usable:
        remark(canvas.axes(2), "Nothing to draw: see the findings.")
    elif kind is None or kind in usable:
        with DRAWING:
            views[kind or usable[0]].draw(canvas)
    else:
        if kind in list(views):
            cause = f"The plot {kind!r} has several panels, so it takes no ax."
        else:
            guess = nearest(str(kind), usable)
            hint = f" Did you mean {guess!r}?" if guess else f" {why_no_rows or ''}".rstrip()
            cause = f"This result has no plot {kind!r}.{hint}"
        choices = f"Choose from {quoted(usable, 20, 'or')}." if usable else "It has none at all."
        raise GoodfitError(f"{cause} {choices}")
    return canvas.figure


def save_plot(result: Any, path: str | os.PathLike[str], kind: str | None, level: float) -> None:
    """Write a plot in the format that the path ends in."""
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise GoodfitError(
            f"Cannot tell the format of {os.fspath(path)!r}. "
            f"End the name in {quoted(FORMATS, last='or')}."
        )
    plot(result, kind, None, level).savefig(buffer := io.BytesIO(), format=suffix[1:], dpi=150)
    atomic.write(path, [buffer.getvalue()])


def captioned(result: Any, level: float) -> Iterator[tuple[bytes, str]]:
    """Yield the report's figures as SVG with real text, the same bytes every time."""
    for view in views_of(result)[0].values():
        if view.caption:
            with DRAWING, warnings.catch_warnings():
                # The browser sets the text, and has letters that matplotlib's font lacks.
                warnings.filterwarnings("ignore", "Glyph .* missing from")
                view.draw(canvas := Canvas(None, level))
                svg = _as_svg(canvas.figure)
            yield svg, view.caption.format(level=digits.level(level))


def _as_svg(figure: Figure) -> bytes:
    # Not rc_context, which would also undo whatever another thread sets meanwhile.
    before = {name: rcParams[name] for name in _REPORT_SETTINGS}
    rcParams.update(_REPORT_SETTINGS)
    try:
        figure.savefig(buffer := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
    finally:
        rcParams.update(before)
    return buffer.getvalue()
