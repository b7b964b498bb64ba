"""One fitted line or curve."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from goodfit.data.containers import as_array
from goodfit.data.numbers import as_floats
from goodfit.errors import GoodfitError
from goodfit.findings import Finding
from goodfit.frozen import Frozen
from goodfit.inference import bands, calibration, influence, parameters
from goodfit.inference.anova import TermSums
from goodfit.inference.prediction import new_rows, where_determined
from goodfit.inference.shapley import shapley
from goodfit.kernels.compiled import Floats
from goodfit.results.base import Tables
from goodfit.results.measured import FIT_METRICS, SCORE_METRICS
from goodfit.results.score import Assessed, Score
from goodfit.results.solved import Solved
from goodfit.solvers.given import GivenSolution
from goodfit.solvers.linear.solve import LinearSolution
from goodfit.solvers.nonlinear.solve import CurveSolution


class Estimate(NamedTuple):
    estimate: float
    std_error: float
    low: float
    high: float


class Fit(Solved[float], Assessed):
    @property
    def response(self) -> str:
        return self._solution.response.name

    @property
    def predictors(self) -> tuple[str, ...]:
        """The names that were taken as columns."""
        return self._solution.predictors.names

    @property
    def weights(self) -> str | None:
        weights = self._solution.observations.request.weights
        return weights.name if weights else None

    @property
    def cov(self) -> str:
        return self._solution.errors.kind if self._solution.errors else "classical"

    @property
    def cluster(self) -> str | None:
        return self._cluster

    @property
    def converged(self) -> bool:
        return bool(self._solution.converged[0])

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self._solution.findings

    def _by_name(self, values: Any) -> Mapping[str, Any]:
        return Frozen(zip(self._solution.names, values, strict=True))

    @cached_property
    def params(self) -> Mapping[str, float]:
        return self._by_name(self._solution.estimates[0].tolist())

    @cached_property
    def std_errors(self) -> Mapping[str, float]:
        return self._by_name(self._solution.std_errors[0].tolist())

    @cached_property
    def t_values(self) -> Mapping[str, float]:
        return self._by_name(parameters.t_tests(self._solution)[0].tolist())

    @cached_property
    def p_values(self) -> Mapping[str, float]:
        return self._by_name(parameters.t_tests(self._solution)[1].tolist())

    @property
    def fixed(self) -> tuple[str, ...]:
        """The parameters that were not estimated but given."""
        solution = self._solution
        return (
            tuple(solution.named(~solution.free[None]))
            if isinstance(solution, CurveSolution)
            else ()
        )

    @property
    def covariance(self) -> Floats:
        return parameters.covariance(self._solution)

    @property
    def correlation(self) -> Floats:
        return parameters.correlation(self._solution)

    @property
    def interval_method(self) -> str:
        """What `intervals()` uses by default: "profile" or "wald"."""
        return parameters.default_method(self._solution)

    @cached_property
    def _limits(self) -> dict[tuple[float, str], Floats]:
        return {}

    def intervals(
        self, level: float = 0.95, *, method: str | None = None
    ) -> Mapping[str, tuple[float, float]]:
        """Return each parameter's (low, high): by profile likelihood for curves, or "wald"."""
        key = level, method or self.interval_method
        if key not in self._limits:
            self._limits[key] = parameters.intervals(self._solution, *key)
        return self._by_name(map(tuple, self._limits[key].tolist()))

    def derived(self, level: float = 0.95, *, method: str | None = None) -> Mapping[str, Estimate]:
        """Return a library curve's derived quantities, such as a half-life, with intervals."""
        if not (isinstance(self._solution, CurveSolution) and self._solution.derived):
            return Frozen()
        found = parameters.derived(self._solution, self.intervals(level, method=method), level)
        return Frozen({name: Estimate(*values) for name, values in found.items()})

    def _linear(self, what: str) -> LinearSolution:
        if not isinstance(self._solution, LinearSolution):
            raise GoodfitError(f"{what} belongs to linear models ('y ~ x'), and this is not one.")
        return self._solution

    @property
    def has_constant(self) -> bool:
        """Whether a constant lies in a linear model's span, however the formula spells it."""
        return bool(self._linear("has_constant").has_constant[0])

    @property
    def r2_with_intercept(self) -> float:
        return 1 - float(self._linear("r2_with_intercept").fvu_with_constant[0])

    @cached_property
    def f_test(self) -> parameters.FTest:
        """The overall F test; `against` says whether of the mean or of zero."""
        return parameters.overall_f(self._solution)

    @property
    def hat(self) -> Any:
        return influence.hat_operator(self._linear("The hat operator"))

    @property
    def residual_maker(self) -> Any:
        return influence.residual_maker(self._linear("The residual maker"))

    @property
    def fitted(self) -> Floats:
        """The model's value for each row that was used."""
        return influence.each_row(self.solution(), self._solution.predict)

    @property
    def residuals(self) -> Floats:
        return influence.each_row(self.solution(), self._solution.residuals)

    @property
    def leverage(self) -> Floats:
        return influence.each_row(self.solution(), self._solution.leverage)

    @cached_property
    def _left_out(self) -> tuple[float, float]:
        return influence.press(self.solution())

    @property
    def press(self) -> float:
        """Σw(e/(1 - h))²; for a curve, its linear approximation."""
        return self._left_out[0]

    @property
    def r2_predicted(self) -> float:
        return self._left_out[1]

    def predict(self, data: Any, *, original_scale: bool = False) -> Floats:
        """Return the model's value for each row, on the fitted scale unless `original_scale`."""
        solution = self._solution
        if isinstance(solution, GivenSolution):
            if solution.predictor is None:
                raise GoodfitError(f"{self.model} was fitted elsewhere. Use its own predict.")
            return as_floats(as_array(solution.predictor(data))).reshape(-1)
        chunk = new_rows(solution, data)
        predicted = solution.predict(chunk) * where_determined(solution, chunk)
        return bands.original_scale(solution, predicted, chunk) if original_scale else predicted

    def bands(self, data: Any, level: float = 0.95, *, weights: Any = None) -> Any:
        """Return a table of predictions, with intervals for the curve and for new observations."""
        return self._frame(self.band_columns(data, level, weights))

    def band_columns(self, data: Any, level: float = 0.95, weights: Any = None) -> dict[str, Any]:
        chunk = new_rows(self._solution, data, weights)
        found = bands.bands(self._solution, chunk, level)
        known = where_determined(self._solution, chunk)
        f = found.predicted * known
        return {
            "predicted": f,
            "std_error": found.std_error * known,
            "low": f - found.confidence,
            "high": f + found.confidence,
            "prediction_low": f - found.prediction,
            "prediction_high": f + found.prediction,
        }

    def invert(self, y: Any, level: float = 0.95, *, replicates: int = 1) -> Any:
        """Return a table of the x that gives each y (a mean of `replicates`), with intervals."""
        return self._frame(self.inverse_columns(y, level, replicates))

    def inverse_columns(self, y: Any, level: float = 0.95, replicates: int = 1) -> dict[str, Any]:
        targets = as_array(y).reshape(-1)
        if targets.dtype.kind not in "biuf" or replicates < 1:
            raise GoodfitError("invert takes numbers, and replicates from 1 up.")
        return calibration.invert(self._solution, as_floats(targets), level, replicates)

    def shares(self, seed: int = 0) -> Mapping[str, float]:
        """Return each term's Shapley (LMG) share of R²; `table("shares")` has sampling errors."""
        columns = self._share_columns(seed)
        return Frozen(zip(columns["term"], columns["share"].tolist(), strict=True))

    def _share_columns(self, seed: int = 0) -> dict[str, Any]:
        solution = self._linear("A share of R²")
        shares, errors = shapley(solution, seed)
        names = [term.name for term in solution.design.terms]
        return {"term": names, "share": shares, "error": errors}

    def cross_validate(
        self,
        folds: int | None = None,
        *,
        by: Any = None,
        order: Any = None,
        seed: int = 0,
    ) -> Score:
        """Return the pooled score of held-out predictions.

        By default each row is left out in turn. `folds` asks for k-fold, `by` keeps the rows of
        each label together, and `order` predicts each block from those before it. Either is a
        column's name or an array.
        """
        from goodfit.selection.cross_validation import cross_validate

        totals, found = cross_validate(self.solution(), folds, by, order, seed)
        return Score(totals, notes=found, names=(self.response, "held-out predictions"))

    def _contents(self, level: float) -> dict[str, Any]:
        names = ["model", "kind", "response", "predictors", "weights", "cov", "converged", "n"]
        names += ["params", "std_errors", "t_values", "p_values", *FIT_METRICS, *SCORE_METRICS]
        if self.kind == "linear":
            names += ["has_constant", "r2_with_intercept", "f_test"]
        contents = {name: getattr(self, name) for name in names}
        limits = {"intervals": self.intervals(level), "derived": self.derived(level)}
        return {**contents, "level": level, **limits}

    def _tables(self, level: float) -> Tables:
        return {
            "parameters": partial(self._parameter_columns, level),
            "model": self._model_columns,
            "rows": lambda: influence.row_table(self.solution()),
            "correlation": self._correlation_columns,
            "anova": lambda: TermSums(self._linear("An analysis of variance")).table(),
            "shares": self._share_columns,
            "standards": lambda: calibration.standards(self.solution(), level),
        }

    def _model_columns(self) -> dict[str, Any]:
        return {"model": [self.model], **self._metric_columns(("n", *FIT_METRICS, *SCORE_METRICS))}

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
