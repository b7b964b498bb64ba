"""A curve under a family other than least squares."""

from dataclasses import replace
from functools import partial

import numpy as np

from goodfit.arrays import Bools, Floats
from goodfit.data.chunk import Chunk
from goodfit.data.rows import Rows
from goodfit.families.family import Family
from goodfit.families.terms import loss_of
from goodfit.models.curve import Curve
from goodfit.models.quantity import Quantity
from goodfit.solvers.edges import with_edge_errors
from goodfit.solvers.nonlinear.identifiability import Minima
from goodfit.solvers.nonlinear.minimise import Resume
from goodfit.solvers.nonlinear.problems import FINISH
from goodfit.solvers.nonlinear.solution import CurveSolution, values_by_group
from goodfit.solvers.nonlinear.solve import curve_solution, find_minima, merge_misfits, misfit
from goodfit.solvers.reweighting import FLOORS, Fitter, Means, maximise, measure_errors, sums_of


def _means(curve: Curve, params: Floats, chunk: Chunk, groups: slice) -> Floats:
    return values_by_group(curve, params[groups], chunk)


class _CurveFitter(Fitter):
    def __init__(self, curve: Curve, response: Quantity) -> None:
        self.curve, self.response, self.shared = curve, response, bool(curve.shared)
        self.minima: Minima
        self.doubted: Bools  # the parameters that the first fit did not identify

    def _find(self, family: Family, floor: float, rows: Rows, resume: Resume | None) -> Minima:
        return find_minima(
            self.curve.minimising(loss_of(family, floor)), self.response, rows, resume
        )

    def fit(self, family: Family, floor: float, rows: Rows, active: Bools) -> None:
        if not hasattr(self, "minima"):
            self.minima = self._find(family, floor, rows, None)
            self.doubted = self.minima.unidentified.copy()
            return
        effort = FINISH._replace(tolerance=max(FINISH.tolerance, self.tolerance))
        found = self._find(family, floor, rows, Resume(self.minima.params, False, effort))
        found = found._replace(rank=self.minima.rank, replaced=self.minima.replaced)
        found = found._replace(gave_up=self.minima.gave_up)
        self.minima.put(active, found.at(active))

    def look_further(self, family: Family, floor: float, rows: Rows, active: Bools) -> Bools:
        before = self.minima.params.copy()
        self.minima.put(active, self._find(family, floor, rows, Resume(before, True)).at(active))
        moved = ~np.isclose(self.minima.params, before, rtol=1e-6, atol=0).all(axis=1) & active
        return np.asarray(active & moved.any() if self.shared else moved)

    def means(self) -> Means:
        return partial(_means, self.curve, self.minima.params.take(self.curve.places, 1))


def maximise_curve(
    model: str, response: Quantity, curve: Curve, rows: Rows, family: Family
) -> CurveSolution:
    response = replace(response, origin=0.0)
    fitter = _CurveFitter(curve, response)
    maximum = maximise(fitter, family, rows)
    settled = fitter.minima.converged & ~maximum.failed
    measure_errors(fitter, family, rows, maximum)
    minima = fitter.minima._replace(converged=settled)
    if maximum.floor < FLOORS[0]:
        # Against the end of the range the loss has a corner, which is no sign of a plateau.
        cleared = minima.unidentified & ~fitter.doubted
        minima.unidentified[cleared], minima.measured[cleared] = False, True
    params = minima.params.take(curve.places, 1)
    records, ranges = rows.fold(partial(misfit, curve, response, params), merge_misfits)
    sums = sums_of(family, response, fitter.means(), maximum.further, None, rows)[1]
    solution = curve_solution(
        model, response, curve, rows, minima, params, records, ranges, family, sums
    )
    solution.solver, solution.floor = partial(maximise_curve, family=family), maximum.floor
    return with_edge_errors(solution)
