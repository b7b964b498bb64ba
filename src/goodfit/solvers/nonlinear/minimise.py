"""From whatever is known about the start to each group's minimum."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from goodfit.arrays import Bools, Floats, Ints, anywhere, everywhere, lengths
from goodfit.data.chunk import Chunk
from goodfit.data.rows import sampled
from goodfit.kernels.descent import Jobs
from goodfit.kernels.marquardt import Status
from goodfit.models.curve import Curve
from goodfit.models.quantity import Quantity
from goodfit.solvers.nonlinear.canonical import preferred_form
from goodfit.solvers.nonlinear.domains import check_domains
from goodfit.solvers.nonlinear.finishing import PROJECTED, finish
from goodfit.solvers.nonlinear.identifiability import Minima, generic_rank, identify
from goodfit.solvers.nonlinear.precedence import (
    crossed,
    is_guided,
    is_significant,
    respect_start,
    settle,
)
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
from goodfit.solvers.nonlinear.starts.terms import terms_of

# The search sees this many rows of a larger group, or the second number if that was not enough.
SEARCHED_ROWS = 1_500, 30_000
_MOST_ROWS_SEARCHED_WHOLE, MOST_ROWS_IN_A_KERNEL = 5_000, 50_000
_FIRST_TRY, _FROM_A_START = Effort(100, 0, 1e-11), Effort(300, 1, 1e-11)
_LAST_TRY = Effort(1500, 1500, 1e-11)


class Resume(NamedTuple):
    """Each group's minimum under other weights, from which to go on."""

    params: Floats
    search: bool = False  # for a better minimum, if this one is doubtful
    effort: Effort = FINISH

    def of(self, groups: Any) -> "Resume":
        return self._replace(params=self.params[groups])


def minimise(problem: InMemory, resume: Resume | None = None) -> Minima:
    groups = np.arange(len(problem.sizes))
    if resume and not resume.search:
        return identify(problem, finish(problem, groups, resume.params, resume.effort))
    minima, rss = _least(problem, groups, resume)
    if problem.curve.needs_search:
        settle(problem, minima, rss)
    return minima


def _least(problem: InMemory, groups: Ints, resume: Resume | None) -> tuple[Minima, Floats]:
    curve, seeds = problem.curve, guesses(problem)
    if not seeds.shape[1] and is_guided(curve):
        seeds = from_partial_start(problem, groups)[:, None]
    if resume:
        seeds = np.concatenate([np.nan_to_num(resume.params[:, None], nan=1.0), seeds], axis=1)
    if not seeds.shape[1]:
        return _searched(problem, groups, Best(problem), seeds)
    starts = seeds[:, 0]
    if not (curve.is_started or resume):
        starts = preferred_form(curve, narrow(problem, groups, seeds, SCREEN, 1)[0][:, 0])
    first = finish(problem, groups, starts, _FIRST_TRY)
    minima = identify(problem, first)
    accepted = minima.sound & acceptance.fits_well(problem, first.params, first.rss)
    guided = is_guided(curve)
    if guided and anywhere((first.params * curve.start)[:, curve.linear :] < 0):
        accepted &= ~crossed(curve, first.params)
    if everywhere(accepted):
        return minima, first.rss
    doubtful, best = np.flatnonzero(~accepted), Best(problem)
    best.params[:], best.rss[:], best.converged[:] = first.params, first.rss, minima.sound
    if len(stuck := np.flatnonzero(~minima.sound)):
        best.offer(stuck, *narrow(problem, stuck, starts[stuck, None], PROJECTED, 1))
    found, rss = _searched(problem, doubtful, best, seeds[doubtful][:, :4])
    if guided:
        respect_start(problem, doubtful, starts[doubtful], first.at(doubtful), found, rss)
    minima.put(doubtful, found)
    first.rss[doubtful] = rss
    return minima, first.rss


