"""All the checks of one solution."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Floats
from goodfit.data import chunk as chunks
from goodfit.data.chunk import Chunk
from goodfit.data.ordering import order_name, with_order
from goodfit.data.rows import Rows
from goodfit.diagnostics import normality, shape, variance
from goodfit.diagnostics.autocorrelation import autocorrelation
from goodfit.diagnostics.other_family import with_family_advice
from goodfit.diagnostics.outcome import Outcome, not_run
from goodfit.diagnostics.outliers import Points
from goodfit.diagnostics.residuals import Residuals, error_df
from goodfit.families.normal import GAUSSIAN
from goodfit.findings import CATALOGUE, Finding, Kind, Severity
from goodfit.metrics import definitions as metrics
from goodfit.rules import Flags
from goodfit.solvers.groups import each_group
from goodfit.solvers.linear.generalised import GeneralisedSolution
from goodfit.solvers.solution import Solution

NAMES = (
    *("lack-of-fit", "curvature", "unequal-variance", "autocorrelation"),
    *("outlier", "influential-point", "non-normal"),
)
# Enough to find any pattern that is large enough to deserve a warning.
_MOST_ROWS = 50_000
_MOST_WIDE_ROWS, _WIDE = 20_000, 200
_FEW_OUTLIERS = 2
_OF_THE_FAMILY = "chi-square", "overdispersion", "separation"


class Checked(NamedTuple):
    outcomes: dict[str, Outcome]
    notes: tuple[Finding, ...] = ()  # on how the outcomes were reached

    @property
    def findings(self) -> tuple[Finding, ...]:
        return (*(one.finding for one in self.outcomes.values() if one.finding), *self.notes)


def none_run(reason: str) -> Checked:
    return Checked(dict.fromkeys(NAMES, not_run(reason)))


def _obstacle(solution: Solution) -> str | None:
    moments = solution.moments
    if not solution.converged[0]:
        return "There is no fit to check."
    if solution.is_arbitrary[0]:
        return "The curve shows no effect, and its shape is arbitrary."
    if isinstance(solution, GeneralisedSolution) and solution.diverging.any():
        return "Some estimates are infinite."
    if moments.deviances and moments.deviances.outside[0]:
        return "Some predictions are impossible in this family."
    if (
        moments.deviances
        and np.isnan(moments.deviances.loglik[0])
        and not metrics.is_exact(moments)[0]
    ):
        return "Quantile residuals need a likelihood: whole counts, or a known shape or scale."
    if not error_df(solution) > 0:
        return "There are no residual degrees of freedom."
    if metrics.is_exact(moments)[0]:
        return "The residuals are zero up to rounding."
    rounding = 1e-15 * (abs(moments.mean_y[0]) + abs(moments.mean_f[0]))
    rounding += 1e-14 * np.sqrt(moments.yy[0] / moments.weight[0])
    if not solution.is_fitted and np.sqrt(moments.ee[0] / moments.weight[0]) <= rounding:
        return "Every error is the same."
    return None


def _in_order(rows: Rows, times: Callable[[Chunk], Floats], most: int) -> Chunk:
    """A random sample would part the neighbours, so of many rows take the earliest stretch."""
    end = np.inf
    if rows.n[0] > most:
        end = np.quantile(times(rows.preview(most)), most / rows.n[0])

    def earliest(chunk: Chunk) -> tuple[Chunk, Floats]:
        own = times(chunk)
        kept = np.flatnonzero(own <= end)
        return chunk.take(kept), own[kept]

    parts, places = zip(*rows.collect(earliest), strict=True)
    return chunks.concatenate(parts).take(np.argsort(np.concatenate(places), kind="stable"))


def _after_outliers(outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
    """A stray row can fail the other checks too, and then their own advice would mislead."""
    strays = outcomes["outlier"].finding
    if strays is None or strays.evidence["count"] > _FEW_OUTLIERS:
        return outcomes
    for name in ("lack-of-fit", "curvature", "unequal-variance", "non-normal"):
        if finding := outcomes[name].finding:
            advice = f"{finding.advice} Check the outlier first, since it may be the cause."
            outcomes[name] = outcomes[name]._replace(finding=replace(finding, advice=advice))
    return outcomes


def run_checks(solution: Solution, order: Any) -> Checked:
    rows = solution.rows
    n = int(rows.n[0])
    ordered = None if order is None else with_order(rows, order)
    # The fit's own tests of its family's scatter belong with the checks.
    notes = (
        [f for f in solution.findings if f.code in _OF_THE_FAMILY]
        if solution.family != GAUSSIAN
        else []
    )
    if reason := _obstacle(solution):
        return none_run(reason)._replace(notes=tuple(notes))
    most = _MOST_ROWS if len(solution.names) < _WIDE else _MOST_WIDE_ROWS
    with np.errstate(all="ignore"):
        r = Residuals(solution, rows.sample(most))
        serial = not_run("It needs an order: name a column, such as the time, or 'row'.")
        if ordered is not None:
            in_order = Residuals(solution, _in_order(*ordered, most))
            serial = autocorrelation(in_order, order_name(order))
        points = Points(r)
        outcomes = [shape.lack_of_fit(r), shape.curvature(r), variance.unequal_variance(r), serial]
        outcomes += [points.outlier(), points.influence(), normality.non_normal(r)]
    if not r.whole:
        message = f"Patterns in the residuals were sought in {r.n:,} of the {n:,} rows."
        advice = "Outliers and influential points were sought in all of them."
        notes.append(kinds.SAMPLED.found(message, advice=advice, sampled=r.n, n=n))
    named = with_family_advice(r, _after_outliers(dict(zip(NAMES, outcomes, strict=True))))
    return Checked(named, tuple(notes))


def check_groups(solution: Solution, groups: Collection[int], order: Any) -> dict[int, Checked]:
    if order is not None:
        # The order's column is read once for all the groups.
        solution = replace(solution, rows=with_order(solution.rows, order)[0])
        order = order_name(order)
    return each_group(solution, partial(run_checks, order=order), groups)


def check_flags(checked: Sequence[Checked]) -> Flags:
    """Return, for each check, which groups it warns about."""
    codes = [{f.code for f in one.findings if f.severity is not Severity.NOTE} for one in checked]
    return [(_advised(name, checked), np.array([name in own for own in codes])) for name in NAMES]


def _advised(name: str, checked: Sequence[Checked]) -> Kind:
    """Return a check's kind, with the family to try if most of the groups that fail it agree."""
    kind = CATALOGUE[name]
    failed = [found for one in checked if (found := one.outcomes[name].finding)]
    for family, count in Counter(found.evidence.get("family") for found in failed).items():
        if family and 2 * count > len(failed):
            return replace(kind, advice=f"Try family={family!r}. Otherwise: {kind.advice}")
    return kind
