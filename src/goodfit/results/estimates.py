"""The parameters of one fit, with their errors, tests and intervals."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from goodfit.arrays import Floats
from goodfit.frozen import Frozen, lazy
from goodfit.inference import parameters
from goodfit.inference.open_ends import OpenEnds, open_ends
from goodfit.results.base import Result
from goodfit.solvers.solution import Solution


class Estimate(NamedTuple):
    estimate: float
    std_error: float
    low: float
    high: float


class Solved(Result):
    """What one fit and a fit by groups share: the solution behind them."""

    _solution: Solution

    def solution(self) -> Solution:
        """Return the internal view of the rows, once it is sure that they have not changed."""
        return self._solution.checked()

    @lazy
    def _open_ends(self) -> dict[int, OpenEnds]:
        return open_ends(self._solution)

    @property
    def model(self) -> str:
        """The model as text."""
        return self._solution.model

    @property
    def kind(self) -> str:
        """One of "linear", "curve", or "predictions" for another library's model."""
        return self._solution.mean.kind


class Estimates(Solved):
    def _by_name(self, values: Any) -> Mapping[str, Any]:
        return Frozen(zip(self._solution.mean.params, values))  # noqa: B905  (strict= is slow)

    @lazy
    def params(self) -> Mapping[str, float]:
        """The estimates, by name. An aliased coefficient, or one of a failed fit, is NaN."""
        return self._by_name(self._solution.estimates[0].tolist())

    @lazy
    def std_errors(self) -> Mapping[str, float]:
        """The estimates' standard errors, by name."""
        return self._by_name(self._solution.std_errors[0].tolist())

    @lazy
    def t_values(self) -> Mapping[str, float]:
        """Each estimate over its standard error."""
        return self._by_name(parameters.t_tests(self._solution)[0].tolist())

    @lazy
    def p_values(self) -> Mapping[str, float]:
        """The two-sided p-value of each parameter being zero."""
        return self._by_name(parameters.t_tests(self._solution)[1].tolist())

    @property
    def fixed(self) -> tuple[str, ...]:
        """The parameters that were not estimated but given."""
        return self._solution.fixed

    @property
    def covariance(self) -> Floats:
        """The covariance matrix of the estimates, in the order of `params`."""
        return parameters.covariance(self._solution)

    @property
    def correlation(self) -> Floats:
        """The correlation matrix of the estimates, in the order of `params`."""
        return parameters.correlation(self._solution)

    @property
    def interval_method(self) -> str:
        """What `intervals()` uses by default: "profile" or "wald"."""
        return parameters.default_method(self._solution)

    @lazy
    def _limits(self) -> dict[tuple[float, str], Floats]:
        return {}

    def intervals(
        self, level: float = 0.95, *, method: str | None = None
    ) -> Mapping[str, tuple[float, float]]:
        """Return each parameter's confidence interval.

        Parameters
        ----------
        level : float, default 0.95
            The coverage of the intervals.
        method : {"profile", "wald"}, optional
            By profile likelihood, or from the standard errors. The default is `interval_method`.

        Returns
        -------
        mapping
            (low, high) by name. An end is infinite where the data set no limit.
        """
        key = level, method or self.interval_method
        if key not in self._limits:
            limits = parameters.intervals(self._solution, *key)
            if self._solution.shared:
                # A standard error cannot show an open end.
                ends = open_ends(self._solution, level).get(0, {})
                pairs = zip(self.params, limits, strict=True)
                limits = np.array([ends.get(name, usual) for name, usual in pairs])
            self._limits[key] = limits
        return self._by_name(map(tuple, self._limits[key].tolist()))

    def derived(self, level: float = 0.95, *, method: str | None = None) -> Mapping[str, Estimate]:
        """Return a library curve's derived quantities, such as a half-life.

        Parameters
        ----------
        level : float, default 0.95
            The coverage of the intervals.
        method : {"profile", "wald"}, optional
            By profile likelihood, or from the standard errors. The default is `interval_method`.

        Returns
        -------
        mapping
            (estimate, std_error, low, high) by name; empty for other models.
        """
        if not self._solution.derived:
            return Frozen()
        found = parameters.derived(self._solution, self.intervals(level, method=method), level)
        return Frozen({name: Estimate(*values) for name, values in found.items()})

    def _correlation_columns(self) -> dict[str, Any]:
        return {"(parameter)": list(self.params), **self._by_name(self.correlation)}

    def _parameter_columns(self, level: float) -> dict[str, Any]:
        derived, limits = self.derived(level), self.intervals(level)
        own = [(self.params[n], self.std_errors[n], *limits[n]) for n in self.params]
        estimate, error, low, high = np.array([*own, *derived.values()]).reshape(-1, 4).T
        untested = [np.nan] * len(derived)
        return {
            "parameter": [*self.params, *derived],
            "estimate": estimate,
            "std_error": error,
            "low": low,
            "high": high,
            "t": np.array([*self.t_values.values(), *untested]),
            "p_value": np.array([*self.p_values.values(), *untested]),
        }
