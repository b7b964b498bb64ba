"""A scene's observed values as dots, with what its family adds to them."""

from typing import Any

from matplotlib.axes import Axes

from goodfit.arrays import Floats
from goodfit.report import scatter
from goodfit.report.plots import marks
from goodfit.report.plots.canvas import INK
from goodfit.report.plots.marks import Entries
from goodfit.report.plots.scene import Scene

EVERY = slice(None)


def annotate(
    ax: Axes, scene: Scene, x: Floats, rows: Any = EVERY, colour: str = INK, alone: bool = True
) -> Entries:
    """Add error bars, proportions or rings to the dots of these rows, whose places are `x`."""
    y, errors = scene.observed[rows], scene.errors
    entries = [] if errors is None else marks.error_bars(ax, x, y, errors[rows], colour)
    if alone and scatter.is_yes_or_no(scene.result) and not scene.result.weights:
        entries += marks.proportions(ax, x, y)
    return entries + ring(ax, scene, x, y, rows)


def ring(ax: Axes, scene: Scene, x: Floats, y: Floats, rows: Any = EVERY) -> Entries:
    far = scene.discounted[rows]
    return marks.rings(ax, x[far], y[far])
