"""Plots that need no rows: how sums of squares add up, and shares, weights and differences."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from goodfit.report import digits, scatter
from goodfit.report.plots import lettering
from goodfit.report.plots.canvas import BLUE, GREEN, GREY, INK, RED, Canvas
from goodfit.report.summaries.families import is_share_of_deviance
from goodfit.results.comparison import Comparison
from goodfit.results.fit import Fit
from goodfit.results.predictions import PredictionComparison
from goodfit.results.score import Score
from goodfit.selection.ranking import CRITERION_NAMES

MOST_ROWS = 30


def labelled_rows(canvas: Canvas, names: Sequence[str], values: Sequence[str], unit: str) -> Axes:
    ax = canvas.for_rows(len(names))
    lettering.name_rows(ax, names)
    lettering.value_rows(ax, values)
    lettering.name_axes(ax, unit)
    ax.locator_params(axis="x", nbins=6)
    return ax


def first_of(count: int, which: str) -> str:
    return f" (the {MOST_ROWS} {which} of {count:,})" if count > MOST_ROWS else ""


def _waterfall(
    canvas: Canvas, steps: Mapping[str, float], colours: Sequence[str], unit: str
) -> Axes:
    """Each bar starts where the one above ends; the last is their total."""
    sizes, rows = np.array(list(steps.values())), np.arange(len(steps))
    ends = np.cumsum(sizes[:-1])
    ax = labelled_rows(canvas, list(steps), [digits.share(size) for size in sizes], unit)
    ax.use_sticky_edges = False
    ax.barh(rows, sizes, 0.6, [0, *ends[:-1], 0], color=colours)
    ax.vlines(ends, rows[:-1] - 0.3, rows[1:] + 0.3, INK, linewidth=0.8)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.axvline(1, color=GREY, linewidth=0.8, linestyle=":")
    return ax


def decomposition(result: Fit | Score, canvas: Canvas) -> None:
    steps = {
        "ess": result.ess_ratio,
        "+ rss": result.fvu,
        "+ cross term": 0.0 if result.decomposes else result.cross_share,
        "= tss": 1.0,
    }
    _waterfall(canvas, steps, [BLUE, GREEN, RED, GREY], f"share of the tss of {result.response}")
    if result.decomposes:
        canvas.title("ess and rss add up to tss: R² is a share of variance")
    else:
        total = digits.share(result.ess_ratio + result.fvu, 3)
        canvas.title(f"ess + rss is {total} times tss: R² is not a share of variance")


def deviances(result: Fit | Score, canvas: Canvas) -> None:
    adds_up = is_share_of_deviance(result)
    cross = 0.0 if adds_up else result.deviance_cross_term / result.null_deviance
    steps = {
        "explained deviance": result.r2_deviance - cross,
        "+ residual deviance": 1 - result.r2_deviance,
        "+ cross term": cross,
        "= null deviance": 1.0,
    }
    unit = f"share of the deviance of {scatter.null_model(result)}"
    _waterfall(canvas, steps, [BLUE, GREEN, RED, GREY], unit)
    if adds_up:
        canvas.title("The deviances add up: r2_deviance is a share")
    else:
        canvas.title("The deviances need a cross term: r2_deviance is not a share")


def losses(result: Fit | Score, canvas: Canvas) -> None:
    # Constant predictions have no correlation, and lose nothing to their spread.
    association, spread = np.nan_to_num([result.pearson_r2, result.scale_loss])
    steps = {
        "association (pearson_r²)": association,
        "wrong spread (scale_loss)": -spread,
        "offset (bias_loss)": -result.bias_loss,
        "= R²": result.r2,
    }
    _waterfall(canvas, steps, [BLUE, RED, RED, GREY], f"R² for {result.response}")
    canvas.title("R² is the association, less what spread and offset cost")


def plain(canvas: Canvas, values: Mapping[str, float], texts: Sequence[str], unit: str) -> Axes:
    names, sizes = list(values)[:MOST_ROWS], np.nan_to_num(list(values.values())[:MOST_ROWS])
    ax = labelled_rows(canvas, names, texts[:MOST_ROWS], unit)
    ax.barh(range(len(names)), sizes, 0.6, color=BLUE)
    return ax


def shares(result: Fit, canvas: Canvas) -> None:
    found = dict(sorted(result.shares().items(), key=lambda item: -item[1]))
    unit = f"share of {'R²' if result.has_constant else 'the uncentered R²'}"
    plain(canvas, found, [digits.share(value, 3) for value in found.values()], unit)
    canvas.title(f"What each term explains of {result.response}{first_of(len(found), 'largest')}")


def both_baselines(fits: Mapping[str, Fit], canvas: Canvas) -> None:
    values = {f"R², {name}": fit.r2 for name, fit in fits.items()}
    values["uncentered R², without"] = list(fits.values())[-1].r2_uncentered
    ax = plain(canvas, values, [digits.share(value) for value in values.values()], "R²")
    ax.patches[-1].set_color(GREY)
    canvas.title("With and without an intercept: only the first two compare")


def standing(result: Comparison, name: str) -> str:
    if name in result.reasons or result.best is None:
        return "not ranked"
    if result.criterion == "cv":
        return f"Δ {digits.number(result.deltas[name], 3)}"
    weight = result.weights[name]
    return f"weight {'< 0.01' if weight < 0.01 else '> 0.99' if weight > 0.99 else f'{weight:.2f}'}"


def weights(result: Comparison, canvas: Canvas) -> None:
    criterion = CRITERION_NAMES[result.criterion]
    if result.best is None:
        table = result.columns()
        errors = dict(zip(result.ranking, table.get("rmse_original", table["rmse"]), strict=True))
        plain(canvas, errors, [digits.number(error) for error in errors.values()], "rmse")
        canvas.title(f"{criterion} cannot rank these models. Their errors on the fitted rows:")
        return
    by_error = result.criterion == "cv"
    values = {n: (result.deltas if by_error else result.weights)[n] for n in result.ranking}
    unit = "cv_rmse above the best" if by_error else f"{criterion} weight"
    ax = plain(canvas, values, [standing(result, name) for name in values], unit)
    ax.set_xlim(0, None if by_error else 1)
    canvas.title(f"The models, ranked by {criterion}{first_of(len(values), 'best')}")


def wins(result: Any, canvas: Canvas) -> None:
    counts = dict(sorted(result.wins.items(), key=lambda item: -item[1]))
    if undecided := len(result) - sum(counts.values()):
        counts["(no winner)"] = undecided
    ax = plain(canvas, counts, [digits.count(count) for count in counts.values()], "groups won")
    ax.locator_params(axis="x", integer=True)
    canvas.title(f"The best model in each group of {', '.join(result.by)}")


def _intervals(canvas: Canvas, found: Mapping[str, Sequence[float]], unit: str) -> Axes:
    names = list(found)[:MOST_ROWS]
    middle, low, high = np.array([found[name][:3] for name in names]).T
    ax = labelled_rows(canvas, names, [digits.share(value) for value in middle], unit)
    ax.hlines(range(len(names)), low, high, BLUE)
    ax.plot(middle, range(len(names)), "o", color=BLUE)
    return ax


def scores(result: PredictionComparison, canvas: Canvas) -> None:
    table = result.columns(level=canvas.level)
    values = zip(table["r2"], table["r2_low"], table["r2_high"], strict=True)
    unit = f"R², with its {digits.level(canvas.level)} interval"
    _intervals(canvas, dict(zip(table["model"], values, strict=True)), unit)
    response = result.scores[result.ranking[0]].response
    canvas.title(f"Predictions of {response}{first_of(len(result.ranking), 'best')}")


def differences(result: PredictionComparison, canvas: Canvas) -> None:
    best, *others = result.ranking
    found = {best: (0.0, 0.0, 0.0)}
    found |= {name: result.difference(name, best, level=canvas.level)[:3] for name in others}
    unit = f"difference in R², with its paired {digits.level(canvas.level)} interval"
    ax = _intervals(canvas, found, unit)
    ax.axvline(0, color=GREY, linewidth=0.9, zorder=1)
    canvas.title(f"How far each is behind {best}{first_of(len(found), 'best')}")
