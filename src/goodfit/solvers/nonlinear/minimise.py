"""From whatever is known about the start to each group's minimum."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from goodfit.arrays import Bools, Floats, Ints, anywhere, everywhere
from goodfit.data.chunk import Chunk
from goodfit.data.rows import sampled
from goodfit.kernels.descent import Jobs
from goodfit.kernels.marquardt import Status
from goodfit.models.curve import Curve
from goodfit.models.quantity import Quantity
from goodfit.solvers.nonlinear.canonical import preferred_form
from goodfit.solvers.nonlinear.domains import check_domains
from goodfit.solvers.nonlinear.equivalents import may_have_twins, preferred_twins
from goodfit.solvers.nonlinear.identifiability import Minima, generic_rank, identify
from goodfit.solvers.nonlinear.precedence import is_behind_a_ridge, is_significant, upright_starts
from goodfit.solvers.nonlinear.problems import (
    FINISH,
    MEASURE,
    ONLY,
    SCREEN,
    Effort,
    InMemory,
    Problem,
    Streamed,
    load,
)
from goodfit.solvers.nonlinear.starts import acceptance
from goodfit.solvers.nonlinear.starts.best import Best, narrow, same_minimum
from goodfit.solvers.nonlinear.starts.guesses import guesses
from goodfit.solvers.nonlinear.starts.search import FEW_GROUPS, SURE, from_partial_start, search

# The search sees this many rows of a larger group, or the second number if that was not enough.
SEARCHED_ROWS = 1_500, 30_000
_MOST_ROWS_SEARCHED_WHOLE, MOST_ROWS_IN_A_KERNEL = 5_000, 50_000
_FIRST_TRY, _FROM_A_START = Effort(100, 0, 1e-11), Effort(300, 1, 1e-11)
_PROJECTED, _LAST_TRY = Effort(400, 400, 1e-7), Effort(1500, 1500, 1e-11)


class Resume(NamedTuple):
    """Each group's minimum under other weights, from which to go on."""

    params: Floats
    search: bool = False  # for a better minimum, if this one is doubtful
    effort: Effort = FINISH

    def of(self, groups: Any) -> "Resume":
        return self._replace(params=self.params[groups])


def _finish(problem: Problem, groups: Ints, starts: Floats, effort: Effort = FINISH) -> Jobs:
    """Descend to the end, and leave each group in its canonical form."""
    jobs = problem.descend(groups, starts, effort, factors=True)
    preferred = preferred_form(problem.curve, jobs.params)
    if preferred is not jobs.params:
        moved = np.flatnonzero((preferred != jobs.params).any(axis=1))
        again = problem.descend(groups[moved], preferred[moved], FINISH, factors=True)
        # Far out on a plateau, the other form can lose everything to cancellation.
        kept = (again.rss < jobs.rss[moved]) | same_minimum(again.rss, jobs.rss[moved])
        _put(jobs, moved[kept], again.at(kept))
    if problem.curve.has_corners:
        for job in np.flatnonzero(jobs.status == Status.STALLED)[:, None]:
            # A minimum with a corner on a data point has no zero slope, but the rest of it does.
            curve, at = problem.curve, jobs.params[job]
            lower, upper = (
                np.where(curve.kinked, at[0], end) for end in (curve.lower, curve.upper)
            )
            _put(jobs, job, problem.descend(groups[job], at, FINISH, (lower, upper), factors=True))
    return jobs


def _put(jobs: Jobs, places: Ints, others: Jobs) -> None:
    for target, values in zip(jobs[1:], others[1:], strict=True):
        target[places] = values


def minimise(problem: InMemory, resume: Resume | None = None) -> Minima:
    groups = np.arange(len(problem.sizes))
    if resume and not resume.search:
        return identify(problem, _finish(problem, groups, resume.params, resume.effort))
    minima, rss = _least(problem, groups, resume)
    if problem.curve.needs_search:
        _settle(problem, minima, rss)
    return minima


