"""Which plots apply to one score or fit, and what the report says about each."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, cast

from goodfit.report import digits, scatter
from goodfit.report.plots import bars, curves, residuals
from goodfit.report.plots.abscissa import common_predictor
from goodfit.report.plots.canvas import COLOURS, Canvas
from goodfit.report.plots.lettering import name_axes
from goodfit.report.plots.marks import dots
from goodfit.report.plots.scene import Scene
from goodfit.report.plots.view import View, Views
from goodfit.report.summaries.families import is_share_of_deviance
from goodfit.results.fit import Fit
from goodfit.results.score import Score
from goodfit.solvers.linear.solution import LinearSolution

_MOST_LEVELS = 24
# Beyond these, solving for every subset of the terms is too slow to do unasked.
_MOST_REPORTED_TERMS, _MOST_REPORTED_COLUMNS = 12, 60


def views(scene: Scene) -> Views:
    result = scene.result
    if scene.why_no_rows:
        return _of_sums(result)
    if not scene.solved:
        alone = View(partial(_response_alone, scene), "The observed values; there is no fit.")
        return _of_model(scene) or {"observed": alone}
    found = _of_model(scene)
    name, r2 = scatter.headline(result)
    title = f"{result.model}: {name} = {digits.share(r2)}"
    caption = "Observed against predicted values. Perfect predictions would lie on the line."
    found["observed"] = View(partial(residuals.observed, scene, title), "" if found else caption)
    found |= residual_views(scene) | _of_sums(result)
    if (
        isinstance(result, Fit)
        and isinstance(scene.solution, LinearSolution)
        and scene.solution.is_linear
    ):
        found |= _of_linear(scene, result, scene.solution)
    return found


def residual_views(scene: Scene, drifts: bool = False) -> Views:
    found = {n: View(partial(residuals.single, scene, n)) for n in residuals.checks_for(scene)}
    what = "The residuals, observed minus predicted."
    if scene.has_quantiles:
        what = "Quantile residuals: each row's place in its fitted distribution, on a normal scale."
        what += " Ties are spread at random, with a fixed seed." * scene.solution.family.is_discrete
    elif not scene.should_be_normal:
        what = (
            "Pearson residuals: observed minus predicted, over the root of the variance function."
        )
    line = ", and its normal quantiles follow the line" * scene.should_be_normal
    caption = f"{what} A good model leaves no pattern and an even spread{line}."
    return found | {"residuals": View(partial(residuals.panel, scene, drifts=drifts), caption)}


def _of_model(scene: Scene) -> Views:
    solution = scene.solution
    title = scene.result.model + (
        " (no effect)" if scene.no_effect else " (no fit)" * (not scene.solved)
    )
    column = common_predictor([solution])
    if column and len(scene.cells) <= len(COLOURS):
        caption = "The data and the fit, with the residuals beneath. Bands cover {level}."
        caption = "The data; no curve fits better than a constant." if scene.no_effect else caption
        draw = partial(curves.fit, curves.series_of(scene), column, title)
        return {"fit": View(draw, caption if scene.solved else "The data; there is no fit.")}
    values, factors = solution.mean.predictors
    if factors and not values and len(scene.cells) <= _MOST_LEVELS:
        caption = "The data at each level, and the fitted value with its {level} interval."
        return {"fit": View(partial(curves.levels, scene, title), caption)}
    return {}


def _response_alone(scene: Scene, canvas: Canvas) -> None:
    ax = canvas.axes()
    dots(ax, scene.places, scene.observed)
    name_axes(ax, "rows, in the order given", scene.response)
    canvas.title(f"{scene.result.model} (no fit)")


def _of_sums(result: Fit | Score) -> Views:
    if scatter.goes_by_deviance(result) and math.isfinite(result.r2_deviance):
        parts = (
            "The explained and residual deviances make up the null one only with the cross term."
        )
        caption = "" if is_share_of_deviance(result) else parts
        return {"decomposition": View(partial(bars.deviances, result), caption)}
    if not (math.isfinite(result.r2) and scatter.family_of(result).is_least_squares):
        return {}
    # Where the sums add up, neither picture says more than R² does.
    telling = not result.decomposes
    costly = telling and (not isinstance(result, Fit) or result.pearson_r2 - result.r2 > 0.01)
    losses = (
        "The squared correlation is the R² that rescaling and shifting the predictions would "
        "reach. Their wrong spread and their offset each cost a part of it."
    )
    sums = (
        "The explained (ess) and residual (rss) sums of squares make up the total (tss) only "
        "together with the cross term."
    )
    return {
        "losses": View(partial(bars.losses, result), losses * costly),
        "decomposition": View(partial(bars.decomposition, result), sums * telling),
    }


def _of_linear(scene: Scene, result: Fit, solution: LinearSolution) -> Views:
    found, design = {}, solution.mean
    if design.terms and math.isfinite(result.r2):
        caption = "Each term's share of R², averaged over the orders in which terms could enter."
        reported = 1 < len(design.terms) <= _MOST_REPORTED_TERMS
        reported &= len(solution.names) <= _MOST_REPORTED_COLUMNS
        found["shares"] = View(partial(bars.shares, result), caption * reported)
    # With a factor or a constant column, the spelling of the intercept changes nothing.
    if (
        design.terms
        and not solution.mean.predictors.labels
        and result.has_constant == design.intercept
    ):
        caption = "The same terms with and without an intercept."
        draw = partial(_intercept, scene, result, solution)
        found["intercept"] = View(draw, caption * (not design.intercept))
    return found


def _intercept(scene: Scene, result: Fit, solution: LinearSolution, canvas: Canvas) -> None:
    wanted = not solution.mean.intercept
    design = replace(cast(Any, solution.mean), intercept=wanted)
    other = Fit(replace(solution, mean=design).refit(solution.rows), result.spec)
    having, lacking = (other, result) if wanted else (result, other)
    if not (column := common_predictor([solution])):
        bars.both_baselines({"with an intercept": having, "without": lacking}, canvas)
        return
    uncentered = f"uncentered {digits.share(lacking.r2_uncentered)}"
    solutions = {
        f"with an intercept: R² {digits.share(having.r2)}": having.solution(),
        f"without: R² {digits.share(lacking.r2)} ({uncentered})": lacking.solution(),
    }
    title = f"{result.model}, with and without an intercept"
    curves.overlaid(curves.Rivals(scene, solutions), column, title, canvas, through_origin=True)
