"""Paired differences between the scores of several predictions of the same rows."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Floats, Ints
from goodfit.data.chunk import Chunk
from goodfit.errors import quoted
from goodfit.families import distributions
from goodfit.frozen import lazy
from goodfit.inference.contributions import (
    DEVIATION,
    TOTAL,
    WEIGHT,
    by_pieces,
    cluster_shares,
    shares,
)
from goodfit.kernels.segments import Piece, group_sums
from goodfit.metrics import definitions as metrics
from goodfit.metrics.findings import CONSTANT_TARGET, TOO_FEW_ROWS, WORSE_THAN_MEAN
from goodfit.metrics.moments import Moments
from goodfit.rules import Described, Rule
from goodfit.solvers.solution import Solution

PAIRED_METRICS = ("r2", "rmse")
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
    names: tuple[str, ...]
    cluster: str | None
    moments: tuple[Moments, ...]
    products: Floats  # (group, series, series): summed over the independent units
    units: Ints  # how many rows, or clusters, each group has

    @classmethod
    def of(cls, solutions: Sequence[Solution]) -> "Paired":
        rows, moments = solutions[0].rows, tuple(s.moments for s in solutions)
        names, cluster = tuple(s.model for s in solutions), rows.selection.cluster
        if not cluster:
            return cls(
                names, None, moments, rows.fold(partial(_row_products, solutions), add), rows.n
            )
        groups, parts = cluster_shares(solutions, cluster)
        starts = np.searchsorted(groups, np.arange(len(rows.n) + 1))
        return cls(names, cluster, moments, _products(parts, starts), np.diff(starts))

    def __getitem__(self, groups: slice) -> "Paired":
        return Paired(
            self.names,
            self.cluster,
            tuple(t[groups] for t in self.moments),
            self.products[groups],
            self.units[groups],
        )

    def column(self, formula: Any) -> Floats:
        return np.column_stack([formula(moments) for moments in self.moments])

    @lazy
    def order(self) -> Ints:
        """The models from best to worst. RMSE ranks as R² does, and is defined more often."""
        return np.argsort(self.column(metrics.rmse), axis=1, kind="stable")

    @lazy
    def pairs(self) -> list[tuple[int, int]]:
        return list(itertools.combinations(range(len(self.moments)), 2))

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
                (units > 1) & (self.moments[0].n[:, None] > 2), np.maximum(effective - 1, 1), np.nan
            )
            error = power * size * np.sqrt(variance * (df + 1) / df)
            t = np.where(estimate == 0, 0, estimate / error)
            margin = distributions.t_critical(df, 1 - (1 - level) / len(a)) * error
        p_value = np.minimum(distributions.t_p_value(t, df) * len(a), 1)
        return Differences(estimate, estimate - margin, estimate + margin, p_value)

    @lazy
    def against_best(self) -> Floats:
        """The p-value of each model's gap to the leader, as (group, model); NaN for the leader."""
        by_r2, by_rmse = (self.differences(metric, 0.95).p_value for metric in PAIRED_METRICS)
        count, (a, b) = len(self.moments), np.array(self.pairs).T
        square = np.full((len(self.units), count, count), np.nan)
        square[:, a, b] = square[:, b, a] = np.where(np.isnan(by_r2), by_rmse, by_r2)
        return square[np.arange(len(square)), self.order[:, 0]]

    @lazy
    def close(self) -> Any:
        """Which models cannot be told from the leader at the 5% level, the leader included."""
        return ~(self.against_best < 0.05) & (self.units > 0)[:, None]


def _one_cluster(paired: Paired) -> Described:
    message = f"{paired.cluster!r} has one cluster; intervals and p-values need at least 2."
    return message, {"advice": "Add clusters.", "clusters": 1}


def _too_close(paired: Paired) -> Described:
    close = [place for place in paired.order[0] if paired.close[0, place]]
    leaders, p_value = (
        [paired.names[place] for place in close],
        float(paired.against_best[0, close[1]]),
    )
    test = "" if np.isnan(p_value) else f" (p = {p_value:.2g} for the first two)"
    advice = "Score more rows, or choose on other grounds, such as cost or simplicity."
    message = f"The data cannot separate {quoted(leaders)}{test}."
    return message, {"advice": advice, "models": leaders, "p_value": p_value}


def _of_the_best(rule: Rule[Moments]) -> Rule[Paired]:
    return Rule(
        rule.kind,
        lambda p: np.take_along_axis(p.column(rule.applies), p.order[:, :1], axis=1)[:, 0],
        lambda p: rule.describe(p.moments[p.order[0, 0]]),
    )


PAIRED_RULES: tuple[Rule[Paired], ...] = (
    _of_the_best(CONSTANT_TARGET),
    _of_the_best(TOO_FEW_ROWS),
    Rule(kinds.TOO_FEW_ROWS, lambda p: (p.units == 1) & bool(p.cluster), _one_cluster),
    Rule(kinds.TOO_CLOSE, lambda p: p.close.sum(axis=1) > 1, _too_close),
    _of_the_best(WORSE_THAN_MEAN),
)
