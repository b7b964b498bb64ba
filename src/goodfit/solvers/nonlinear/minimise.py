"""From whatever is known about the start to each group's minimum."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from goodfit.arrays import Floats, Ints, everywhere
from goodfit.data.chunk import Chunk
from goodfit.data.rows import sampled
from goodfit.kernels.descent import Jobs
from goodfit.kernels.marquardt import Status
from goodfit.models.curve import Curve
from goodfit.models.quantity import Quantity
from goodfit.solvers.nonlinear.canonical import preferred_form
from goodfit.solvers.nonlinear.domains import check_domains
from goodfit.solvers.nonlinear.identifiability import Minima, generic_rank, identify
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
from goodfit.solvers.nonlinear.starts.guesses import guesses
from goodfit.solvers.nonlinear.starts.search import FEW_GROUPS, Best, narrow, same_minimum, search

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
    curve, groups = problem.curve, np.arange(len(problem.sizes))
    if resume and not resume.search:
        return identify(problem, _finish(problem, groups, resume.params, resume.effort))
    seeds = guesses(problem)
    if resume:
        seeds = np.concatenate([np.nan_to_num(resume.params[:, None], nan=1.0), seeds], axis=1)
    if not seeds.shape[1]:
        return _searched(problem, groups, Best(problem), seeds)[0]
    starts = seeds[:, 0]
    if not (curve.is_started or resume):
        starts = preferred_form(curve, narrow(problem, groups, seeds, SCREEN, 1)[0][:, 0])
    first = _finish(problem, groups, starts, _FIRST_TRY)
    minima = identify(problem, first)
    accepted = minima.sound & acceptance.fits_well(problem, first.params, first.rss)
    if not everywhere(accepted):
        doubtful = np.flatnonzero(~accepted)
        best = Best(problem)
        best.params[:], best.rss[:], best.converged[:] = first.params, first.rss, minima.sound
        if len(stuck := np.flatnonzero(~minima.sound)):
            best.offer(stuck, *narrow(problem, stuck, starts[stuck, None], _PROJECTED, 1))
        found, rss = _searched(problem, doubtful, best, seeds[doubtful][:, :4])
        if curve.needs_search and not np.isnan(curve.start[curve.searched]).any():
            before = first.rss[doubtful]
            found.replaced[:] = (rss < before) & ~same_minimum(rss, before)
        minima.put(doubtful, found)
    return minima


def _searched(problem: InMemory, groups: Ints, best: Best, seeds: Floats) -> tuple[Minima, Floats]:
    alone = len(problem.sizes) <= FEW_GROUPS
    minima, rss = _search_and_finish(problem, groups, best, seeds, alone)
    if alone:
        return minima, rss
    # A short search has probably missed if it leaves a clear effect on a plateau, or much unfitted.
    doubtful = ~minima.sound & (rss < 0.5 * problem.tss[groups])
    doubtful |= acceptance.leaves_a_pattern(problem, groups, minima.params)
    doubtful |= acceptance.stands_out(problem, groups, rss)
    again = np.flatnonzero(doubtful & (minima.rank == problem.curve.free_count))
    if len(again):
        found, rss[again] = _search_and_finish(problem, groups[again], best, seeds[again], True)
        minima.put(again, found)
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
    for most in SEARCHED_ROWS:
        part = load(curve, response, sample(most))
        problem = whole(part)
        if resume and not resume.search:
            return identify(problem, _finish(problem, ONLY, resume.params, resume.effort))
        rough = minimise(part, resume)
        jobs, replaced = _finish(problem, ONLY, rough.params), rough.replaced
        if replaced[0] or resume:
            # The sample may lack the very feature that the start is aimed at.
            own = _finish(
                problem, ONLY, resume.params if resume else guesses(part)[:, 0], _FROM_A_START
            )
            if own.rss[0] < jobs.rss[0] or same_minimum(own.rss, jobs.rss)[0]:
                jobs, replaced = own, np.zeros(1, bool)
        minima = identify(problem, jobs)._replace(replaced=replaced)
        if minima.unidentified.any():
            minima.rank[:] = rough.rank
        attempts.append((np.nan_to_num(np.sqrt(jobs.rss) * problem.units, nan=np.inf)[0], minima))
        sound = (minima.sound & rough.sound)[0]
        if rough.rank[0] < curve.free_count or (sound and _saw_enough(part, problem, jobs)):
            break
    return min(reversed(attempts), key=lambda attempt: attempt[0])[1]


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
