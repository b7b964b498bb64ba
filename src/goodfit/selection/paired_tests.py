"""Paired differences between the scores of several predictions of the same rows."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import add
from typing import Any, NamedTuple

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.families import distributions
from goodfit.inference.contributions import (
    DEVIATION,
    TOTAL,
    WEIGHT,
    by_pieces,
    cluster_shares,
    shares,
)
from goodfit.kernels.compiled import Floats, Ints
from goodfit.kernels.segments import Piece, group_sums
from goodfit.metrics import definitions as metrics
from goodfit.metrics.moments import Totals
from goodfit.solvers.solution import Solution

METRICS = ("r2", "rmse")
# Products of shares carry this relative error, so a difference below its root is not evidence.
_ROUNDING = 4e-15


class Differences(NamedTuple):
    """Arrays are (group, pair)."""

    estimate: Floats
    low: Floats
    high: Floats
    p_value: Floats


def _products(values: Floats, starts: Ints) -> Floats:
    values = values[:DEVIATION]
    if len(starts) == 2:
        return np.asarray(np.einsum("in,jn->ij", values, values)[None])
    return np.stack([group_sums((values * series).T, starts) for series in values], axis=1)


def _row_products(solutions: Sequence[Solution], chunk: Chunk) -> Floats:
    def fold(part: Chunk, piece: Piece) -> tuple[slice, Floats]:
        return piece.groups, _products(shares(solutions, part, piece.groups), piece.starts)

    found = np.zeros((len(solutions[0]), len(solutions) + 2, len(solutions) + 2))
    for groups, products in by_pieces(fold, chunk):
        found[groups] += products
    return found


@dataclass(frozen=True)
class Paired:
    totals: tuple[Totals, ...]
    products: Floats  # (group, series, series): summed over the independent units
    units: Ints  # how many rows, or clusters, each group has

    @classmethod
    def of(cls, solutions: Sequence[Solution], cluster: str | None) -> "Paired":
        rows, totals = solutions[0].observations, tuple(s.totals for s in solutions)
        if not cluster:
            return cls(totals, rows.fold(partial(_row_products, solutions), add), rows.n)
        groups, parts = cluster_shares(solutions, cluster)
        starts = np.searchsorted(groups, np.arange(len(rows.n) + 1))
        return cls(totals, _products(parts, starts), np.diff(starts))

    def __getitem__(self, groups: slice) -> "Paired":
        return Paired(
            tuple(t[groups] for t in self.totals), self.products[groups], self.units[groups]
        )

    def column(self, formula: Any) -> Floats:
        return np.column_stack([formula(totals) for totals in self.totals])

    @cached_property
    def order(self) -> Ints:
        """The models from best to worst. RMSE ranks as R² does, and is defined more often."""
        return np.argsort(self.column(metrics.rmse), axis=1, kind="stable")

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        return list(itertools.combinations(range(len(self.totals)), 2))

    def differences(self, metric: str, level: float) -> Differences:
        """Return first minus second for each pair, by the delta method.

        Bonferroni corrects the intervals and the p-values alike, so the two always agree.
        """
        distributions.check_level(level)
        a, b = np.array(self.pairs).T
        # Each metric is a power of RSS over another sum: of TSS, or of the weight.
        if metric == "r2":
            values, power, under = -self.column(metrics.fvu), 1.0, TOTAL - DEVIATION
        else:
            values, power, under = self.column(metrics.rmse), 0.5, WEIGHT - DEVIATION
        estimate, units = values[:, a] - values[:, b], self.units[:, None]
        with np.errstate(all="ignore"):
            size = np.maximum(np.abs(values[:, a]), np.abs(values[:, b]))
            size = np.where(size == 0, 1, size)
            slopes = np.stack([values[:, a], -values[:, b], -estimate], axis=-1) / size[..., None]
            places = np.column_stack([a, b, np.full(len(a), under)])
            block = self.products[:, places[:, :, None], places[:, None, :]]
            variance = np.einsum("gpi,gpij,gpj->gp", slopes, block, slopes)
            variance = np.maximum(variance, 0) + _ROUNDING * (block[..., 0, 0] + block[..., 1, 1])
            # When a few units hold most of the RSS, only those count. For normal errors all do.
            effective = np.minimum(3 / np.minimum(block[..., 0, 0], block[..., 1, 1]), units)
            df = np.where(
                (units > 1) & (self.totals[0].n[:, None] > 2), np.maximum(effective - 1, 1), np.nan
            )
            error = power * size * np.sqrt(variance * (df + 1) / df)
            t = np.where(estimate == 0, 0, estimate / error)
            margin = distributions.t_critical(df, 1 - (1 - level) / len(a)) * error
        p_value = np.minimum(distributions.t_p_value(t, df) * len(a), 1)
        return Differences(estimate, estimate - margin, estimate + margin, p_value)

    @cached_property
    def against_best(self) -> Floats:
        """The p-value of each model's gap to the leader, as (group, model); NaN for the leader."""
        by_r2, by_rmse = (self.differences(metric, 0.95).p_value for metric in METRICS)
        count, (a, b) = len(self.totals), np.array(self.pairs).T
        square = np.full((len(self.units), count, count), np.nan)
        square[:, a, b] = square[:, b, a] = np.where(np.isnan(by_r2), by_rmse, by_r2)
        return square[np.arange(len(square)), self.order[:, 0]]

    @cached_property
    def close(self) -> Any:
        """Which models cannot be told from the leader at the 5% level, the leader included."""
        return ~(self.against_best < 0.05) & (self.units > 0)[:, None]
