"""Putting fits of the same rows on one scale, and ranking them within each group."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import add

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.data.numbers import as_floats
from goodfit.errors import GoodfitError
from goodfit.inference.bands import measured_column, original_scale
from goodfit.kernels.compiled import Bools, Floats, Ints
from goodfit.kernels.segments import group_sums
from goodfit.metrics import definitions as metrics
from goodfit.metrics import folding, likelihood
from goodfit.metrics.moments import METRICS, Totals
from goodfit.solvers.solution import Solution


def log_jacobian(solution: Solution, strict: bool) -> Floats:
    """Return each group's Σ ln|g'(y)| for the transform g. It can be NaN unless `strict`."""
    response, column = solution.response, measured_column(solution)
    if response.expression.bare_column:
        return np.zeros(len(solution))

    def fold(chunk: Chunk) -> Floats:
        slopes = response.unchecked(chunk, column)
        faults = ~np.isfinite(slopes) | (slopes == 0)
        if strict and faults.any():
            raise GoodfitError(
                f"{response.name} has a zero or infinite slope {response.locate(chunk, faults)}, "
                "so its likelihood has no value on the original scale. Use criterion='cv'."
            )
        logs = np.log(np.abs(np.where(faults, np.nan, slopes)))
        return group_sums(np.column_stack([logs, slopes > 0, slopes < 0]), chunk.starts)

    logs, rising, falling = solution.observations.fold(fold, add).T
    if (rising * falling).any():
        raise GoodfitError(
            f"{response.name} both rises and falls with {column} over these rows, so it cannot be "
            "compared with a model on another scale. Use a monotone transform."
        )
    return np.asarray(logs)


def on_original_scale(solution: Solution) -> Totals:
    """Return the unweighted errors of the back-transformed predictions."""
    column = measured_column(solution)

    def fold(chunk: Chunk) -> np.ndarray:
        predicted = original_scale(solution, solution.predict(chunk), chunk)
        return folding.fold_sorted(as_floats(chunk.values[column]), predicted, None, chunk.starts)

    moments = solution.observations.fold(fold, folding.merged)
    moments["weight"][moments["n"] < solution.observations.n] = np.nan
    return Totals(moments)


def whole_model(solution: Solution) -> Totals:
    """Return the totals of a grouped fit as one model of all its rows, with one variance."""
    totals = solution.totals
    moments = folding.pooled(totals.moments)
    rank = totals.n.sum() - totals.pooled_error[1] if totals.pooled_error else totals.p.sum()
    return Totals(moments, np.array([rank]), None, np.array([np.sum(totals.log_weights)]))


@dataclass(frozen=True)
class Ranking:
    """Arrays are (group, model)."""

    criterion: str
    totals: tuple[Totals, ...]  # with any Jacobian in their likelihoods
    cv_errors: Floats | None
    sizes: Ints  # parameters as written, which settle a tie

    @classmethod
    def of(
        cls,
        criterion: str,
        totals: list[Totals],
        jacobians: list[Floats],
        cv_errors: Floats | None,
        sizes: Ints,
    ) -> "Ranking":
        adjusted = [
            replace(t, log_weights=t.log_weights + 2 * j)
            for t, j in zip(totals, jacobians, strict=True)
        ]
        return cls(criterion, tuple(adjusted), cv_errors, sizes)

    def __getitem__(self, groups: slice) -> "Ranking":
        errors = None if self.cv_errors is None else self.cv_errors[groups]
        return Ranking(self.criterion, tuple(t[groups] for t in self.totals), errors, self.sizes)

    def column(self, name: str) -> Floats:
        return np.column_stack([METRICS[name](totals) for totals in self.totals])

    @cached_property
    def values(self) -> Floats:
        return self.column(self.criterion) if self.cv_errors is None else self.cv_errors

    @cached_property
    def ranked(self) -> Bools:
        return ~np.isnan(self.values)

    @cached_property
    def decided(self) -> Bools:
        return np.asarray(self.ranked.sum(axis=1) >= 2)

    @cached_property
    def deltas(self) -> Floats:
        values = self.values
        exact = np.column_stack([metrics.is_exact(totals) for totals in self.totals]) & self.ranked
        with np.errstate(all="ignore"):
            if exact.any():
                # Rounding must not choose among exact fits: their likelihoods tie.
                k, n = self.column("k"), self.totals[0].n[:, None]
                penalty = (
                    likelihood.PENALTIES[self.criterion](k, n)
                    if self.cv_errors is None
                    else 1e-300 * k
                )
                values = np.where(
                    exact, penalty, np.where(exact.any(axis=1)[:, None], values + np.inf, values)
                )
                values = np.where(self.ranked & np.isnan(values), np.inf, values)
            deltas = values - np.fmin.reduce(values, axis=1, keepdims=True)
        return np.where(self.decided[:, None], deltas, np.nan)

    @cached_property
    def weights(self) -> Floats:
        support = np.exp(-self.deltas / 2) * (1 if self.cv_errors is None else np.nan)
        with np.errstate(all="ignore"):
            return np.asarray(support / np.nansum(support, axis=1, keepdims=True))

    @cached_property
    def order(self) -> Ints:
        """The models from best to worst, the unranked last."""
        gaps = np.where(self.decided[:, None], self.deltas, self.values)
        if self.cv_errors is None:
            gaps = gaps + 1e-9 * self.sizes
        return np.argsort(gaps, axis=1, kind="stable")

    @cached_property
    def close(self) -> Bools:
        """Which models the data cannot separate from the best: within 2, or 2% of the cv error."""
        margin = (
            2.0
            if self.cv_errors is None
            else 0.02 * np.fmin.reduce(self.values, axis=1, keepdims=True)
        )
        exact = np.column_stack([metrics.is_exact(totals) for totals in self.totals])
        return np.asarray((self.deltas < margin) & ~(exact & (self.deltas > 0)))
