"""Many groups: a ranked overview, and a small panel for each of a few."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from goodfit.arrays import Floats, Ints
from goodfit.report import digits, scatter
from goodfit.report.plots import bars, curves, marks, residuals
from goodfit.report.plots.abscissa import Abscissa
from goodfit.report.plots.canvas import BLUE, COLOURS, DASHES, GREY, MARKERS, RED, Canvas
from goodfit.report.plots.lettering import LITERAL, fitted, key_name, name_axes, remark, told_apart
from goodfit.report.plots.scene import Scene
from goodfit.results.grouped import Grouped
from goodfit.results.predictions import GroupedPredictionComparison

MOST_PANELS = 12
_FLOOR = -1.0
_MOST_RANKS = 2_000


def _best_first(r2: Floats) -> Ints:
    return np.argsort(-r2, kind="stable")


def name_at(result: Grouped[Any], place: int) -> str:
    return key_name(result.key_at(int(place)))


def ranking(result: Any, canvas: Canvas) -> None:
    """One hopeless group must not squeeze the rest, so the axis stops at -1 if most are above."""
    measure, values = scatter.headline(result)
    order = _best_first(values)
    r2 = values[order]
    defined = int(np.isfinite(r2).sum())
    squeezed = 2 * (r2 >= _FLOOR).sum() > defined and (r2 < 2 * _FLOOR).any()
    floor = _FLOOR if squeezed else -np.inf
    title = f"{measure} by {', '.join(result.by)}"
    if len(order) <= bars.MOST_ROWS:
        names = [name_at(result, place) for place in order]
        ax = bars.labelled_rows(canvas, names, [digits.share(value, 3) for value in r2], measure)
        ax.grid(axis="y", color="#e4e4e4")
        ax.plot(np.where(r2 < floor, np.nan, r2), range(len(r2)), "o", color=BLUE)
        below = np.flatnonzero(r2 < floor)
        (clipped,) = ax.plot(np.full(len(below), floor), below, "<", color=RED)
        if (r2 < 0).any():
            ax.axvline(0, color=GREY, linewidth=0.9, zorder=1)
    else:
        ax = canvas.axes()
        ranks = np.linspace(0, defined - 1, min(defined, _MOST_RANKS)).round().astype(int)
        above, below = ranks[r2[ranks] >= floor], ranks[r2[ranks] < floor]
        ax.plot(above + 1, r2[above], ".", color=BLUE, rasterized=len(above) > 500)
        (clipped,) = ax.plot(below + 1, np.full(len(below), floor), "v", color=RED)
        if (r2 < 0).any():
            marks.zero_line(ax)
        name_axes(ax, f"rank among {len(r2):,} groups", measure)
        if defined:
            _name_lowest(ax, result, order[:defined][::-1][:3])
        title += f" (undefined for {len(r2) - defined:,})" * (defined < len(r2))
    canvas.title(title)
    canvas.legend([(clipped, f"below {_FLOOR:g}")] * bool(len(below)))


def _name_lowest(ax: Axes, result: Any, places: Ints) -> None:
    """The ranks fall from left to right, which leaves the lower left corner free."""
    names = told_apart([name_at(result, place) for place in places], 24)
    r2 = scatter.headline(result)[1]
    lines = [f"{name}: {digits.share(r2[p], 3)}" for name, p in zip(names, places, strict=True)]
    ax.text(0.03, 0.04, "\n".join(["Lowest", *lines]), transform=ax.transAxes, size=9, **LITERAL)


def rival_scores(result: GroupedPredictionComparison, canvas: Canvas) -> None:
    table, places = result.columns(), range(min(len(result), bars.MOST_ROWS))
    leads = [digits.p_equals(p_value) for p_value in table["p_value"][places]]
    ax = bars.labelled_rows(canvas, [name_at(result, place) for place in places], leads, "R²")
    ax.grid(axis="y", color="#e4e4e4")
    entries = []
    for name, colour, marker in zip(result.overall.ranking, COLOURS, MARKERS, strict=False):
        (line,) = ax.plot(table[f"r2_{name}"][places], places, marker, color=colour, alpha=0.8)
        entries.append((line, name))
    canvas.legend(entries)
    some = bars.first_of(len(result), "first")
    canvas.title(f"R² by {', '.join(result.by)}{some}, and the test of the leader's lead")


def shown_places(result: Any) -> tuple[Sequence[int], str]:
    """Return the groups that get a panel, and a phrase that says how they were chosen."""
    count, by = len(result), ", ".join(result.by)
    if count <= MOST_PANELS:
        return range(count), f"by {by}"
    if not hasattr(result, "r2"):
        return range(MOST_PANELS), f"by {by}: the first {MOST_PANELS} of {count:,}"
    ranks = np.linspace(0, count - 1, MOST_PANELS).round().astype(int)
    measure, r2 = scatter.headline(result)
    phrase = f"by {by}: {MOST_PANELS} of {count:,}, evenly spaced from best {measure} to worst"
    return _best_first(r2)[ranks].tolist(), phrase


def _frame(panels: Sequence[Axes], titles: Mapping[str, str], x: str, y: str) -> None:
    """Title each panel with a name and a remark, and name the axes along the edges only."""
    for ax, name, detail in zip(panels, told_apart(list(titles), 20), titles.values(), strict=True):
        ax.set_title(f"{name}\n{fitted(detail, 24)}", size=9, **LITERAL)
        ax.locator_params(axis="y", nbins=4)
    columns = panels[0].get_gridspec().ncols  # type: ignore[union-attr]
    for ax in panels[-columns:]:
        name_axes(ax, x=x, width=48 // columns)
    for ax in panels[::columns]:
        name_axes(ax, y=y, width=18)


def multiples(scenes: Mapping[str, Scene], column: str | None, title: str, canvas: Canvas) -> None:
    """Draw each scene's curve along `column`, or else its observed against predicted values."""
    panels, filled = canvas.grid(len(scenes)), [s for s in scenes.values() if not s.why_no_rows]
    axis = column and Abscissa.of(column, [s.chunk for s in filled], [filled[0].solution])
    titles = {}
    for ax, (name, scene) in zip(panels, scenes.items(), strict=True):
        solved = not scene.why_no_rows and scene.solved
        measure, r2 = scatter.headline(scene.result)
        detail = f"{measure} {digits.share(r2, 3)}" if solved else "no fit"
        titles[name] = "no effect" if scene.no_effect else detail
        if axis and not scene.why_no_rows:
            axis.set_scale(ax, 3)
            curves.draw_series(ax, None, axis, curves.series_of(scene), canvas.level)
        elif solved:
            residuals.draw_observed(ax, scene)
            ax.locator_params(axis="x", nbins=4)
        else:
            remark(ax, "nothing to draw")
    first = filled[0]
    given = not first.solution.is_fitted
    across = column or ("predicted" if given else residuals.predicted_name(first))
    _frame(panels, titles, across, first.response)
    canvas.title(title)


def rival_multiples(
    groups: Mapping[str, tuple[str, curves.Rivals]], column: str, title: str, canvas: Canvas
) -> None:
    """`groups` has a remark and the models for each name."""
    panels = canvas.grid(len(groups))
    filled = [rivals for _, rivals in groups.values() if not rivals.scene.why_no_rows]
    axis = Abscissa.of(column, [r.scene.chunk for r in filled], filled[0].solutions.values())
    for ax, (_, rivals) in zip(panels, groups.values(), strict=True):
        if rivals.scene.why_no_rows:
            remark(ax, "nothing to draw")
        else:
            axis.set_scale(ax, 3)
            curves.draw_rivals(ax, axis, rivals)
    titles = {name: detail for name, (detail, _) in groups.items()}
    _frame(panels, titles, column, filled[0].response)
    styles = zip(filled[0].solutions, COLOURS, DASHES, strict=False)
    canvas.legend([(Line2D([], [], color=c, linestyle=dash), name) for name, c, dash in styles])
    canvas.title(title)
