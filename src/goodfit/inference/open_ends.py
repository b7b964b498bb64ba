"""Which intervals have an open end, for one fit or for many groups.

Profiles are too slow for thousands of groups, so two screens come first: the standard errors, and
then a few held fits on each side of a parameter that they leave in doubt.
"""

import copy
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Bools, Floats, Ints
from goodfit.data.chunk import Chunk
from goodfit.data.matching import DataChanged
from goodfit.errors import listed
from goodfit.families import distributions
from goodfit.findings import Finding
from goodfit.inference import parameters
from goodfit.inference.landscape import holding, with_loss
from goodfit.inference.region import redundant, walked_limits
from goodfit.kernels.marquardt import Status
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.solvers.groups import each_group
from goodfit.solvers.nonlinear.identifiability import stepwise
from goodfit.solvers.nonlinear.problems import MEASURE, Effort, Problem, load
from goodfit.solvers.nonlinear.solution import CurveSolution
from goodfit.solvers.solution import Solution

LEVEL = 0.95
OpenEnds = dict[str, tuple[float, float]]

# A half-width above this share of its estimate, or none at all, leaves a parameter in doubt.
_WIDE = 0.5
# With fewer degrees of freedom, the errors say too little about what passes far away.
_FEW_DF = 8
# How many half-widths away a parameter is held, and what share of the allowed rise clears it.
# At the first, a parabola has risen 9 times as far as the test allows.
_PROBES = (3, 2.5), (10, 1.7), (40, 1.3), (200, 1.1)
# A positive parameter acts on a log scale, so its limit can lie much further out.
_FURTHER_PROBES = (4e3, 1.05), (1e5, 1.02)
_PROBE = Effort(20, 20, 3e-2)
_MOST_ROWS_UNSCREENED = 1_000
# Among more groups than this, the flagged ones are followed along their own valley only.
_MOST_GROUPS_SEARCHED = 400


def open_ends(solution: Solution, level: float = LEVEL) -> dict[int, OpenEnds]:
    """Return the open intervals by name, for each group that has any."""
    if not (isinstance(solution, CurveSolution) and solution.mean.needs_search):
        return {}
    if solution.sandwich or not solution.rows.quick:
        return {}
    # Findings must stay readable after the caller has reused their arrays.
    with suppress(DataChanged), np.errstate(all="ignore"):
        solution = _with_shared_held(solution)
        if solution.mean.needs_search and len(groups := _screened(solution, level)):
            if len(solution) == 1:
                found = {0: _of_one(level, False, solution)}
            else:
                found = each_group(
                    solution.checked(),
                    partial(_of_one, level, len(solution) > _MOST_GROUPS_SEARCHED),
                    groups.tolist(),
                )
            return {group: ends for group, ends in found.items() if ends}
    return {}


def _with_shared_held(solution: CurveSolution) -> CurveSolution:
    """What passes with the shared parameters held at their estimates passes with them free too."""
    curve = solution.mean
    if not (curve.shared and solution.converged.any()):
        return solution
    values = solution.params[solution.converged.argmax(), np.argsort(curve.places)]
    is_own = np.arange(len(values)) < len(values) - curve.shared
    arrays = {n: np.where(is_own, getattr(curve, n), values) for n in ("start", "lower", "upper")}
    held = copy.copy(solution)
    held.mean = replace(curve, shared=0, **arrays)
    return held


def unbounded(ends: OpenEnds) -> Finding:
    message = f"The data leave the 95% interval open for {listed(described(ends))}."
    return kinds.UNBOUNDED.found(message, intervals=ends)


def described(ends: Mapping[str, tuple[float, float]]) -> list[str]:
    return [f"{name} ({' to '.join(map(_written, pair))})" for name, pair in ends.items()]


def _written(limit: float) -> str:
    """Years and dates keep their units digit."""
    return f"{limit:.0f}" if 1e4 <= abs(limit) < 1e10 else f"{limit:.4g}"


def _of_one(level: float, own_valley: bool, solution: Solution) -> OpenEnds:
    assert isinstance(solution, CurveSolution)
    method = parameters.default_method(solution)
    if own_valley and method == "profile":
        critical = float(distributions.t_critical(solution.profile_df[0], level))
        limits = walked_limits(solution, critical)[solution.mean.places]
    else:
        limits = parameters.intervals(solution, level, method)
    is_open = np.isinf(limits).any(axis=1) | parameters.positive(solution.mean) & (
        limits[:, 0] == 0
    )
    # `not-identifiable` names those that no data could determine.
    idle = redundant(solution)[0]
    by_name = {
        n: (low, high) for n, (low, high) in zip(solution.names, limits.tolist(), strict=True)
    }
    found = {name: by_name[name] for name in solution.named((is_open & ~idle)[None])}
    if not found and not idle.any():
        # A half-life is open where its rate can be zero.
        derived = parameters.derived(solution, by_name, level)
        found = {name: ends[2:] for name, ends in derived.items() if np.isinf(ends[2:]).any()}
    return found


