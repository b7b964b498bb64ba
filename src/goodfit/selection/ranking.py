"""Ranking fits of the same rows within each group, as Burnham and Anderson (2002) do."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from goodfit.arrays import Bools, Floats, Ints, anywhere
from goodfit.data.labels import Labels
from goodfit.errors import GoodfitError
from goodfit.families.normal import KNOWN_ERRORS
from goodfit.frozen import lazy
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.metrics.metric import METRICS
from goodfit.metrics.moments import Moments
from goodfit.selection.comparability import check_same_rows, share_a_scale, share_weights
from goodfit.selection.cross_validation import comparable_errors
from goodfit.selection.scales import (
    is_whole_numbers,
    log_jacobian,
    loglik_of_counts,
    on_fitted_weights,
    whole_model,
)
from goodfit.selection.searched import Searched, chances_of_leads
from goodfit.solvers.nonlinear.effects import LEVEL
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
    as_counts: bool  # continuous models are scored by the probability of y ± ½
    searches: tuple[Searched, ...]

    @classmethod
    def of(cls, criterion: str, solutions: Mapping[str, Solution], whole: bool) -> "Ranking":
        """With `whole`, a grouped fit counts as one model of all its rows."""
        check_same_rows(solutions)
        same_scale, each = share_a_scale(solutions), list(solutions.values())
        moments = [whole_model(s) if whole and len(s) > 1 else s.moments for s in each]
        errors = comparable_errors(each, same_scale, whole) if criterion == "cv" else None
        mixed = not same_scale or len({solution.family for solution in each}) > 1
        as_counts = mixed and is_whole_numbers(each[0])
        if not as_counts and len({solution.family.is_discrete for solution in each}) > 1:
            raise GoodfitError(
                "A probability and a density cannot be compared unless y is whole numbers. "
                "Compare the counts themselves."
            )
        for place, solution in enumerate(each):
            own, added = (
                moments[place],
                (lambda values: values.sum(keepdims=True)) if whole else np.asarray,
            )
            if (honest := on_fitted_weights(solution)) is not None and not share_weights(each):
                loglik = likelihood.loglik(whole_model(solution, honest) if whole else honest)
            elif (
                as_counts and not solution.family.is_discrete and solution.moments.rank is not None
            ):
                pooled = solution.family.is_least_squares and len(own) < len(solution)
                loglik = added(
                    loglik_of_counts(
                        solution, likelihood.further(own if pooled else solution.moments)
                    )
                )
            elif not same_scale:
                loglik = likelihood.loglik(own) + added(log_jacobian(solution, criterion != "cv"))
            else:
                continue
            moments[place] = replace(own, compared_loglik=loglik + 0 * own.weight)
        searches = tuple(map(Searched.of, each, map(len, moments)))
        return cls(criterion, tuple(moments), errors, solutions, same_scale, as_counts, searches)

    def group(self, index: int, solutions: Mapping[str, Solution]) -> "Ranking":
        one = slice(index, index + 1)
        errors = None if self.cv_errors is None else self.cv_errors[one]
        return replace(
            self,
            moments=tuple(t[one] for t in self.moments),
            cv_errors=errors,
            solutions=solutions,
            searches=tuple(own.at(one) for own in self.searches),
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
    def exact(self) -> Bools:
        """Which fits have no scatter left, and so a likelihood without bound."""
        bounded = [
            self.cv_errors is None and (self.as_counts or t.family.known_dispersion)
            for t in self.moments
        ]
        return np.asarray(
            np.column_stack([metrics.is_exact(t) for t in self.moments]) & ~np.array(bounded)
        )

    @lazy
    def deltas(self) -> Floats:
        values, exact = self.values, self.exact & self.ranked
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
                    exact,
                    penalty,
                    np.where(exact.any(axis=1, keepdims=True), values + np.inf, values),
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
    def chances(self) -> Floats:
        """How often noise would give the winner its lead over each model, if it searched more."""
        if self.cv_errors is not None:
            return np.full(self.values.shape, np.nan)  # held-out rows charge for any search
        return chances_of_leads(self.searches, self.moments, self.winners)

    @lazy
    def outsearched(self) -> Bools:
        """Which models trail the winner by no more than its search would gain on noise."""
        return np.asarray((self.chances > LEVEL) & self.ranked)

    @lazy
    def close(self) -> Bools:
        """Which models the data cannot separate from the best.

        They are within 2, or 2% of the cv error, or what the winner's search could gain.
        """
        margin = (
            2.0
            if self.cv_errors is None
            else 0.02 * np.fmin.reduce(self.values, axis=1, keepdims=True)
        )
        near = (self.deltas < margin) & ~(self.exact & (self.deltas > 0))
        return np.asarray(near | self.outsearched)

    def table(self) -> dict[str, Any]:
        """Return a row for each group and model, the best of each group first."""

        def arranged(values: Floats) -> Any:
            return np.take_along_axis(values, self.order, axis=1).ravel()

        k = np.column_stack([likelihood.charged(t) for t in self.moments])
        columns = {"n": self.column("n"), "k": k}
        columns |= {name: self.column(name) for name in ("loglik", "aic", "aicc", "bic")}
        if self.cv_errors is not None:
            columns["cv_rmse"] = self.cv_errors
        columns |= {"delta": self.deltas, "weight": self.weights}
        columns |= {name: self.column(name) for name in ("sigma", "rmse", "r2", "r2_adjusted")}
        if any(t.deviances for t in self.moments):
            columns["r2_deviance"] = self.column("r2_deviance")
        if any(t.family == KNOWN_ERRORS for t in self.moments):
            columns |= {name: self.column(name) for name in ("chi2", "chi2_reduced", "chi2_p")}
        models = Labels(self.order.ravel(), np.array(self.names, object))
        return {"model": models} | {name: arranged(values) for name, values in columns.items()}
