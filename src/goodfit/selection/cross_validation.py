"""Cross-validation. Held-out errors are always pooled: a mean of the folds' R² is no R²."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Floats
from goodfit.data import chunk as chunks
from goodfit.data.chunk import Chunk
from goodfit.data.numbers import as_floats
from goodfit.data.ordering import order_name, with_column, with_order
from goodfit.data.rows import Rows
from goodfit.errors import GoodfitError, counted
from goodfit.families.observations import TRIALS, trials_of
from goodfit.families.terms import prior_weights
from goodfit.findings import Finding
from goodfit.inference.bands import measured_column, original_scale
from goodfit.kernels.moments import Records
from goodfit.metrics import definitions as metrics
from goodfit.metrics import deviances, folding, likelihood
from goodfit.metrics.moments import Deviances, Moments
from goodfit.selection import folds as plans
from goodfit.selection.comparability import share_weights
from goodfit.selection.folds import Folds
from goodfit.selection.held_out import held_out_errors, is_refitted
from goodfit.solvers.resampling import check_count
from goodfit.solvers.solution import Solution

_FALLBACK_FOLDS, _FORWARD_FOLDS = 10, 5
# A curve is refitted for every fold: many at once for a single curve, one by one for groups.
_MOST_REFITS, _MOST_GROUPED_REFITS, _MOST_REFITTED_ROWS = 500, 100, 10_000_000
_LISTED_ROWS = 100


def cross_validate(
    solution: Solution, folds: int | None, by: Any, order: Any, seed: int
) -> tuple[Moments, list[Finding]]:
    """Return the pooled moments of the held-out predictions, and how to read them."""
    solution.rows.require_some()
    rows, plan = _plan(solution, folds, by, order, seed)
    errors = held_out_errors(solution, rows, plan)
    records, failed = rows.fold(partial(_score, solution, plan, errors), _merge)
    found = [kinds.CROSS_VALIDATED.found(f"{plan.description}.", folds=plan.count - plan.forward)]
    if records["missing"][0]:
        found.insert(0, _not_predictable(solution, plan, failed, int(records["missing"][0])))
    moments, family = _all_or_nothing(records), solution.family
    if family.has_deviance and not family.is_least_squares and moments.weight[0] > 0:
        sums = rows.fold(
            partial(_deviances, solution, plan, errors), partial(deviances.merged, family)
        )
        moments = replace(moments, family=family, deviances=sums)
    return moments, [*found, *solution.general_findings]


def _deviances(
    solution: Solution, plan: Folds, errors_of: Callable[[Chunk], Floats], chunk: Chunk
) -> Deviances:
    mu = solution.response(chunk) - errors_of(chunk)
    if plan.forward:
        later = np.flatnonzero(plan.of(chunk))
        chunk, mu = chunk.take(later), mu[later]
    further = likelihood.further(solution.moments)
    return deviances.fold_deviances(solution.family, solution.response(chunk), mu, further, chunk)


def _plan(
    solution: Solution, count: int | None, by: Any, order: Any, seed: int
) -> tuple[Rows, Folds]:
    check_count("seed", seed, 0)
    if count is not None:
        check_count("folds", count, 2 if order is None else 1)
    rows = solution.rows
    if order is not None:
        if by is not None:
            raise GoodfitError("by= and order= are different ways to make folds. Give one of them.")
        rows, times = with_order(rows, order)
        count = count or max(min(_FORWARD_FOLDS, int(rows.n[0]) - 1), 1)
        return rows, plans.forward(rows, times, order_name(order), count)
    if by is None:
        plan = plans.each_row(rows) if count is None else plans.at_random(rows, count, seed)
    else:
        rows, by = with_column(rows, by, True)
        plan = plans.by_label(rows, by, count, seed)
    if count is None and _too_slow(solution, plan):
        plan = (
            plans.at_random(rows, min(_FALLBACK_FOLDS, plan.count), seed)
            if by is None
            else plans.by_label(rows, by, _FALLBACK_FOLDS, seed)
        )
        reason = ", since leaving out each in turn would take too many fits; folds= sets the number"
        plan = replace(plan, description=plan.description + reason)
    return rows, plan


def _too_slow(solution: Solution, plan: Folds) -> bool:
    rows = solution.rows
    if not is_refitted(solution, plan):
        return False
    if not rows.quick:
        return plan.single_rows or plan.count > _FALLBACK_FOLDS
    most = _MOST_REFITS if len(solution) == 1 else _MOST_GROUPED_REFITS
    return plan.count > max(min(most, _MOST_REFITTED_ROWS // int(rows.n.sum())), _FALLBACK_FOLDS)


def _score(
    solution: Solution, plan: Folds, errors_of: Callable[[Chunk], Floats], chunk: Chunk
) -> tuple[Records, Chunk]:
    """Return the moments, and the first rows that have no prediction."""
    errors = errors_of(chunk)
    if plan.forward:
        later = np.flatnonzero(plan.of(chunk))
        chunk, errors = chunk.take(later), errors[later]
    records = folding.fold_errors(solution.response.from_origin(chunk), errors, chunk)
    failed = chunk.take(np.flatnonzero(np.isnan(errors))[:_LISTED_ROWS])
    return folding.moved(records, solution.response.origin), failed


def _merge(a: tuple[Records, Chunk], b: tuple[Records, Chunk]) -> tuple[Records, Chunk]:
    return folding.merged(a[0], b[0]), chunks.concatenate([a[1], b[1]]).take(slice(_LISTED_ROWS))


def _all_or_nothing(records: Records) -> Moments:
    """Scoring only the rows that could be predicted would flatter the model."""
    records["weight"][records["missing"] > 0] = np.nan
    records["n"] += records["missing"]
    records["missing"] = 0
    return Moments(records)


def _not_predictable(solution: Solution, plan: Folds, failed: Chunk, count: int) -> Finding:
    if not solution.converged[0]:
        cause = "the fit to all the rows failed already"
    elif solution.mean.kind == "curve":
        cause = "the other rows do not determine the curve there, or its fit to them failed"
    elif plan.single_rows:
        cause = (
            "a row of leverage 1 alone determines a coefficient, as the only row of a level does"
        )
    else:
        cause = "the training rows lack a level, or are too few to determine every coefficient"
    where = failed.rows.describe(range(min(len(failed), 5)))
    message = (
        f"There is no held-out prediction for {counted(count, 'row')}, first {where}: {cause}."
    )
    return kinds.NOT_PREDICTABLE.found(
        message, count=count, rows=failed.rows.to_array().tolist(), numbering=failed.rows.numbering
    )


def comparable_errors(solutions: Sequence[Solution], same_scale: bool, whole: bool) -> Floats:
    """Return the cross-validated RMSE as (group, model), or as (1, model) for `whole` models.

    The errors keep their weights only if all the models share them and the response's scale.
    """
    for solution in solutions:
        solution.rows.checked()
    weighted = same_scale and share_weights(solutions)
    chosen = [plans.each_row(s.rows, bool(s.shared)) for s in solutions]
    if any(map(_too_slow, solutions, chosen)):
        count = min(_FALLBACK_FOLDS, int(solutions[0].rows.n.sum()))
        chosen = [plans.at_random(s.rows, count, 0) for s in solutions]
    columns = []
    for solution, plan in zip(solutions, chosen, strict=True):
        rows = solution.rows
        if not solution.is_fitted:
            columns.append(np.full(1 if whole else len(solution), np.nan))
            continue
        errors = held_out_errors(solution, rows, plan)
        records = rows.fold(
            partial(_common, solution, errors, same_scale, weighted), folding.merged
        )
        columns.append(metrics.rmse(_all_or_nothing(folding.pooled(records) if whole else records)))
    return np.column_stack(columns)


def _common(
    solution: Solution,
    errors_of: Callable[[Chunk], Floats],
    same_scale: bool,
    weighted: bool,
    chunk: Chunk,
) -> Records:
    y, errors = solution.response(chunk), errors_of(chunk)
    if TRIALS in chunk.values:
        # In successes, which any other family predicts too.
        y, errors = y * trials_of(chunk), errors * trials_of(chunk)
        chunk = chunk.with_weights(prior_weights(chunk) / trials_of(chunk))
    if not (same_scale or solution.response.expression.bare_column):
        predicted = original_scale(solution, y - errors, chunk)
        y = as_floats(chunk.values[measured_column(solution)])
        errors = y - predicted
    return folding.fold_errors(y, errors, chunk if weighted else chunk.with_weights(None))