def _least(problem: InMemory, groups: Ints, resume: Resume | None) -> tuple[Minima, Floats]:
    curve, seeds = problem.curve, guesses(problem)
    if not seeds.shape[1] and _is_guided(curve):
        seeds = from_partial_start(problem, groups)[:, None]
    if resume:
        seeds = np.concatenate([np.nan_to_num(resume.params[:, None], nan=1.0), seeds], axis=1)
    if not seeds.shape[1]:
        return _searched(problem, groups, Best(problem), seeds)
    starts = seeds[:, 0]
    if not (curve.is_started or resume):
        starts = preferred_form(curve, narrow(problem, groups, seeds, SCREEN, 1)[0][:, 0])
    first = _finish(problem, groups, starts, _FIRST_TRY)
    minima = identify(problem, first)
    accepted = minima.sound & acceptance.fits_well(problem, first.params, first.rss)
    if (guided := _is_guided(curve)) and anywhere(crossed := _crossed(curve, first.params)):
        accepted &= ~crossed
    if everywhere(accepted):
        return minima, first.rss
    doubtful, best = np.flatnonzero(~accepted), Best(problem)
    best.params[:], best.rss[:], best.converged[:] = first.params, first.rss, minima.sound
    if len(stuck := np.flatnonzero(~minima.sound)):
        best.offer(stuck, *narrow(problem, stuck, starts[stuck, None], _PROJECTED, 1))
    found, rss = _searched(problem, doubtful, best, seeds[doubtful][:, :4])
    if guided:
        _respect(problem, doubtful, starts[doubtful], first.at(doubtful), found, rss)
    minima.put(doubtful, found)
    first.rss[doubtful] = rss
    return minima, first.rss


def _is_guided(curve: Curve) -> bool:
    """Return whether the user gave a start for a parameter that needs one."""
    if curve.is_started:
        return curve.needs_search
    return not np.isnan(curve.start[curve.searched]).all()


def _crossed(curve: Curve, params: Floats) -> Bools:
    """Return where a parameter has left its start's side of zero, perhaps by leaping a pole."""
    flipped = (params * curve.start)[:, curve.linear :] < 0
    return np.asarray(flipped.any(axis=1)) if anywhere(flipped) else flipped[:, 0]


def _respect(
    problem: InMemory, groups: Ints, starts: Floats, own: Jobs, found: Minima, rss: Floats
) -> None:
    """Go back to where the start leads, unless what the search found is significantly better."""
    curve = problem.curve
    if len(at := np.flatnonzero(own.status == Status.RUNNING)):
        _put(own, at, _finish(problem, groups[at], own.params[at], _PROJECTED))
    at = np.flatnonzero(_crossed(curve, own.params))
    if len(at) and len(
        at := at[is_behind_a_ridge(problem, groups[at], starts[at], own.params[at])]
    ):
        # A long step has leapt the ridge. The start's own side is as far as its signs go.
        sided = curve.searched & ~curve.in_angles
        lower = np.where(sided & (curve.start > 0), np.maximum(curve.lower, 0), curve.lower)
        upper = np.where(sided & (curve.start < 0), np.minimum(curve.upper, 0), curve.upper)
        side = problem.descend(groups[at], starts[at], _PROJECTED, (lower, upper))
        inside = ~((side.params == 0) & sided).any(axis=1)
        inside &= ~is_significant(problem, groups[at], side.rss, rss[at])
        kept = problem.descend(groups[at], side.params, MEASURE, factors=True)
        kept.status[:] = side.status
        _put(own, at[inside], kept.at(inside))
    found.replaced[:] = is_significant(problem, groups, own.rss, rss)
    at = np.flatnonzero(~found.replaced & ~same_minimum(own.rss, rss) & (rss < own.rss))
    if not len(at):
        return
    minima = identify(problem, own.at(at))
    # A start that merely stalled on a plateau of the same valley has chosen nothing.
    apart = minima.sound | is_behind_a_ridge(problem, groups[at], starts[at], found.params[at])
    apart &= minima.converged
    if len(flat := np.flatnonzero(apart & ~minima.sound)):
        minima.rank[flat] = generic_rank(problem, groups[at[flat]], minima.params[flat])
    found.put(at[apart], minima.at(apart))
    rss[at[apart]] = own.rss[at[apart]]


