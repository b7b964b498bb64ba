"""Curves that share some parameters across groups.

For given shared values each group is an ordinary small fit. What is left of each group's factor
once its own columns are eliminated stacks into a factor for the shared parameters alone.
"""

from dataclasses import replace

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.data.chunk import Chunk
from goodfit.kernels.descent import Jobs
from goodfit.kernels.marquardt import Status
from goodfit.models.curve import Curve
from goodfit.models.quantity import Quantity
from goodfit.solvers.nonlinear.identifiability import Minima, held_at, identify
from goodfit.solvers.nonlinear.minimise import Resume, minimise_chunk
from goodfit.solvers.nonlinear.problems import (
    FINISH,
    ONLY,
    Effort,
    Folded,
    InMemory,
    drive,
    load,
    new_jobs,
    triangle,
)
from goodfit.solvers.nonlinear.starts.search import FEW_GROUPS

_OUTER = Effort(100, 0, 1e-10)


class _Joint:
    def __init__(self, problem: InMemory, params: Floats) -> None:
        self.problem, self.params, self.least = problem, params, np.inf
        self.local = len(problem.curve.names) - problem.curve.shared

    def groups_at(self, shared: Floats) -> Jobs:
        """Return each group's fit for these shared values."""
        curve, local = self.problem.curve, self.local
        limits = np.append(curve.lower[:local], shared), np.append(curve.upper[:local], shared)
        groups = np.arange(len(self.params))
        jobs = self.problem.descend(
            groups, self.params, FINISH._replace(projections=1), limits, True
        )
        if jobs.rss.sum() < self.least:
            self.params, self.least = jobs.params, jobs.rss.sum()
        return jobs

    def reduced(self, jobs: Jobs) -> Folded:
        """Return the shared parameters' factor, with each group's own free columns eliminated."""
        factors, local = jobs.factors, self.local
        held = held_at(self.problem, jobs.params) | ~factors[:, :, :-1].any(axis=1)
        # A group on a plateau cannot follow the shared parameters as its derivatives promise.
        adrift = np.square(factors[:, :local, -1]).sum(axis=1) > 1e-10 * jobs.rss
        adrift &= (jobs.status != Status.CONVERGED) | ~held[:, :local].any(axis=1)
        held[:, self.problem.curve.linear :] |= adrift[:, None]
        held[:, local:] = False
        if held.any() and np.isfinite(factors).all():
            held = np.pad(held, ((0, 0), (0, 1)))[:, None, :]
            stack = np.concatenate([factors * ~held, held * np.eye(held.shape[2])], axis=1)
            factors = np.asarray(np.linalg.qr(stack, mode="r"))
        factor = triangle(np.concatenate(factors[:, local:, local:]))
        # A group that is not quite at its own minimum still counts in full.
        factor[-1, -1] = np.sqrt(max(jobs.rss.sum() - np.sum(factor[:-1, -1] ** 2), 0))
        return factor, float(jobs.rss.sum() + 0 * factor[0, -1])


def minimise_shared(
    curve: Curve, response: Quantity, chunk: Chunk, resume: Resume | None = None
) -> tuple[Ints, Minima]:
    local = len(curve.names) - curve.shared
    groups = np.flatnonzero(np.diff(chunk.starts))
    own_units = load(curve, response, chunk).units
    problem = load(curve, response, chunk, np.full(len(groups), np.hypot.reduce(own_units)))

    def descend_from(start: Floats) -> tuple[_Joint, Jobs]:
        arrays = curve.start, curve.lower, curve.upper
        given, lower, upper = (np.append(array[:local], start) for array in arrays)
        held = replace(curve, shared=0, start=given, lower=lower, upper=upper)
        joint = _Joint(problem, minimise_chunk(held, response, chunk, resume)[1].params)
        outer = new_jobs(ONLY, start[None], False)
        limits = curve.lower[local:], curve.upper[local:]
        drive(
            lambda _, shared: joint.reduced(joint.groups_at(shared)),
            np.array([len(chunk)]),
            outer,
            _OUTER,
            limits,
        )
        return joint, outer

    if resume:
        usable = resume.params[groups[:1], local:]
    else:
        separate = minimise_chunk(replace(curve, shared=0), response, chunk)[1]
        usable = separate.params[separate.sound if separate.sound.any() else slice(None), local:]
    starts = np.median(usable, axis=0, keepdims=True)
    if len(groups) <= FEW_GROUPS:
        # A few single groups as well, in case the median mixes two regimes.
        starts = np.unique([*starts, usable[0], usable[len(usable) // 2], usable[-1]], axis=0)
    joint, outer = min(map(descend_from, starts), key=lambda found: found[1].rss[0])
    jobs = joint.groups_at(outer.params[0])
    jobs.factors[:, local:, local:] = joint.reduced(jobs)[0]
    free = ~held_at(problem, jobs.params)[0, local:]
    gain = np.sum(jobs.factors[0, local:-1, -1][free] ** 2)
    # A group with no effect makes the sum rough, so a gain far below one row's variance is none.
    if outer.status[0] != Status.CONVERGED and not gain < 1e-3 * outer.rss[0] / len(chunk):
        jobs.status[:] = outer.status[0]
    minima = identify(problem, jobs)
    minima.rank[:] = curve.free[:local].sum()
    return groups, minima
