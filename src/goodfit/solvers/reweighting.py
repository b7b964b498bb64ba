"""Maximum likelihood under any family: the loop round the linear and the nonlinear solver.

A solver fits the means for a given further parameter, and with the means kept a floor inside the
family's range. This finds that parameter, and lowers the floor until it makes no difference.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np

from goodfit.arrays import Bools, Floats, anywhere, everywhere
from goodfit.data.chunk import Chunk
from goodfit.data.numbers import contiguous
from goodfit.data.rows import Rows, sampled
from goodfit.families.family import Family
from goodfit.families.links import IDENTITY, Link
from goodfit.families.terms import FURTHER, LEAST_FLOOR, given_by, prior_weights, terms
from goodfit.kernels.moments import Records, empty_records
from goodfit.kernels.segments import Piece, group_sums, pieces
from goodfit.kernels.threads import run_tasks
from goodfit.metrics import deviances, folding
from goodfit.metrics.moments import Deviances
from goodfit.models.quantity import Quantity

FLOORS = 1e-2, 1e-5, 1e-9, 1e-14, LEAST_FLOOR
_MOST_TURNS, _ROWS_PER_TASK = 60, 1 << 14

_ROUGH = 1e-1, 1e-2, 1e-3, 1e-5  # tolerances while the further parameter is still far off

Sums = tuple[Records, Deviances]
Means = Callable[[Chunk, slice], Floats]  # of some rows, which belong to these groups


class Fitter(ABC):
    """Holds each group's latest fit of the means."""

    response: Quantity
    link: Link = IDENTITY
    shared = False  # whether the groups have parameters in common, and so the further one too
    tolerance = 0.0  # above 0, a rough fit will do

    @abstractmethod
    def fit(self, family: Family, floor: float, rows: Rows, active: Bools) -> None:
        """Fit the `active` groups, going on from their latest fit. Only they have rows."""

    @abstractmethod
    def means(self) -> Means:
        """Return the latest fit as a function that can travel to a cluster's workers."""

    def look_further(self, family: Family, floor: float, rows: Rows, active: Bools) -> Bools:
        """Search for a better minimum, and return the groups that have one."""
        return np.zeros_like(active)


def with_further(further: Floats, chunk: Chunk) -> Chunk:
    return chunk.with_values({FURTHER: further.repeat(np.diff(chunk.starts))})


def _only(rows: Rows, active: Bools, further: Floats | None = None) -> Rows:
    if not everywhere(active):
        counts = replace(rows.counts, n=rows.n * active)
        rows = rows.narrowed(partial(sampled, active * 1.0), counts)
    return rows if further is None else rows.narrowed(partial(with_further, further), rows.counts)


def _summed(function: Callable[[Chunk, slice], Sequence[Floats]], chunk: Chunk) -> Floats:
    """Return each group's sums of two terms."""
    sums = np.zeros((len(chunk.starts) - 1, 2))

    @np.errstate(all="ignore")
    def of_piece(piece: Piece) -> Floats:
        return group_sums(np.column_stack(function(chunk.piece(piece), piece.groups)), piece.starts)

    def collect(piece: Piece, part: Floats) -> None:
        sums[piece.groups] += part

    run_tasks(of_piece, pieces(chunk.starts, _ROWS_PER_TASK), collect)
    return sums


def _beyond(
    family: Family, floor: float, response: Quantity, means: Means, chunk: Chunk, groups: slice
) -> Any:
    given = {"y": response(chunk), "mu": means(chunk, groups), **given_by(chunk)}
    return terms(family, None, ("abs(m - mu)", "abs((m - mu)*e)"), len(chunk), floor, **given)


def _of_further(
    family: Family, response: Quantity, means: Means, chunk: Chunk, groups: slice
) -> Any:
    given = (
        response(chunk),
        family.within_range(means(chunk, groups)),
        np.broadcast_to(prior_weights(chunk), len(chunk)),
    )
    if FURTHER in chunk.values:
        return family.further_slopes(*given, chunk.values[FURTHER])
    return family.further_guess(*given)


