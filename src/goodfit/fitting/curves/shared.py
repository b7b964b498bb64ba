"""Curves that share some parameters across groups.

For given shared values each group is an ordinary small fit. What is left of each group's factor
once its own columns are eliminated stacks into a factor for the shared parameters alone.
"""

from dataclasses import replace

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.fitting.curves.curve import Curve
from goodfit.fitting.curves.determined import determine, held_at
from goodfit.fitting.curves.minimise import Minima, minimise_chunk, summarise
from goodfit.fitting.curves.problems import FINISH, Effort, Loaded, drive, load, triangle
from goodfit.fitting.values import Quantity
from goodfit.numerics.compiled import Floats, Ints
from goodfit.numerics.descent import Jobs
from goodfit.numerics.marquardt import Status

_OUTER = Effort(100, 0, 1e-10)


class _Joint:
    def __init__(self, problem: Loaded, params: Floats) -> None:
        self.problem, self.params, self.least = problem, params, np.inf
        self.local = len(problem.curve.names) - problem.curve.shared

    def groups_at(self, shared: Floats) -> Jobs:
        """Return each group's fit, with its own columns, less any that are held, eliminated."""
        curve, local = self.problem.curve, self.local
        limits = np.append(curve.lower[:local], shared), np.append(curve.upper[:local], shared)
        groups = np.arange(len(self.params))
        jobs = self.problem.descend(
            groups, self.params, FINISH._replace(projections=1), limits, True
        )
        held = held_at(self.problem, jobs.params) | ~jobs.factors[:, :, :-1].any(axis=1)
        held[:, local:] = False
        if held.any() and np.isfinite(jobs.factors).all():
            held = np.pad(held, ((0, 0), (0, 1)))[:, None, :]
            stack = np.concatenate([jobs.factors * ~held, held * np.eye(held.shape[2])], axis=1)
            jobs.factors[:] = np.linalg.qr(stack, mode="r")
        if jobs.rss.sum() < self.least:
            self.params, self.least = jobs.params, jobs.rss.sum()
        return jobs

    def reduced(self, jobs: Jobs) -> Floats:
        factor = triangle(np.vstack(jobs.factors[:, self.local :, self.local :]))
        # A group that is not quite at its own minimum still counts in full.
        factor[-1, -1] = np.sqrt(max(jobs.rss.sum() - np.sum(factor[:-1, -1] ** 2), 0))
        return factor


def minimise_shared(curve: Curve, response: Quantity, chunk: Chunk) -> tuple[Ints, Minima]:
    local = len(curve.names) - curve.shared
    groups, separate = minimise_chunk(replace(curve, shared=0), response, chunk)
    own_units = load(curve, response, chunk).units
    problem = load(curve, response, chunk, np.full(len(groups), np.hypot.reduce(own_units)))
    usable = separate.params[separate.sound if separate.sound.any() else slice(None), local:]
    # Starts: the typical group, and a few single groups, in case the median mixes two regimes.
    starts = [np.median(usable, axis=0), *usable[np.linspace(0, len(usable) - 1, 3).astype(int)]]
    found = []
    for start in np.unique(starts, axis=0) if len(groups) <= 100 else starts[:1]:
        limits = np.append(curve.lower[:local], start), np.append(curve.upper[:local], start)
        held = replace(
            curve,
            shared=0,
            start=np.append(curve.start[:local], start),
            lower=limits[0],
            upper=limits[1],
        )
        joint = _Joint(problem, minimise_chunk(held, response, chunk)[1].params)
        outer = Jobs(
            np.zeros(1, np.int64),
            start[None].copy(),
            np.empty(1),
            np.empty(1, np.int64),
            np.empty((0, 0, 0)),
        )
        bounds = curve.lower[local:], curve.upper[local:]
        drive(
            lambda _, shared, joint=joint: joint.reduced(joint.groups_at(shared)),
            outer,
            _OUTER,
            bounds,
        )
        found.append((outer.rss[0], len(found), joint, outer))
    _, _, joint, outer = min(found)
    jobs = joint.groups_at(outer.params[0])
    jobs.factors[:, local:, local:] = joint.reduced(jobs)
    if outer.status[0] != Status.CONVERGED:
        jobs.status[:] = outer.status[0]
    minima = summarise(problem, jobs, determine(problem, jobs))
    minima.rank[:] = curve.free[:local].sum()
    return groups, minima
