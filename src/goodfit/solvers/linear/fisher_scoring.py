"""A formula under any family and link, by Fisher's scoring (Nelder and Wedderburn, 1972).

Each pass regresses the working residuals on the design, and so gives the next step.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from goodfit.arrays import Bools, Floats, anywhere, everywhere, lengths, where
from goodfit.data.chunk import Chunk
from goodfit.data.rows import Rows
from goodfit.families.family import Family
from goodfit.families.links import IDENTITY, Link
from goodfit.families.terms import given_by, terms
from goodfit.kernels import cross_products
from goodfit.kernels.elimination import Solved
from goodfit.kernels.segments import group_sums, piece_rows
from goodfit.models.design import Design
from goodfit.models.quantity import Quantity
from goodfit.solvers.linear.generalised import linear_predictor, means_at
from goodfit.solvers.linear.passes import Coordinates, Products
from goodfit.solvers.linear.small import descended
from goodfit.solvers.linear.solution import column_amplification
from goodfit.solvers.linear.solve import (
    ALWAYS_EXACT,
    MOST_AMPLIFICATION,
    scales_for,
    solve_products,
)
from goodfit.solvers.reweighting import Fitter, Means

_MOST_PASSES = 200
# A group of more than four times as many rows starts from the fit of a sample this large.
_SAMPLED_ROWS = 40_000
_FEW_ROWS = 1_000
# Past the link's limits the mean stays as it is, so such a row must lose its say.
_WANTED = "step_weight*slope*slope/(1 + (linear - eta)^8)", "pull/(step_weight*slope)", "loss"


class Working(NamedTuple):
    """The products of the working columns, and the loss at the point where they were weighted."""

    high: Floats
    low: Floats
    largest: Floats
    sums: Floats  # the loss, the weighted squares of the linear predictor, and the prior weights

    def merged(self, other: "Working") -> "Working":
        return Working(*Products(*self[:3]).merged(Products(*other[:3])), self.sums + other.sums)


@dataclass(slots=True)
class _Pass:
    family: Family
    link: Link
    floor: float
    exact: bool
    afresh: bool  # from means near y, rather than from the coefficients

    @np.errstate(all="ignore")
    def fold(self, at: Coordinates, coefficients: Floats, scales: Floats, chunk: Chunk) -> Working:
        (groups, columns), n = at.shifts.shape, len(chunk.rows.ids)
        state = Working(*Products.zeros(groups, columns), np.zeros((groups, 3)))
        if n > piece_rows(columns):
            return at.in_pieces(self.fold, state, chunk, coefficients, scales)
        x, given = at.design.matrix(chunk), given_by(chunk)
        given["y"] = at.response(chunk)
        if self.afresh:
            linear = self._start(given, n)
        else:
            linear = linear_predictor(at, coefficients, chunk, x, self.exact)
        weights, z, _ = table = terms(
            self.family, self.link, _WANTED, n, self.floor, linear=linear, **given
        )
        if self.afresh:
            z += linear - at.design.offset(chunk)
        frame, blocks = (chunk.starts, at.shifts, scales), cross_products.block_space.of(columns)
        cross_products.fold(x, z, weights, *frame, self.exact, *state[:3], *blocks)
        weights *= linear * linear
        z[:] = given["w"]
        state.sums[:] = group_sums(table.T, chunk.starts)[:, [2, 0, 1]]
        return state

    def _start(self, given: dict[str, Any], rows: int) -> Floats:
        start = terms(self.family, None, ("start",), rows, **given)[0]
        linear = self.link.of_mean(start)
        if not everywhere(usable := np.isfinite(linear)):
            linear = np.where(usable, linear, np.median(linear[usable]) if usable.any() else 0.5)
        return linear


class LinearFitter(Fitter):
    def __init__(self, design: Design, response: Quantity, link: Link, rows: Rows) -> None:
        self.response, self.link = response, link
        self.at = Coordinates.at_first_rows(design, response, rows)
        self.at.shifts[:, -1] = 0
        (groups, columns), self.p = self.at.shifts.shape, len(design.params)
        self.scales, self.exact = (
            np.ones((groups, columns)),
            max(rows.n.tolist()) * columns**2 < ALWAYS_EXACT,
        )
        # The combination of working columns that is minus the predictor; then the parameters.
        self.point = np.zeros((groups, columns + self.p))
        self.products, self.solved = (
            Products.zeros(groups, columns),
            Solved.empty(groups, columns, self.p),
        )
        self.settled, self.diverging = np.zeros(groups, bool), np.zeros((groups, self.p), bool)
        self.loss, self.is_started = np.full(groups, np.nan), False

    @property
    def coefficients(self) -> Floats:
        return np.ascontiguousarray(self.point[:, : self.scales.shape[1]])

    def means(self) -> Means:
        return partial(means_at, self.at, self.link, self.coefficients, self.exact)

    def _step(
        self, family: Family, floor: float, rows: Rows, point: Floats | None
    ) -> tuple[Working, Solved, Floats]:
        columns, at = self.scales.shape[1], self.at
        coefficients = (
            self.coefficients if point is None else np.ascontiguousarray(point[:, :columns])
        )
        for again in (True, False):
            one = _Pass(family, self.link, floor, self.exact, point is None)
            state = rows.fold(partial(one.fold, at, coefficients, self.scales), Working.merged)
            solved, in_range = solve_products(
                Products(*state[:3]), at.shifts, at.origins, self.scales, self.p
            )
            rescale = point is None and not in_range
            if not (
                again
                and (
                    rescale
                    or (not self.exact and anywhere(solved.amplification > MOST_AMPLIFICATION))
                )
            ):
                break
            self.exact, self.scales = True, scales_for(state.largest) if rescale else self.scales
        step = np.concatenate([solved.residual, solved.params], axis=1)
        step[:, columns - 1] = 0
        return state, solved, step

    def fit(self, family: Family, floor: float, rows: Rows, active: Bools) -> None:
        most = max(rows.n.tolist())
        large, point = most > 4 * _SAMPLED_ROWS, self.point.copy()
        if (
            self.exact
            and len(active) == 1
            and rows.quick
            and most <= _FEW_ROWS
            and self._at_once(family, floor, rows)
        ):
            self._descend(family, floor, rows, active, 1e-9, 2)
            if self._is_plain(active):
                self.is_started = True
                return
            self.point = point
        if large and not self.is_started:
            sample, exact = rows.holding(rows.sample(_SAMPLED_ROWS)), self.exact
            self.point = self._step(family, floor, sample, None)[2]
            self._descend(family, floor, sample, active, 1e-3)
            self.is_started = self._is_plain(active)
            self.exact = self.exact if self.is_started else exact
        if not self.is_started:
            self.point, self.is_started = self._step(family, floor, rows, None)[2], True
        # The errors are those before the last step, and differ by about this share.
        self._descend(family, floor, rows, active, max(3e-8 if large else 1e-9, self.tolerance))

    def _is_plain(self, active: Bools) -> bool:
        """Return whether the latest fit can be built on. An aliased column must stay at zero."""
        if everywhere(self.settled) and everywhere(self.solved.kept):
            return not anywhere(self.diverging)
        return everywhere(
            (self.settled & (self.solved.kept & ~self.diverging).all(axis=1)) | ~active
        )

    def _at_once(self, family: Family, floor: float, rows: Rows) -> bool:
        """Move to where the curves' solver ends up, which takes one call of a kernel."""
        design, columns = self.at.design, self.scales.shape[1]
        if family.is_least_squares or not design.intercept:
            return False
        start = -self.point[0, : columns - 1] if self.is_started else None
        found = descended(self.at, family, self.link, floor, rows.gather(), start)
        if found is None:
            return False
        self.point[0, : columns - 1], self.point[0, columns:] = -found, found
        self.point[0, columns] -= found[1:] @ (self.at.shifts[0, 1:-1] + design.origins)
        return True

    @np.errstate(all="ignore")
    def _descend(
        self,
        family: Family,
        floor: float,
        rows: Rows,
        active: Bools,
        tolerance: float,
        passes: int = _MOST_PASSES,
    ) -> None:
        # With one group these are plain numbers, which is several times quicker.
        each: Any = (lambda values: values[0]) if len(active) == 1 else np.asarray
        going, step, least, last_gain = (
            each(active.copy()),
            np.zeros(self.point.shape),
            math.inf,
            math.inf,
        )
        self.settled[active], self.diverging[active] = False, False
        for turn in range(passes):
            trial = self.point + step
            state, solved, onward = self._step(family, floor, rows, trial)
            loss, size, weight = each(state.sums).T
            gain = each(solved.gains)[..., :-1].sum(axis=-1) / each(self.scales)[..., -1] ** 2
            size = size + each(state.high)[..., 0, 0] * (self.link is not IDENTITY)
            rounding = (1e-15 * each(self._amplification(state, solved))) ** 2 * size
            slack = (
                1e-11 * abs(loss)
                + rounding
                + 2 * (rounding * abs(loss)) ** 0.5
                + 1e-14 * weight * family.is_discrete
            )
            accepted = going & (loss - slack <= least) & (gain < math.inf)
            done = gain <= tolerance**2 * abs(loss) + rounding
            if turn > 5 and family.is_discrete and self.link.limits:
                # Where the likelihood has no maximum, the gains fade while the errors keep growing.
                errors, before = (lengths(s.covariance_factor, 1) for s in (solved, self.solved))
                faded = accepted & (last_gain < 1e-12 * np.maximum(weight, 100))
                self.diverging |= faded[..., None] & (errors > 1.2 * before)
                done = done | each(self.diverging.any(axis=1))
            self._keep(accepted, trial, state, solved)
            least, last_gain = where(accepted, loss, least), where(accepted, gain, last_gain)
            step = (
                onward if everywhere(accepted) else np.where(accepted[..., None], onward, step / 2)
            )
            if anywhere(finished := accepted & done):
                self.point += step if everywhere(finished) else np.where(finished[:, None], step, 0)
                self.settled |= finished
            going = going & ~finished & (least < math.inf)
            if not anywhere(going):
                break
        self.loss = np.where(active, least, self.loss)

    def _amplification(self, state: Working, solved: Solved) -> Floats:
        """The solver's own figure also counts aliased columns and the working residuals."""
        if anywhere(solved.amplification > MOST_AMPLIFICATION):
            return np.asarray(
                column_amplification(state.high, self.scales, solved).max(axis=1, initial=1)
            )
        return solved.amplification

    def _keep(self, groups: Bools, point: Floats, state: Working, solved: Solved) -> None:
        if everywhere(groups):
            self.point, self.products, self.solved = point, Products(*state[:3]), solved
            return
        groups = np.atleast_1d(groups)
        for target, values in zip(
            (self.point, *self.products, *self.solved), (point, *state[:3], *solved), strict=True
        ):
            target[groups] = values[groups]
