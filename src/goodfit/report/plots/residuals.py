"""Observed against predicted values, and the views of the residuals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from goodfit.families.distributions import normal_quantile
from goodfit.report.plots import marks
from goodfit.report.plots.canvas import BLUE, RED, Canvas
from goodfit.report.plots.lettering import LITERAL, fitted, name_axes, remark
from goodfit.report.plots.rows import annotate, ring
from goodfit.report.plots.scene import Scene

_MOST_QUANTILES = 900


def predicted_name(scene: Scene) -> str:
    result = scene.result
    return result.model if not scene.solution.is_fitted else f"fitted {scene.response}"


def draw_observed(ax: Axes, scene: Scene) -> list[tuple[object, str]]:
    handle = marks.dots(ax, scene.predicted, scene.observed)
    added = annotate(ax, scene, scene.predicted)
    both = np.concatenate([scene.predicted, scene.observed])
    ends = [both.min(), both.max()]
    (line,) = ax.plot(ends, ends, color=BLUE, linewidth=1.2, zorder=3)
    return [(handle, marks.rows_name(handle, scene.result.n)), (line, "perfect prediction"), *added]


def observed(scene: Scene, title: str, canvas: Canvas) -> None:
    ax = canvas.axes(4.8)
    canvas.legend(draw_observed(ax, scene))
    canvas.title(title)
    name_axes(ax, predicted_name(scene), scene.response)


def _against_fitted(ax: Axes, scene: Scene) -> None:
    marks.dots(ax, scene.predicted, scene.residuals)
    ring(ax, scene, scene.predicted, scene.residuals)
    marks.zero_line(ax)
    name_axes(ax, predicted_name(scene), scene.residual_name, 20)


def _quantiles(ax: Axes, scene: Scene) -> None:
    rows = np.flatnonzero(scene.fair)[np.argsort(scene.residuals[scene.fair])]
    ordered = scene.residuals[rows]
    normal = normal_quantile((np.arange(len(ordered)) + 0.5) / len(ordered))
    shown = np.arange(len(ordered))
    if len(ordered) > _MOST_QUANTILES:
        # Even steps along the axis keep every row of the tails, and thin out the middle.
        steps = np.linspace(normal[0], normal[-1], _MOST_QUANTILES)
        shown = np.unique(np.searchsorted(normal, steps))
    marks.dots(ax, normal[shown], ordered[shown])
    ring(ax, scene, normal[shown], ordered[shown], rows[shown])
    if len(ordered) > 1:
        ends = normal[[0, -1]]
        (x1, x3), (y1, y3) = np.quantile([normal, ordered], [0.25, 0.75], axis=1).T
        ax.plot(ends, y1 + (ends - x1) * (y3 - y1) / (x3 - x1), color=BLUE, linewidth=1.2)
    name_axes(ax, "normal quantile", scene.residual_name, 20)


def _spread(ax: Axes, scene: Scene) -> None:
    marks.dots(ax, scene.predicted, np.abs(scene.residuals))
    ring(ax, scene, scene.predicted, np.abs(scene.residuals))
    marks.zero_line(ax)
    name_axes(ax, predicted_name(scene), f"|{scene.residual_name}|", 20)


def _in_order(ax: Axes, scene: Scene) -> None:
    marks.dots(ax, scene.places, scene.residuals[scene.fair])
    ring(ax, scene, scene.places, scene.residuals[scene.fair], scene.fair)
    marks.zero_line(ax)
    ax.locator_params(axis="x", integer=True)
    name_axes(ax, "rows, in the order given", scene.residual_name, 20)


def _leverage(ax: Axes, scene: Scene) -> None:
    found = scene.influence
    name_axes(ax, "leverage", "standardized residual", 24)
    if not np.isfinite(found.standardized).any():
        remark(ax, "No scatter is left to measure residuals by.")
        return
    marks.dots(ax, found.leverage, found.standardized)
    marks.zero_line(ax)
    ax.ticklabel_format(axis="x", scilimits=(-3, 3), useOffset=False)
    ax.update_datalim([(0, 0)])
    ax.margins(0.08)
    row = int(np.nanargmax(np.nan_to_num(found.cooks_distance)))
    if np.isfinite(found.cooks_distance[row]):
        point = found.leverage[row], found.standardized[row]
        ax.scatter(*point, 70, facecolors="none", edgecolors=RED, zorder=3)
        name = scene.chunk.rows.describe([row]).removesuffix(" (counting from 0)")
        side = "right" if point[0] > found.leverage.max() / 2 else "left"
        offset = -7 if side == "right" else 7, 0
        style = {"ha": side, "va": "center", "size": 8, "color": RED, **LITERAL}
        ax.annotate(fitted(name, 24), point, offset, textcoords="offset points", **style)


class Check(NamedTuple):
    draw: Callable[[Axes, Scene], None]
    title: str


CHECKS = {
    "residuals": Check(_against_fitted, "Is there a pattern?"),
    "qq": Check(_quantiles, "Are they normal?"),
    "spread": Check(_spread, "Is the spread even?"),
    "leverage": Check(_leverage, "Does one row decide?"),
    "order": Check(_in_order, "Do they drift?"),
}


def checks_for(scene: Scene) -> list[str]:
    # A discounted row has little pull on the fit, whatever its Cook's distance would say.
    pulls = scene.solution.is_fitted and not scene.solution.family.least_weight
    offered = {"leverage": pulls, "qq": scene.should_be_normal}
    return [name for name in CHECKS if offered.get(name, True)]


def _title(scene: Scene) -> str:
    rings = " (rings: discounted rows)" * bool(scene.discounted.any())
    return f"Residuals of {scene.result.model}{rings}"


def single(scene: Scene, name: str, canvas: Canvas) -> None:
    CHECKS[name].draw(canvas.axes(), scene)
    canvas.title(_title(scene))


def panel(scene: Scene, canvas: Canvas, drifts: bool = False) -> None:
    """`drifts` gives the last place to the order of the rows."""
    if canvas.given:
        single(scene, "residuals", canvas)
        return
    names = checks_for(scene)
    names = [*names[:3], names[-1]] if drifts and names[4:] else names[:4]
    for ax, name in zip(canvas.grid(len(names)), names, strict=True):
        CHECKS[name].draw(ax, scene)
        ax.set_title(CHECKS[name].title, size=10)
        ax.locator_params(nbins=5)
    canvas.title(_title(scene))
