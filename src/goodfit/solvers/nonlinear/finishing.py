"""The last descent to a minimum."""

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.kernels.descent import Jobs
from goodfit.kernels.marquardt import Status
from goodfit.solvers.nonlinear.canonical import preferred_form
from goodfit.solvers.nonlinear.problems import FINISH, Effort, Problem
from goodfit.solvers.nonlinear.starts.best import same_minimum

PROJECTED = Effort(400, 400, 1e-7)


def finish(problem: Problem, groups: Ints, starts: Floats, effort: Effort = FINISH) -> Jobs:
    """Descend to the end, and leave each group in its canonical form."""
    jobs = problem.descend(groups, starts, effort, factors=True)
    preferred = preferred_form(problem.curve, jobs.params)
    if preferred is not jobs.params:
        moved = np.flatnonzero((preferred != jobs.params).any(axis=1))
        again = problem.descend(groups[moved], preferred[moved], FINISH, factors=True)
        # Far out on a plateau, the other form can lose everything to cancellation.
        kept = (again.rss < jobs.rss[moved]) | same_minimum(again.rss, jobs.rss[moved])
        put(jobs, moved[kept], again.at(kept))
    if problem.curve.has_corners:
        for job in np.flatnonzero(jobs.status == Status.STALLED)[:, None]:
            # A minimum with a corner on a data point has no zero slope, but the rest of it does.
            curve, at = problem.curve, jobs.params[job]
            lower, upper = (
                np.where(curve.kinked, at[0], end) for end in (curve.lower, curve.upper)
            )
            put(jobs, job, problem.descend(groups[job], at, FINISH, (lower, upper), factors=True))
    return jobs


def put(jobs: Jobs, places: Ints, others: Jobs) -> None:
    for target, values in zip(jobs[1:], others[1:], strict=True):
        target[places] = values
