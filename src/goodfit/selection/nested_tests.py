"""F tests, where one model is a special case of another. Fitting the one to the other shows it."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.families import distributions
from goodfit.inference.sandwich import wald_f
from goodfit.metrics import definitions as metrics
from goodfit.metrics.moments import Totals
from goodfit.models.quantity import column_quantity
from goodfit.solvers.linear.solve import LinearSolution
from goodfit.solvers.nonlinear.solve import CurveSolution
from goodfit.solvers.solution import Solution

_TARGET = "(target)"


class NestedTest(NamedTuple):
    smaller: str
    larger: str
    f: float
    df_effect: int
    df_error: int
    p_value: float
    approximate: bool  # a curve is involved
    cov: str  # the larger model's errors; with robust ones, this is a Wald test


class Rival(NamedTuple):
    name: str
    solution: Solution
    totals: Totals  # as one model of all its rows


def nested_test(small: Rival, large: Rival) -> NestedTest | None:
    a, b, errors = small.totals, large.totals, large.solution.errors
    df_effect, df_error = b.p[0] - a.p[0], b.n[0] - b.p[0]
    if not (df_effect > 0 and df_error > 0) or metrics.is_exact(a)[0]:
        return None
    if not _is_nested(small.solution, large.solution):
        return None
    left = metrics.fvu(b)[0]
    f = distributions.f_test(max(metrics.fvu(a)[0] - left, 0), df_effect, left, df_error)[0]
    if errors:
        f, df_error = _robust_f(small.solution, large.solution, int(df_effect)), errors.df[0]
    p_value = float(distributions.f_p_value(f, df_effect, df_error))
    approximate = "curve" in (small.solution.kind, large.solution.kind)
    test = float(f), int(df_effect), int(df_error), p_value
    return NestedTest(
        small.name, large.name, *test, approximate, errors.kind if errors else "classical"
    )


def _robust_f(small: Solution, large: Solution, df: int) -> float:
    own, rows = small.observations.held, large.observations.held
    if own is None or rows is None or large.errors is None or len(large) > 1:
        return np.nan
    directions, inner = large.weighted_directions(rows), small.weighted_directions(own)
    overlap = directions.T @ inner
    beyond = np.linalg.eigh(directions.T @ directions - overlap @ overlap.T)[1][:, -df:]
    residuals = small.residuals(own) * (1 if rows.weights is None else np.sqrt(rows.weights))
    return wald_f(large.errors, beyond, residuals @ directions)


def _is_nested(small: Solution, large: Solution) -> bool:
    """Return whether `large` reproduces a typical member of `small`, at finite parameters."""
    fitted_here = all(isinstance(s, LinearSolution | CurveSolution) for s in (small, large))
    if not (fitted_here and small.converged.all() and large.converged.all()):
        return False
    if len(small) > 1 or len(large) > 1:
        return _shares_more(small, large)
    member, rows = _typical_member(small), large.observations
    if small.observations is rows:
        with_target = partial(_with_predictions, member)
    elif (own := small.observations.held) and rows.held and _aligned(small, own, large, rows.held):
        with_target = partial(_with_values, member.predict(own))
    else:
        return False
    copy = large.refit(rows.mapped(with_target), column_quantity(_TARGET))
    totals = copy.totals
    exact = metrics.is_exact(totals)[0] or metrics.fvu(totals)[0] < 1e-20
    # A curve that only approaches the other, as a parameter runs off, does not contain it.
    ran_off = (
        isinstance(copy, CurveSolution) and (np.abs(copy.params) > 1e6 * np.abs(large.params)).any()
    )
    return bool(exact and not ran_off)


def _shares_more(small: Solution, large: Solution) -> bool:
    if not (isinstance(small, CurveSolution) and isinstance(large, CurveSolution)):
        return False
    a, b = small.curve, large.curve
    limits = [np.stack([c.lower[c.places], c.upper[c.places]]) for c in (a, b)]
    same = a.form == b.form and np.array_equal(limits[0], limits[1])
    same = same and small.observations.request.by == large.observations.request.by
    return same and set(b.names[len(b.names) - b.shared :]) < set(
        a.names[len(a.names) - a.shared :]
    )


def _typical_member(solution: Solution) -> Solution:
    """Return the solution moved off its estimates, which could be a special case themselves."""
    chance = np.random.default_rng(0)
    if isinstance(solution, LinearSolution):
        size = solution.totals.in_units(np.sqrt(solution.totals.yy), 1, 0.5)[0] or 1.0
        residual = solution.residual.copy()
        residual[0, :-1] += (
            size * chance.uniform(0.2, 0.5, solution.basis.shape[1]) @ solution.basis[0]
        )
        return replace(solution, residual=residual)
    errors = np.minimum(np.nan_to_num(solution.std_errors), 0.02 * np.abs(solution.params))
    return replace(solution, params=solution.params + errors * chance.uniform(0.5, 1, errors.shape))


def _aligned(small: Solution, own: Chunk, large: Solution, other: Chunk) -> bool:
    return np.array_equal(small.response(own), large.response(other))


def _with_predictions(solution: Solution, chunk: Chunk) -> Chunk:
    return _with_values(solution.predict(chunk), chunk)


def _with_values(values: np.ndarray, chunk: Chunk) -> Chunk:
    return replace(chunk, values={**chunk.values, _TARGET: values})
