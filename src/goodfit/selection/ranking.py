"""Ranking fits of the same rows within each group, as Burnham and Anderson (2002) do."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from goodfit.arrays import Bools, Floats, Ints, anywhere
from goodfit.data.labels import Labels
from goodfit.frozen import lazy
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.metrics.metric import METRICS
from goodfit.metrics.moments import Moments
from goodfit.selection.comparability import check_same_rows, share_a_scale
from goodfit.selection.cross_validation import comparable_errors
from goodfit.selection.scales import log_jacobian, whole_model
from goodfit.solvers.solution import Solution

CRITERION_NAMES = {"aicc": "AICc", "aic": "AIC", "bic": "BIC", "cv": "cross-validation"}


@dataclass(frozen=True)
class Ranking:
    """Arrays are (group, model)."""

    criterion: str
    moments: tuple[Moments, ...]  # with any Jacobian in their likelihoods
    cv_errors: Floats | None
    solutions: Mapping[str, Solution]
    same_scale: bool  # of the responses

    @classmethod
    def of(cls, criterion: str, solutions: Mapping[str, Solution], whole: bool) -> "Ranking":
        """With `whole`, a grouped fit counts as one model of all its rows."""
        check_same_rows(solutions)
        same_scale, each = share_a_scale(solutions), list(solutions.values())
        moments = [whole_model(s) if whole and len(s) > 1 else s.moments for s in each]
        errors = comparable_errors(each, same_scale, whole) if criterion == "cv" else None
        for place, solution in enumerate(() if same_scale else each):
            jacobian = log_jacobian(solution, strict=criterion != "cv")
            logs = moments[place].sum_log_weights + 2 * (jacobian.sum() if whole else jacobian)
            moments[place] = replace(moments[place], log_weights=logs)
        return cls(criterion, tuple(moments), errors, solutions, same_scale)

    def group(self, index: int, solutions: Mapping[str, Solution]) -> "Ranking":
        one = slice(index, index + 1)
        errors = None if self.cv_errors is None else self.cv_errors[one]
        return Ranking(
            self.criterion, tuple(t[one] for t in self.moments), errors, solutions, self.same_scale
        )

    @property
    def names(self) -> list[str]:
        return list(self.solutions)

    @property
    def n(self) -> Ints:
        return metrics.n.column(self.moments[0])  # type: ignore[no-any-return]

    def of_groups(self, flags: Any) -> Bools:
        """Return a solution's flags by the groups of the ranking, which may be one for them all."""
        return np.broadcast_to(flags if len(self.n) > 1 else anywhere(flags), len(self.n))

    @lazy
    def winners(self) -> Ints:
        """Each group's best model; one past the last where nothing wins."""
        return np.where(self.decided, self.order[:, 0], len(self.solutions))

    def column(self, name: str) -> Floats:
        return np.column_stack([METRICS[name].column(moments) for moments in self.moments])

    @lazy
    def values(self) -> Floats:
        return self.column(self.criterion) if self.cv_errors is None else self.cv_errors

    @lazy
    def ranked(self) -> Bools:
        return ~np.isnan(self.values)

    @lazy
    def decided(self) -> Bools:
        return np.asarray(self.ranked.sum(axis=1) >= 2)

    @lazy
    def deltas(self) -> Floats:
        values = self.values
        exact = (
            np.column_stack([metrics.is_exact(moments) for moments in self.moments]) & self.ranked
        )
        with np.errstate(all="ignore"):
            if exact.any():
                # Rounding must not choose among exact fits: their likelihoods tie.
                k, n = self.column("k"), self.moments[0].n[:, None]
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

    @lazy
    def weights(self) -> Floats:
        support = np.exp(-self.deltas / 2) * (1 if self.cv_errors is None else np.nan)
        with np.errstate(all="ignore"):
            return np.asarray(support / np.nansum(support, axis=1, keepdims=True))

    @lazy
    def order(self) -> Ints:
        """The models from best to worst, the unranked last."""
        gaps = np.where(self.decided[:, None], self.deltas, self.values)
        if self.cv_errors is None:
            # The number of parameters as written settles a tie.
            gaps = gaps + 1e-9 * np.array([len(s.names) for s in self.solutions.values()])
        return np.argsort(gaps, axis=1, kind="stable")

    @lazy
    def close(self) -> Bools:
        """Which models the data cannot separate from the best: within 2, or 2% of the cv error."""
        margin = (
            2.0
            if self.cv_errors is None
            else 0.02 * np.fmin.reduce(self.values, axis=1, keepdims=True)
        )
        exact = np.column_stack([metrics.is_exact(moments) for moments in self.moments])
        return np.asarray((self.deltas < margin) & ~(exact & (self.deltas > 0)))

    def table(self) -> dict[str, Any]:
        """Return a row for each group and model, the best of each group first."""

        def arranged(values: Floats) -> Any:
            return np.take_along_axis(values, self.order, axis=1).ravel()

        k = self.column("rank") + np.array([len(t.family.further_params) for t in self.moments])
        columns = {"n": self.column("n"), "k": k}
        columns |= {name: self.column(name) for name in ("loglik", "aic", "aicc", "bic")}
        if self.cv_errors is not None:
            columns["cv_rmse"] = self.cv_errors
        columns |= {"delta": self.deltas, "weight": self.weights}
        columns |= {name: self.column(name) for name in ("sigma", "rmse", "r2", "r2_adjusted")}
        models = Labels(self.order.ravel(), np.array(self.names, object))
        return {"model": models} | {name: arranged(values) for name, values in columns.items()}
