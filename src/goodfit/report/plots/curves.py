"""The data, with one model's curve and bands or with the curves of rivals."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from goodfit.arrays import Floats, Ints
from goodfit.data.chunk import Chunk
from goodfit.data.numbers import as_floats
from goodfit.errors import GoodfitError
from goodfit.families.observations import trials_of
from goodfit.inference.bands import Bands, bands, measured_column, original_scale
from goodfit.report import digits, scatter
from goodfit.report.plots import marks
from goodfit.report.plots.abscissa import Abscissa
from goodfit.report.plots.canvas import BLUE, COLOURS, DASHES, INK, MARKERS, Canvas
from goodfit.report.plots.lettering import name_axes, name_rows
from goodfit.report.plots.marks import Entries
from goodfit.report.plots.rows import annotate, ring
from goodfit.report.plots.scene import MOST_ROWS, Scene
from goodfit.solvers.solution import Solution


class Series(NamedTuple):
    """Rows that share a curve: all of a fit's, or those of one level or group."""

    name: str
    scene: Scene
    rows: Ints


def series_of(scene: Scene) -> list[Series]:
    factors = ", ".join(scene.solution.mean.predictors.labels)
    return [Series(f"{factors} = {cell.name}", scene, cell.rows) for cell in scene.cells]


def _along(
    ax: Axes, axis: Abscissa, solution: Solution, x: Floats, like: Chunk, row: int = 0
) -> tuple[Floats, Chunk]:
    """Return where to draw a curve: throughout the range of x, if it is defined there."""
    if solution.mean.needs_own_rows:
        own = solution.rows.sample(MOST_ROWS)
        own = own.take(np.argsort(axis.values(own), kind="stable"))
        return axis.values(own), own
    places = axis.steps(ax, x)
    try:
        solution.predict(axis.rows_at(places, like, row))
    except GoodfitError:
        places = np.unique(x[x != 0])
    return places, axis.rows_at(places, like, row)


def _frame_data(ax: Axes, y: Floats) -> None:
    """Keep a pole or a runaway band from squeezing the data into a line."""
    (low, high), reach = ax.get_ylim(), 0.6 * np.ptp(y)
    if reach > 1e-12 * np.abs(y).max():
        ax.set_ylim(max(low, y.min() - reach), min(high, y.max() + reach))


def _has_prediction_band(scene: Scene) -> bool:
    """Weights or trials that came as a column say nothing about the scatter between the rows."""
    solution = scene.solution
    if scatter.is_yes_or_no(scene.result) or np.ptp(trials_of(scene.chunk)):
        return False
    rule = solution.rows.selection.weights
    known = {*solution.mean.predictors.values, *solution.response.columns}
    return rule is None or known.issuperset(rule.columns)


def _ribbons(ax: Axes, x: Floats, found: Bands, colour: str, both: bool) -> Entries:
    entries = []
    ribbons = [
        ((found.low, found.high), 0.25, "confidence"),
        ((found.prediction_low, found.prediction_high), 0.1, "prediction"),
    ]
    for ends, alpha, name in ribbons[: 1 + both]:
        if np.isfinite(ends).any():
            # The outline keeps a band in sight on top of a density.
            shades: Any = {"facecolor": (colour, alpha), "edgecolor": (colour, 0.45)}
            ribbon = ax.fill_between(x, *ends, linewidth=0.5, **shades)
            entries.append((ribbon, f"{digits.level(found.level)} {name}"))
    return entries