class Loop:
    def __init__(self, fitter: Fitter, family: Family, rows: Rows) -> None:
        self.fitter, self.family, self.rows = fitter, family, rows
        (low, high), (least, most) = family.mean_range, fitter.link.mean_range
        self.floors = FLOORS[-1:] if low <= least and most <= high else FLOORS
        self.floor = self.floors[0]

    def sums(self, function: Callable[..., Any], rows: Rows) -> Floats:
        own = partial(function, self.fitter.response, self.fitter.means())
        sums = rows.fold(partial(_summed, own), add).T
        return np.asarray(
            sums.sum(axis=1, keepdims=True) + 0 * sums if self.fitter.shared else sums
        )

    def fit(self, family: Family, active: Bools, further: Floats | None = None) -> None:
        rows = _only(self.rows, active, further)
        self.fitter.fit(family, self.floor, rows, active)
        for lower in (floor for floor in self.floors if floor < self.floor):
            beyond, pulled = self.sums(partial(_beyond, family, self.floor), rows)
            # The last floor is too stiff for rows that belong at the very end of the range.
            active = pulled > self.floor**1.5 if lower == LEAST_FLOOR else beyond > 0
            if not anywhere(active):
                return
            self.floor, rows = lower, _only(self.rows, active, further)
            self.fitter.fit(family, lower, rows, active)

    @np.errstate(all="ignore")
    def guess(self) -> Floats:
        above, below = self.sums(partial(_of_further, self.family), self.rows)
        return np.where(below <= 0, np.inf, above / below)

    @np.errstate(all="ignore")
    def settle(self, further: Floats, active: Bools) -> Bools:
        """Find where the profile likelihood of ln(further) is level. Return where that fails."""
        family, active = self.family, active & (further > 0) & (further < np.inf)
        last_slope, step, first = np.zeros(len(active)), np.zeros(len(active)), further.copy()
        for turn in range(_MOST_TURNS):
            if not anywhere(active):
                break
            rough = bool(family.pilot) and turn < len(_ROUGH)
            if family.pilot:
                self.fitter.tolerance = _ROUGH[turn] if rough else 0.0
                self.fit(family, active, further)
                self.fitter.tolerance = 0.0
            slope, bend = self.sums(partial(_of_further, family), _only(self.rows, active, further))
            # The means follow the parameter, which flattens the curve. A secant sees by how much.
            secant = (slope - last_slope) / step
            bend = np.where(
                (secant < 0.02 * bend)
                & (secant > bend)
                & (np.abs(step) < 0.5)
                & bool(family.pilot),
                secant,
                bend,
            )
            step, last_slope = (
                np.clip(np.where(bend < 0, -slope / bend, np.sign(slope)), -1, 1),
                slope,
            )
            active &= (np.abs(slope * step) > 1e-18 * self.rows.n) | (rough & ~np.isnan(step))
            further[active] *= np.exp(step[active])
            # Student's scale runs to zero if nearly all the rows can be fitted exactly.
            vanished = active & (further < 1e-13 * first)
            further[vanished] = 0.0
            endless = active & (further > family.most_further)
            further[endless] = np.inf
            if anywhere(endless):
                self.fit(family, endless, further)
            active &= ~(vanished | endless)
        return np.asarray(active & (np.abs(last_slope * step) > 1e-6))


class Maximum(NamedTuple):
    further: Floats  # NaN if the family has none
    floor: float
    failed: Bools


def maximise(fitter: Fitter, family: Family, rows: Rows, held: float | None = None) -> Maximum:
    loop, active = Loop(fitter, family, rows), rows.n > 0
    if held is not None:
        loop.fit(family, active, given := np.full(len(active), held))
        return Maximum(given, loop.floor, np.zeros_like(active))
    loop.fit(family.pilot or family, active)
    if family.is_least_squares or not family.further:
        return Maximum(np.full(len(active), np.nan), loop.floor, np.zeros_like(active))
    further = loop.guess()
    failed = loop.settle(further, active)
    for _ in range(2 if family.pilot else 0):
        active = active & (further > 0)
        if anywhere(active):
            active = fitter.look_further(family, loop.floor, _only(rows, active, further), active)
            failed = (failed & ~active) | loop.settle(further, active)
    return Maximum(further, loop.floor, failed)


def measure_errors(fitter: Fitter, family: Family, rows: Rows, maximum: Maximum) -> None:
    """Where the steps were not weighted by the information, end with one that is."""
    if family.expected is not family:
        # A scale of zero leaves no likelihood, but the information does not depend on it.
        further, active = np.maximum(maximum.further, 1e-150), rows.n > 0
        fitter.fit(family.expected, maximum.floor, _only(rows, active, further), active)


def sums_of(
    family: Family,
    response: Quantity,
    means: Means,
    further: Floats,
    null: Means | None,
    rows: Rows,
) -> Sums:
    """Return the moments' records and the deviances. `null` is the model of an offset alone."""
    fold: Callable[[Chunk], Sums] = partial(_sums_in, family, response, means, further, null)
    merge: Callable[[Sums, Sums], Sums] = partial(_merged_sums, family)
    return rows.fold(fold, merge)


def _sums_in(
    family: Family,
    response: Quantity,
    means: Means,
    further: Floats,
    null: Means | None,
    chunk: Chunk,
) -> Sums:
    def fold(piece: Piece) -> Sums:
        part, groups = chunk.piece(piece), piece.groups
        y, mu = contiguous(response(part)), contiguous(family.within_range(means(part, groups)))
        records = folding.fold_values(y, mu, contiguous(part.weights), part.starts)
        return records, deviances.fold_deviances(
            family, y, mu, further[groups], part, null and null(part, groups)
        )

    if len(chunk) <= _ROWS_PER_TASK:
        return fold(Piece(slice(None), slice(None), chunk.starts))
    parts, count = pieces(chunk.starts, _ROWS_PER_TASK), len(chunk.starts) - 1
    found: list[Sums] = []
    run_tasks(fold, parts, lambda _, part: found.append(part))
    places = np.concatenate([np.arange(piece.groups.start, piece.groups.stop) for piece in parts])
    records, sums = zip(*found, strict=True)
    joined = Deviances(*map(np.concatenate, zip(*sums, strict=True)))
    return folding.merge_into(
        empty_records(count), np.concatenate(records), places
    ), deviances.pooled(family, joined, places, count)


def _merged_sums(family: Family, first: Sums, second: Sums) -> Sums:
    return folding.merged(first[0], second[0]), deviances.merged(family, first[1], second[1])