def _settle(problem: InMemory, minima: Minima, rss: Floats) -> None:
    """Among solutions that the data cannot tell apart, take the nearest or the natural one."""
    curve = problem.curve

    def adopt(groups: Ints, jobs: Jobs, allowed: Bools) -> None:
        found = identify(problem, jobs)._replace(
            rank=minima.rank[groups],
            replaced=minima.replaced[groups],
            gave_up=minima.gave_up[groups],
        )
        taken = allowed & found.converged
        minima.put(groups[taken], found.at(taken))

    if curve.form.components:
        flipped, mirrored = upright_starts(curve, minima.params)
        if anywhere(flipped) and len(groups := np.flatnonzero(flipped & minima.converged)):
            rough = problem.descend(groups, mirrored[groups], _PROJECTED)
            jobs = _finish(problem, groups, rough.params)
            worse = is_significant(problem, groups, jobs.rss, rss[groups])
            adopt(groups, jobs, ~worse & ~upright_starts(curve, jobs.params)[0])
    if may_have_twins(curve) and len(groups := np.flatnonzero(minima.sound)):
        preferred = preferred_twins(problem, groups, minima.params[groups])
        moved = (preferred != minima.params[groups]).any(axis=1)
        if len(groups := groups[moved]):
            jobs = _finish(problem, groups, preferred[moved])
            adopt(groups, jobs, ~is_significant(problem, groups, jobs.rss, rss[groups]))


def _searched(problem: InMemory, groups: Ints, best: Best, seeds: Floats) -> tuple[Minima, Floats]:
    curve, alone = problem.curve, len(problem.sizes) <= FEW_GROUPS
    minima, rss = _search_and_finish(problem, groups, best, seeds, alone)
    if not alone:
        # A short search has probably missed if it leaves a clear effect on a plateau or much
        # unfitted, or if it came upon its best point only by luck.
        doubtful = ~minima.sound | (best.fresh_hits[groups] < (1 if curve.simple else SURE))
        doubtful &= rss < 0.5 * problem.tss[groups]
        doubtful |= acceptance.leaves_a_pattern(problem, groups, minima.params)
        doubtful |= acceptance.stands_out(problem, groups, rss)
        again = np.flatnonzero(doubtful & (minima.rank == curve.free_count))
        if len(again):
            found, rss[again] = _search_and_finish(problem, groups[again], best, seeds[again], True)
            minima.put(again, found)
    unsure = (best.fresh_hits[groups] < SURE) | (~minima.sound & (minima.rank == curve.free_count))
    # Residuals that are only rounding have patterns too.
    if curve.needs_search and len(at := np.flatnonzero(unsure & (rss > 1e-20))):
        minima.gave_up[at] = acceptance.leaves_a_pattern(
            problem, groups[at], minima.params[at], 3.5
        )
    return minima, rss


def _search_and_finish(
    problem: InMemory, groups: Ints, best: Best, seeds: Floats, alone: bool
) -> tuple[Minima, Floats]:
    if problem.curve.needs_search:
        search(problem, groups, best, seeds, alone)
    jobs = _finish(problem, groups, best.params[groups])
    minima = identify(problem, jobs)
    if len(slow := np.flatnonzero(~minima.converged)):
        effort = _LAST_TRY if alone else _PROJECTED
        again = _finish(problem, groups[slow], jobs.params[slow], effort)
        minima.put(slow, identify(problem, again))
        jobs.rss[slow] = again.rss
    if len(flat := np.flatnonzero(minima.unidentified.any(axis=1))):
        minima.rank[flat] = generic_rank(problem, groups[flat], minima.params[flat])
    return minima, jobs.rss


