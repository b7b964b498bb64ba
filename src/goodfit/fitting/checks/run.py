"""All the checks of one solution."""

import numpy as np

from goodfit import findings as kinds
from goodfit.data import chunk as chunks
from goodfit.findings import Finding
from goodfit.fitting.checks import scatter, shape
from goodfit.fitting.checks.outcome import Outcome, not_run
from goodfit.fitting.checks.points import Points
from goodfit.fitting.checks.residuals import Residuals, error_df
from goodfit.fitting.folds import with_order
from goodfit.fitting.solution import Solution
from goodfit.stats import metrics

NAMES = (
    *("lack-of-fit", "curvature", "unequal-variance", "autocorrelation"),
    *("outlier", "influential-point", "non-normal"),
)
# Enough to find any pattern that is large enough to deserve a warning.
_MOST_ROWS = 50_000


def none_run(reason: str) -> dict[str, Outcome]:
    return dict.fromkeys(NAMES, not_run(reason))


def _obstacle(solution: Solution) -> str | None:
    totals = solution.totals
    if not solution.converged[0]:
        return "There is no fit to check."
    if not error_df(solution) > 0:
        return "There are no residual degrees of freedom."
    if metrics.is_exact(totals)[0]:
        return "The residuals are zero up to rounding."
    rounding = 1e-15 * (abs(totals.mean_y[0]) + abs(totals.mean_f[0]))
    rounding += 1e-14 * np.sqrt(totals.yy[0] / totals.weight[0])
    if solution.kind == "predictions" and np.sqrt(totals.ee[0] / totals.weight[0]) <= rounding:
        return "Every error is the same."
    return None


def run_checks(solution: Solution, order: str | None) -> tuple[dict[str, Outcome], list[Finding]]:
    """Return each check's outcome, and notes on how they were reached."""
    rows = solution.observations
    n = int(rows.n[0])
    ordered = None if order is None else with_order(rows, order)
    if reason := _obstacle(solution):
        return none_run(reason), []
    most = _MOST_ROWS if len(solution.names) < 200 else 20_000
    with np.errstate(all="ignore"):
        r = Residuals(solution, rows.sample(most))
        serial = not_run("It needs an order: name a column, such as the time, or 'row'.")
        if order is not None and ordered is not None:
            carried, times = ordered
            # A random sample would part the neighbours, so take the earliest stretch.
            end = (
                np.inf
                if r.whole
                else np.quantile(times(carried.held or carried.sample(most)), most / n)
            )
            parts = carried.collect(
                lambda c: (c.take(k := np.flatnonzero((t := times(c)) <= end)), t[k])
            )
            places = np.argsort(np.concatenate([part[1] for part in parts]), kind="stable")
            stretch = chunks.concatenate([part[0] for part in parts]).take(places)
            serial = scatter.autocorrelation(Residuals(solution, stretch), order)
        points = Points(r)
        outcomes = [shape.lack_of_fit(r), shape.curvature(r), scatter.unequal_variance(r), serial]
        outcomes += [points.outlier(), points.influence(), scatter.non_normal(r)]
    notes = []
    if not r.whole:
        message = f"Patterns in the residuals were sought in {r.n:,} of the {n:,} rows."
        advice = "Outliers and influential points were sought in all of them."
        notes.append(kinds.SAMPLED.found(message, advice=advice, sampled=r.n, n=n))
    return dict(zip(NAMES, outcomes, strict=True)), notes