def _searched(problem: InMemory, groups: Ints, best: Best, seeds: Floats) -> tuple[Minima, Floats]:
    curve, alone = problem.curve, len(problem.sizes) <= FEW_GROUPS
    afresh = best if alone else best.copy()
    minima, rss = _search_and_finish(problem, groups, best, seeds, alone)
    hits = best.fresh_hits[groups]
    doubtful = np.zeros(0, bool) if alone else _may_have_missed(problem, groups, minima, rss, hits)
    if len(at := np.flatnonzero(doubtful)):
        # From the beginning, so that the search takes the course that it would take alone.
        found, again = _search_and_finish(problem, groups[at], afresh, seeds[at], True)
        taken = ~is_significant(problem, groups[at], again, rss[at])
        taken &= found.converged | ~minima.converged[at]
        minima.put(at[taken], found.at(taken))
        at = at[taken]
        rss[at], hits[at] = again[taken], afresh.fresh_hits[groups[at]]
    unsure = (hits < SURE) | (~minima.sound & (minima.rank == curve.free_count))
    # Residuals that are only rounding have patterns too.
    if curve.needs_search and len(at := np.flatnonzero(unsure & (rss > 1e-20))):
        minima.gave_up[at] = acceptance.leaves_a_pattern(
            problem, groups[at], minima.params[at], 3.5
        )
    return minima, rss


@np.errstate(all="ignore")
def _may_have_missed(
    problem: InMemory, groups: Ints, minima: Minima, rss: Floats, hits: Ints
) -> Bools:
    """Return the groups for which a short search was probably not enough."""
    curve, tss, sizes = problem.curve, problem.tss[groups], problem.sizes[groups]
    doubtful = ~minima.sound | (hits < (1 if curve.simple else SURE))
    terms = terms_of(curve)
    for term in terms:
        # A faint term, or one that another overlaps, has rival places that fit nearly as well.
        sigma = np.sqrt(rss / sizes) * problem.units[groups]
        errors = lengths(minima.covariance_factor, 1) * sigma[:, None]
        doubtful |= (np.abs(minima.params) < 10 * errors)[:, term.amplitudes].any(axis=1)
    doubtful &= (rss < 0.5 * tss) | ((tss - rss) * sizes > 10 * curve.free_count * rss)
    doubtful |= acceptance.leaves_a_pattern(problem, groups, minima.params, 1.0 if terms else 2.5)
    doubtful |= acceptance.stands_out(problem, groups, rss)
    return np.asarray(doubtful & (minima.rank == curve.free_count))


def _search_and_finish(
    problem: InMemory, groups: Ints, best: Best, seeds: Floats, alone: bool
) -> tuple[Minima, Floats]:
    if problem.curve.needs_search:
        search(problem, groups, best, seeds, alone)
    jobs = finish(problem, groups, best.params[groups])
    minima = identify(problem, jobs)
    if len(slow := np.flatnonzero(~minima.converged)):
        effort = _LAST_TRY if alone else PROJECTED
        again = finish(problem, groups[slow], jobs.params[slow], effort)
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
    guided = is_guided(curve)
    for most in SEARCHED_ROWS:
        part = load(curve, response, sample(most))
        problem = whole(part)
        if resume and not resume.search:
            return identify(problem, finish(problem, ONLY, resume.params, resume.effort))
        rough = minimise(part, resume)
        jobs, replaced = finish(problem, ONLY, rough.params), rough.replaced
        if guided and not replaced[0] and not _stands_alone(part, rough):
            # What the sample could not tell from the start's solution, all the rows may.
            unstarted = replace(curve, start=np.where(curve.free, np.nan, curve.start))
            free = minimise(load(unstarted, response, sample(most)))
            other = problem.descend(ONLY, free.params, MEASURE)
            if is_significant(problem, ONLY, jobs.rss, other.rss)[0]:
                jobs, replaced = finish(problem, ONLY, free.params), np.ones(1, bool)
        if replaced[0] or resume:
            # The sample may lack the very feature that the start is aimed at.
            seeds = resume.params[:, None] if resume else guesses(part)
            start = seeds[:, 0] if seeds.shape[1] else from_partial_start(part, ONLY)
            own = finish(problem, ONLY, start, _FROM_A_START)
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