def _screened(solution: CurveSolution, level: float) -> Ints:
    """Return the groups that could have an open end."""
    curve, df = solution.mean, solution.df
    # Without an effect no limit means anything, as that finding says already.
    wanted = solution.converged & ~solution.no_effect & (df > 0)
    if not solution.family.known_dispersion:
        wanted &= ~metrics.is_exact(solution.moments)
    is_small = solution.rows.n[0] <= _MOST_ROWS_UNSCREENED and not curve.form.is_opaque
    if len(solution) == 1 and is_small:
        return np.flatnonzero(wanted)
    distinct, places = np.unique(df, return_inverse=True)
    critical = distributions.t_critical(distinct, level)[places]
    order = np.argsort(curve.places)
    best, halves = solution.params[:, order], critical[:, None] * solution.std_errors[:, order]
    wide = ~(halves < _WIDE * np.abs(best)) | (df < _FEW_DF)[:, None] | curve.kinked
    wide &= curve.searched & wanted[:, None]
    # A step has no error, and is open only if it can leave the data, which is no effect.
    wide &= ~stepwise(curve)[order]
    flagged = (wide & ~(halves > 0)).any(axis=1)
    if curve.form.components:
        flagged |= solution.outside_range & (wide & (halves > 2 * np.abs(best))).any(axis=1)
    doubtful = wide.any(axis=1) & ~flagged
    if doubtful.any():
        wide &= doubtful[:, None]
        flagged |= _stays_low(solution, wide, best, halves, critical)
    return np.flatnonzero(flagged)


def _stays_low(
    solution: CurveSolution, wide: Bools, best: Floats, halves: Floats, critical: Floats
) -> Bools:
    """Return the groups whose loss rises slowly on some side of a `wide` parameter."""
    curve, rows = with_loss(solution)
    doubtful, found = wide.any(axis=1), np.zeros(len(wide), bool)
    groups = np.flatnonzero(doubtful)
    problem = load(curve, solution.response, _of_groups(rows.gather(), np.asarray(doubtful)))
    wide, best, halves = wide[groups], best[groups], halves[groups]
    rise = ((critical * likelihood.scale(solution.moments))[groups] / problem.units) ** 2
    least = problem.descend(np.arange(len(groups)), best, MEASURE).rss
    for j in np.flatnonzero(wide.any(axis=0)).tolist():
        is_positive = curve.lower[j] >= 0
        # Zero is approached by factors as well, since many curves change their nature there.
        for way in (1, 0) if is_positive else (1, 0, -1):
            own = np.flatnonzero(wide[:, j] & ~found[groups])
            points = best[own]
            for distance, most in _PROBES + (_FURTHER_PROBES if is_positive else ()):
                at, move = best[own, j], distance * halves[own, j]
                values = at + way * np.copysign(move, at) if way else at / (1 + move / np.abs(at))
                rss, points = _held_near(problem, own, points, j, values, way < 0)
                low = ~(rss - least[own] > most * rise[own])
                own, points = own[low], points[low]
            if not way and len(own) and not _ends_at_zero(solution, j):
                # Zero is a value like any other, unless the rest run off as it comes near.
                own = own[(np.abs(points - best[own]) > 5 * halves[own]).any(axis=1)]
            found[groups[own]] = True
    return found


def _ends_at_zero(solution: CurveSolution, j: int) -> bool:
    """Return whether zero is a bound of this parameter, or a pole of a derived quantity."""
    curve = solution.mean
    point = np.where(curve.places == j, 0.0, 0.7)[None]
    derived = [curve.derive(name, point)[0, 0] for name in curve.form.derived]
    return bool(curve.lower[j] == 0 or np.isinf(derived).any())


def _held_near(
    problem: Problem, groups: Ints, points: Floats, j: int, values: Floats, past_zero: bool
) -> tuple[Floats, Floats]:
    """Return each group's least loss, and its point, with parameter j held at about its value."""
    curve, rss, points = problem.curve, np.empty(len(groups)), points.copy()
    # A descent holds one value for all its groups, so nearby values are rounded to one.
    grain = 2 ** np.floor(np.log2(np.fmin(np.abs(values - points[:, j]), np.abs(values)) / 2))
    values = np.nan_to_num(np.round(values / grain) * grain)
    values = np.clip(values, curve.lower[j], curve.upper[j])
    for value in np.unique(values):
        these = values == value
        jobs = problem.descend(groups[these], points[these], _PROBE, holding(curve, j, value))
        # A descent that overflows or is cut short has not failed the test.
        is_known = (jobs.rss < np.inf) & (jobs.status != Status.RUNNING.value)
        # But past zero, a curve that has no value is outside its domain.
        is_known |= past_zero & (jobs.status == Status.UNDEFINED.value)
        rss[these], points[these] = np.where(is_known, jobs.rss, np.nan), jobs.params
    return rss, points


def _of_groups(chunk: Chunk, wanted: Bools) -> Chunk:
    sizes = np.diff(chunk.starts)
    bounds = np.concatenate([[0], np.cumsum(sizes[wanted])])
    return chunk.take(np.flatnonzero(wanted.repeat(sizes)), bounds)
