"""A formula's loss near its estimates, with one coefficient held: the material of its profiles."""

import math

import numpy as np

from goodfit.arrays import Floats
from goodfit.families.terms import prior_weights, terms
from goodfit.solvers.linear.generalised import GeneralisedSolution

_WANTED = "step_weight*slope*slope", "pull*slope", "loss"


class Surface:
    """A point is a step from the estimates, along the columns of the linear predictor's Q."""

    def __init__(self, solution: GeneralisedSolution, further: float) -> None:
        self._solution, chunk = solution, solution.rows.gather()
        used = solution.solved.basis[0].any(axis=1)
        self._q, self._linear = solution.linear_q(chunk)[:, used], solution.linear(chunk)
        self._factor = solution.covariance_factor[0, used]
        self._given = {"y": solution.response(chunk), "w": prior_weights(chunk), "a": further}
        origin = np.zeros(len(self._factor))
        self.floor_loss, self.centre = self._descend(
            origin, np.identity(len(origin))[:, : 0 if solution.family.has_deviance else None]
        )

    def _at(self, point: Floats) -> Floats:
        solution, linear = self._solution, self._linear + self._q @ point
        return terms(
            solution.family,
            solution.link,
            _WANTED,
            len(linear),
            solution.floor,
            linear=linear,
            **self._given,
        )

    def least(self, place: int, value: float, start: Floats) -> tuple[float, Floats]:
        along = self._factor[:, place]
        gap = value - self._solution.params[0, place] - along @ start
        others = np.linalg.qr(along[:, None], mode="complete")[0][:, 1:]
        return self._descend(start + along * (gap / (along @ along)), others)

    @np.errstate(all="ignore")
    def _descend(self, point: Floats, directions: Floats) -> tuple[float, Floats]:
        columns, table = self._q @ directions, self._at(point)
        loss = float(table[2].sum())
        for _ in range(100 if directions.size else 0):
            slope, bend = table[1] @ columns, (columns.T * table[0]) @ columns
            if not (np.isfinite(bend).all() and np.isfinite(slope).all()):
                break
            step = np.linalg.lstsq(bend, slope, 1e-15)[0]
            if not slope @ step > 1e-13 * loss:
                break
            for _ in range(40):
                trial = point + directions @ step
                table = self._at(trial)
                if table[2].sum() < loss:
                    break
                step /= 2
            else:
                break
            point, loss = trial, float(table[2].sum())
        return (loss if loss == loss else math.inf), point