def minimise_chunk(
    curve: Curve, response: Quantity, chunk: Chunk, resume: Resume | None = None
) -> tuple[Ints, Minima]:
    """Return the groups that have rows in a chunk that holds them whole, and their minima."""
    starts = chunk.starts
    sizes = starts[1:] - starts[:-1]
    groups = sizes.nonzero()[0]
    if not len(groups):
        return groups, Minima.empty(0, len(curve.names))
    check_domains(curve, chunk)
    if len(chunk.rows.ids) <= _MOST_ROWS_SEARCHED_WHOLE or sizes.max() <= _MOST_ROWS_SEARCHED_WHOLE:
        return groups, minimise(load(curve, response, chunk), resume and resume.of(groups))
    minima = Minima.empty(len(groups), len(curve.names))
    large = sizes > _MOST_ROWS_SEARCHED_WHOLE
    if not large[groups].all():
        small = load(curve, response, sampled(~large * 1.0, chunk))
        minima.put(~large[groups], minimise(small, resume and resume.of(groups[~large[groups]])))
    for place in np.flatnonzero(large[groups]):
        rows = chunk.take(slice(*starts[groups[place] : groups[place] + 2]))

        def whole(sample: InMemory, rows: Chunk = rows) -> Problem:
            fits = len(rows) <= MOST_ROWS_IN_A_KERNEL
            return load(curve, response, rows) if fits else Streamed(sample, response, rows)

        def sample(most: int, rows: Chunk = rows) -> Chunk:
            return sampled(np.array([most / len(rows)]), rows)

        one = slice(place, place + 1)
        minima.put(
            one, minimise_large(curve, response, sample, whole, resume and resume.of(groups[one]))
        )
    return groups, minima


def minimise_large(
    curve: Curve,
    response: Quantity,
    sample: Callable[[int], Chunk],
    whole: Callable[[InMemory], Problem],
    resume: Resume | None = None,
) -> Minima:
    """Search a sample of one group's rows, and finish on all of them."""
    attempts: list[tuple[float, Minima]] = []
    guided = _is_guided(curve)
    for most in SEARCHED_ROWS:
        part = load(curve, response, sample(most))
        problem = whole(part)
        if resume and not resume.search:
            return identify(problem, _finish(problem, ONLY, resume.params, resume.effort))
        rough = minimise(part, resume)
        jobs, replaced = _finish(problem, ONLY, rough.params), rough.replaced
        if guided and not replaced[0] and not _stands_alone(part, rough):
            # What the sample could not tell from the start's solution, all the rows may.
            unstarted = replace(curve, start=np.where(curve.free, np.nan, curve.start))
            free = minimise(load(unstarted, response, sample(most)))
            other = problem.descend(ONLY, free.params, MEASURE)
            if is_significant(problem, ONLY, jobs.rss, other.rss)[0]:
                jobs, replaced = _finish(problem, ONLY, free.params), np.ones(1, bool)
        if replaced[0] or resume:
            # The sample may lack the very feature that the start is aimed at.
            seeds = resume.params[:, None] if resume else guesses(part)
            start = seeds[:, 0] if seeds.shape[1] else from_partial_start(part, ONLY)
            own = _finish(problem, ONLY, start, _FROM_A_START)
            stands = own.rss[0] < jobs.rss[0] or same_minimum(own.rss, jobs.rss)[0]
            if not is_significant(problem, ONLY, own.rss, jobs.rss)[0]:
                stands = stands or (guided and own.status[0] == Status.CONVERGED)
                replaced = np.zeros(1, bool)
            if stands:
                jobs, replaced = own, np.zeros(1, bool)
        minima = identify(problem, jobs)._replace(replaced=replaced, gave_up=rough.gave_up)
        if minima.unidentified.any():
            minima.rank[:] = rough.rank
        attempts.append((np.nan_to_num(np.sqrt(jobs.rss) * problem.units, nan=np.inf)[0], minima))
        sound = (minima.sound & rough.sound)[0]
        if rough.rank[0] < curve.free_count or (sound and _saw_enough(part, problem, jobs)):
            break
    return min(reversed(attempts), key=lambda attempt: attempt[0])[1]


def _stands_alone(part: InMemory, rough: Minima) -> bool:
    rss = part.descend(ONLY, rough.params, MEASURE).rss
    return bool(acceptance.fits_well(part, rough.params, rss)[0])


def _saw_enough(part: InMemory, whole: Problem, jobs: Jobs) -> bool:
    """A narrow or weak feature can hide between the rows of a small sample."""
    rss, tss = part.descend(ONLY, jobs.params, MEASURE).rss[0], part.tss[0]
    if not (tss - rss) * part.sizes[0] > 15 * len(part.curve.names) * rss:
        return False
    if part.curve.simple or jobs.rss[0] < 1e-24:
        return True
    if isinstance(whole, InMemory):
        return not acceptance.leaves_a_pattern(whole, ONLY, jobs.params)[0]
    # The units of a sample and of all its rows make their sums of squares alike.
    return bool(0.85 < rss / jobs.rss[0] < 1.15)
