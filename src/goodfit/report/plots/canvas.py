"""Where a plot is drawn: on the caller's axes, or on a figure that pyplot does not know of."""

import io
import math
import os
import threading
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from goodfit.report.plots import lettering

# Okabe and Ito's palette, without its yellow. Dashes and markers repeat what colours say.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, RED, GREEN = COLOURS[:3]
INK, GREY = "#333333", "#8a8a8a"
DASHES: tuple[Any, ...] = (
    *("-", "--", "-.", ":"),
    *((0, (7, 2)), (0, (4, 1, 1, 1, 1, 1)), (0, (2, 2))),
)
MARKERS = "os^DvPX"
WIDTH = 6.4

# matplotlib's settings and its parser of tick labels are shared by all threads.
DRAWING = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=DRAWING.acquire,
        after_in_parent=DRAWING.release,
        after_in_child=DRAWING.release,
    )


class Picture(Figure):
    """A notebook knows how to show a plain Figure only once pyplot has been used."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with DRAWING:
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=110)
        return buffer.getvalue()


class Canvas:
    def __init__(self, ax: Axes | None, level: float) -> None:
        self.given, self.level = ax, level  # of bands and intervals
        self.figure: Figure = ax.figure.figure if ax else Picture(layout="constrained")

    def axes(self, height: float = 4.2) -> Axes:
        return self.given or self._panels(1, 1, height)[0]

    def for_rows(self, count: int) -> Axes:
        """Return axes that are as tall as so many labelled rows need."""
        return self.axes(1.2 + count * (0.45 if count < 9 else 0.24))

    def with_strip(self) -> tuple[Axes, Axes | None]:
        """Return axes and, on a figure of our own, a strip beneath them."""
        if self.given:
            return self.given, None
        main, strip = self._panels(2, 1, 5.2, sharex=True, height_ratios=[3, 1])
        return main, strip

    def grid(self, count: int) -> list[Axes]:
        columns = count if count < 3 else 2 if count == 4 else 3
        rows = math.ceil(count / columns)
        panels = self._panels(rows, columns, 0.9 + rows * min(5.2 / columns, 3.3))
        for ax in panels[count:]:
            ax.remove()
        for ax in panels:
            ax.tick_params(labelsize=8)
            ax.ticklabel_format(scilimits=(-3, 4))
            for axis in (ax.xaxis, ax.yaxis):
                axis.get_offset_text().set_fontsize(8)
        return panels[:count]

    def _panels(self, rows: int, columns: int, height: float, **options: Any) -> list[Axes]:
        self.figure.set_size_inches(WIDTH, height)
        panels = list(self.figure.subplots(rows, columns, squeeze=False, **options).flat)
        for ax in panels:
            ax.spines[["top", "right"]].set_visible(False)
            ax.tick_params(labelsize=9)
        return panels

    def title(self, text: str) -> None:
        write = self.given.set_title if self.given else self.figure.suptitle
        write(lettering.fitted(text, 48 if self.given else 66, 3), size=11, **lettering.LITERAL)

    def legend(self, entries: Sequence[tuple[Any, str]]) -> None:
        """On a figure of our own the legend goes beneath, where it can hide no point."""
        if not entries:
            return
        handles, labels = zip(*entries, strict=True)
        # Labels are filled in afterwards, since matplotlib skips those that start with "_".
        blanks, style = ["-"] * len(labels), {"fontsize": 9, "handlelength": 2.6}
        if self.given:
            legend = self.given.legend(handles, blanks, loc="best", **style)
        else:
            widths = [len(label) + 9 for label in labels]
            columns = len(labels) if sum(widths) <= 88 else max(1, 88 // max(widths))
            legend = self.figure.legend(
                handles, blanks, loc="outside lower center", ncols=columns, frameon=False, **style
            )
        for text, label in zip(legend.get_texts(), lettering.told_apart(labels, 76), strict=True):
            text.set(text=label, **lettering.LITERAL)