def draw_series(
    ax: Axes, strip: Axes | None, axis: Abscissa, series: Sequence[Series], level: float
) -> Entries:
    entries: Entries = []
    notes: dict[str, Any] = {}
    alone = len(series) == 1
    for (name, scene, rows), colour, dash, marker in zip(
        series, COLOURS, DASHES, MARKERS, strict=False
    ):
        x, ink = axis.values(scene.chunk)[rows], INK if alone else colour
        # Densities of one shade could not be told apart, so several series are thinned instead.
        step = 1 if alone else -(-len(rows) // marks.MOST_DOTS)
        shown = rows[::step]
        handle = marks.dots(ax, x[::step], scene.observed[shown], ink, marker)
        added = annotate(ax, scene, x[::step], shown, ink, alone)
        notes |= {label: mark for mark, label in added}
        if not scene.solved:
            entries.append((handle, "observed" if alone else f"{name} (no fit)"))
            continue
        if strip:
            marks.dots(strip, x[::step], scene.residuals[shown], ink, marker)
            ring(strip, scene, x[::step], scene.residuals[shown], shown)
        if scene.no_effect:
            # Its curve and bands would be arbitrary.
            entries.append((handle, "observed" if alone else f"{name} (no effect)"))
            continue
        places, new = _along(ax, axis, scene.solution, x, scene.chunk, rows[0])
        found = bands(scene.solution, new, level)
        (line,) = ax.plot(places, found.predicted, color=colour, linestyle=dash, zorder=3)
        ribbons = _ribbons(ax, places, found, colour, alone and _has_prediction_band(scene))
        if alone:
            entries += [(handle, marks.rows_name(handle, scene.result.n)), (line, "fit"), *ribbons]
        else:
            entries.append(((handle, line), name))
    _frame_data(ax, np.concatenate([_extent(scene, rows) for _, scene, rows in series]))
    return entries + [(mark, label) for label, mark in notes.items()]


def _extent(scene: Scene, rows: Any = slice(None)) -> Floats:
    y, errors = scene.observed[rows], scene.errors
    return y if errors is None else np.concatenate([y - errors[rows], y + errors[rows]])


def fit(series: Sequence[Series], column: str, title: str, canvas: Canvas) -> None:
    scenes = list(dict.fromkeys(one.scene for one in series))
    solved = any(scene.solved for scene in scenes)
    ax, strip = canvas.with_strip() if solved else (canvas.axes(), None)
    axis = Abscissa.of(column, [scene.chunk for scene in scenes], [scenes[0].solution])
    axis.set_scale(ax)
    canvas.legend(draw_series(ax, strip, axis, series, canvas.level))
    canvas.title(title)
    name_axes(ax, y=scenes[0].response)
    name_axes(strip or ax, x=column)
    if strip:
        marks.zero_line(strip)
        name_axes(strip, y=scenes[0].residual_name, width=10)


def levels(scene: Scene, title: str, canvas: Canvas) -> None:
    """A model of factors alone has a row of dots for each combination of their levels."""
    cells, solution = scene.cells, scene.solution
    ax, places = canvas.for_rows(len(cells) + 2), np.empty(len(scene.chunk))
    for place, cell in enumerate(cells):
        places[cell.rows] = place
    jitter = np.random.default_rng(0).uniform(-0.28, -0.06, len(places))
    handle = marks.dots(ax, scene.observed, places + jitter)
    added = ring(ax, scene, scene.observed, places + jitter)
    if (errors := scene.errors) is not None:
        added += marks.error_bars(ax, scene.observed, places + jitter, errors, across=True)
    firsts = scene.chunk.take(np.array([cell.rows[0] for cell in cells]))
    found = bands(solution, firsts, canvas.level)
    means = ax.errorbar(
        found.predicted,
        np.arange(len(cells)) + 0.14,
        xerr=np.abs([found.low, found.high] - found.predicted),
        fmt="D",
        color=BLUE,
    )
    name_rows(ax, [cell.name for cell in cells])
    name_axes(ax, scene.response, ", ".join(solution.mean.predictors.labels), 24)
    canvas.title(title)
    fitted = f"fit, {digits.level(canvas.level)} interval"
    canvas.legend([(handle, marks.rows_name(handle, scene.result.n)), (means, fitted), *added])


class Rivals(NamedTuple):
    scene: Scene  # whose rows are shown
    solutions: Mapping[str, Solution]  # by their names in the legend

    @property
    def same_scale(self) -> bool:
        return len({solution.response.name for solution in self.solutions.values()}) == 1

    @property
    def response(self) -> str:
        own = self.scene.solution
        return self.scene.response if self.same_scale else measured_column(own)


def draw_rivals(ax: Axes, axis: Abscissa, rivals: Rivals, from_zero: bool = False) -> Entries:
    scene, entries = rivals.scene, []
    x = axis.values(scene.chunk)
    y = scene.observed if rivals.same_scale else as_floats(scene.chunk.values[rivals.response])
    marks.dots(ax, x, y)
    added = annotate(ax, scene, x) if rivals.same_scale else []
    span = np.append(x, 0.0) if from_zero else x
    styles = zip(rivals.solutions.items(), COLOURS, DASHES, strict=False)
    for place, ((name, solution), colour, dash) in enumerate(styles):
        places = f = np.zeros(0)
        if solution.converged[0]:
            places, new = _along(ax, axis, solution, span, scene.chunk)
            f = solution.predict(new)
            f = f if rivals.same_scale else original_scale(solution, f, new)
        (line,) = ax.plot(places, f, color=colour, linestyle=dash, zorder=4 - place / 10)
        entries.append((line, name))
    if not from_zero:
        _frame_data(ax, _extent(scene) if rivals.same_scale else y)
    return entries + added


def overlaid(
    rivals: Rivals, column: str, title: str, canvas: Canvas, through_origin: bool = False
) -> None:
    ax = canvas.axes(4.0 + 0.2 * min(len(rivals.solutions), len(COLOURS)))
    axis = Abscissa.of(column, [rivals.scene.chunk], rivals.solutions.values())
    axis.set_scale(ax)
    x = axis.values(rivals.scene.chunk)
    # A distant origin would leave the data a speck.
    near = not (axis.dated or axis.decades) and np.abs(x).min() < 4 * np.ptp(x)
    canvas.legend(draw_rivals(ax, axis, rivals, through_origin and bool(near)))
    canvas.title(title)
    name_axes(ax, column, rivals.response)
