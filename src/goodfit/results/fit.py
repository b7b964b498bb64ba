"""One fitted line or curve."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.containers import as_array
from goodfit.data.numbers import as_floats
from goodfit.errors import GoodfitError
from goodfit.findings import Finding
from goodfit.frozen import Frozen, lazy
from goodfit.inference import bands, calibration, influence, parameters
from goodfit.inference.anova import TermSums
from goodfit.inference.deviance_table import deviance_table
from goodfit.inference.open_ends import unbounded
from goodfit.inference.prediction import new_rows, where_determined
from goodfit.inference.shapley import shapley
from goodfit.models.spec import Spec, as_name, given
from goodfit.results.base import Tables
from goodfit.results.estimates import Estimates
from goodfit.results.measured import FIT_METRICS, SCORE_METRICS, Modelled
from goodfit.results.score import Assessed, Score
from goodfit.solvers.linear.generalised import GeneralisedSolution
from goodfit.solvers.linear.solution import LinearSolution
from goodfit.solvers.solution import Solution


class Fit(Estimates, Assessed, Modelled[float, int, bool]):
    """One fitted line or curve."""

    def __init__(self, solution: Solution, spec: Spec) -> None:
        rows = solution.rows
        vars(self).update(
            _solution=solution,
            spec=spec,
            moments=solution.moments,
            _selection=rows.selection,
            _from_pandas=rows.from_pandas,
        )

    @property
    def response(self) -> str:
        """The left side of the model."""
        return self._solution.response.name

    @property
    def predictors(self) -> tuple[str, ...]:
        """The names that were taken as columns."""
        return self._solution.mean.predictors.names

    @property
    def link(self) -> str:
        """The function of the mean that a formula is linear in, such as "identity" or "log"."""
        return self._solution.link.name

    @property
    def cov(self) -> str:
        """The kind of standard errors: "classical", "HC0" to "HC3", or "cluster"."""
        return self._solution.sandwich.kind if self._solution.sandwich else "classical"

    @property
    def converged(self) -> bool:
        """Whether a minimum was found. If not, parameters and metrics are NaN."""
        return bool(self._solution.converged[0])

    @property
    def findings(self) -> tuple[Finding, ...]:
        return (*self._solution.findings, *map(unbounded, self._open_ends.values()))

    def _linear(self, what: str) -> LinearSolution:
        if not isinstance(self._solution, LinearSolution):
            raise GoodfitError(f"{what} belongs to linear models ('y ~ x'), and this is not one.")
        return self._solution

    def _least_squares(self, what: str) -> LinearSolution:
        solution = self._linear(what)
        if not solution.is_linear:
            raise GoodfitError(
                f"{what} belongs to least squares, with no link or offset. See table('anova')."
            )
        return solution

    @property
    def has_constant(self) -> bool:
        """Whether a constant lies in a linear model's span, however the formula spells it."""
        return bool(self._linear("has_constant").solved.has_constant[0])

    @property
    def r2_with_intercept(self) -> float:
        """The centered R² that a linear model would reach with an intercept added."""
        solution = self._linear("r2_with_intercept")
        if not solution.is_linear:
            return self.r2 if self.has_constant else math.nan
        return 1 - float(solution.solved.fvu_with_constant[0])

    @lazy
    def f_test(self) -> parameters.FTest:
        """The overall F test; `against` says whether of the mean or of zero."""
        return parameters.overall_f(self._solution)

    @property
    def hat(self) -> Any:
        """H, which turns y into the fitted values, as a SciPy linear operator."""
        return influence.hat_operator(self._least_squares("The hat operator"))

    @property
    def residual_maker(self) -> Any:
        """M = I - H, which turns y into the residuals, as a SciPy linear operator."""
        return influence.residual_maker(self._least_squares("The residual maker"))

    @property
    def fitted(self) -> Floats:
        """The model's value for each row that was used."""
        return influence.each_row(self.solution(), self._solution.predict)

    @property
    def residuals(self) -> Floats:
        """Observed minus fitted, for each row that was used."""
        return influence.each_row(self.solution(), self._solution.residuals)

    @property
    def leverage(self) -> Floats:
        """How strongly each row pulls the fit to itself, from 0 to 1."""
        return influence.each_row(self.solution(), self._solution.leverage)

    @lazy
    def _left_out(self) -> tuple[float, float]:
        return influence.press(self.solution())

    @property
    def press(self) -> float:
        """Σw(e/(1 - h))²; for a curve, its linear approximation."""
        return self._left_out[0]

    @property
    def r2_predicted(self) -> float:
        """1 - press/tss: the R² of predicting each row from all the others."""
        return self._left_out[1]

    def predict(self, data: Any, *, original_scale: bool = False) -> Floats:
        """Return the model's value for each new row.

        Parameters
        ----------
        data : table, path or array
            The new rows. A bare array is the only predictor, or has a column for each.
        original_scale : bool, default False
            Whether to undo a transform of the response.

        Returns
        -------
        array
            NaN for a row with a gap.
        """
        solution = self._solution
        if not solution.is_fitted:
            raise GoodfitError(f"{self.model} was fitted elsewhere. Use its own predict.")
        chunk = new_rows(solution, data)
        predicted = solution.predict(chunk) * where_determined(solution, chunk)
        return bands.original_scale(solution, predicted, chunk) if original_scale else predicted

    def bands(self, data: Any, level: float = 0.95, *, weights: Any = None) -> Any:
        """Return predictions, with intervals for the curve and for new observations.

        Parameters
        ----------
        data : table, path or array
            The new rows. A bare array is the only predictor, or has a column for each.
        level : float, default 0.95
            The coverage of the intervals.
        weights : array, optional
            The weights of the new observations; by default they follow those of the fit.

        Returns
        -------
        DataFrame
            predicted, std_error, low, high, prediction_low and prediction_high.
        """
        return self._frame(self.band_columns(data, level, weights))

    def band_columns(self, data: Any, level: float = 0.95, weights: Any = None) -> dict[str, Any]:
        """Return `bands` as a mapping of arrays.

        Parameters
        ----------
        data : table, path or array
            The new rows. A bare array is the only predictor, or has a column for each.
        level : float, default 0.95
            The coverage of the intervals.
        weights : array, optional
            The weights of the new observations; by default they follow those of the fit.
        """
        chunk = new_rows(self._solution, data, weights)
        found = bands.bands(self._solution, chunk, level)
        known = where_determined(self._solution, chunk)
        return {name: values * known for name, values in found._asdict().items() if name != "level"}

    def invert(self, y: Any, level: float = 0.95, *, replicates: int = 1) -> Any:
        """Return the x that gives each y, as in reading unknowns off a standard curve.

        Parameters
        ----------
        y : number or array
            The readings, on the original scale. For the binomial family, probabilities: 0.5 gives
            the LD50.
        level : float, default 0.95
            The coverage of the intervals.
        replicates : int, default 1
            How many readings each y is the mean of.

        Returns
        -------
        DataFrame
            y, x, low, high, and a status such as "ok" or "extrapolated".
        """
        return self._frame(self.inverse_columns(y, level, replicates))

    def inverse_columns(self, y: Any, level: float = 0.95, replicates: int = 1) -> dict[str, Any]:
        """Return `invert` as a mapping of columns.

        Parameters
        ----------
        y : number or array
            The readings, on the original scale.
        level : float, default 0.95
            The coverage of the intervals.
        replicates : int, default 1
            How many readings each y is the mean of.
        """
        targets = as_array(y).reshape(-1)
        if targets.dtype.kind not in "biuf" or replicates < 1:
            raise GoodfitError("invert takes numbers, and replicates from 1 up.")
        return calibration.invert(self._solution, as_floats(targets), level, replicates)

    def shares(self, seed: int = 0) -> Mapping[str, float]:
        """Return each term's Shapley (LMG) share of R².

        Parameters
        ----------
        seed : int
            Seeds the orders that are sampled when there are more than 15 terms.

        Returns
        -------
        mapping
            The shares by term. `table("shares")` has their sampling errors too.
        """
        columns = self._share_columns(seed)
        return Frozen(zip(columns["term"], columns["share"].tolist(), strict=True))

    def _share_columns(self, seed: int = 0) -> dict[str, Any]:
        solution = self._least_squares("A share of R²")
        shares, errors = shapley(solution, seed)
        names = [term.name for term in solution.mean.terms]
        return {"term": names, "share": shares, "error": errors}

    def cross_validate(
        self,
        folds: int | None = None,
        *,
        by: Any = None,
        order: Any = None,
        seed: int = 0,
    ) -> Score:
        """Score predictions of rows that the fit has not seen. By default each is left out in turn.

        Parameters
        ----------
        folds : int, optional
            How many folds to deal the rows, or the labels of `by`, into.
        by : str or array, optional
            Labels whose rows are held out together.
        order : str or array, optional
            An order, such as the time, in which each block is predicted from those before it.
        seed : int
            Seeds the dealing.

        Returns
        -------
        Score
            Of all the held-out predictions, pooled.
        """
        from goodfit.selection.cross_validation import cross_validate

        moments, found = cross_validate(self.solution(), folds, by, order, seed)
        options = given(
            folds=folds, by=as_name(by, "labels"), order=as_name(order, "order"), seed=seed or None
        )
        spec = Spec(".cross_validate", self.spec, options=options)
        return Score(moments, spec, (self.response, "held-out predictions"), found)

    def _contents(self, level: float) -> dict[str, Any]:
        names = ["model", "kind", "response", "predictors", "weights", "cov", "converged", "n"]
        names += ["params", "std_errors", "t_values", "p_values", *FIT_METRICS, *SCORE_METRICS]
        names += ["family", "link", "family_params", *self._further_metrics(True)]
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
            "anova": self._anova_columns,
            "shares": self._share_columns,
            "standards": lambda: calibration.standards(self.solution(), level),
        }

    def _anova_columns(self) -> dict[str, Any]:
        if isinstance(self._solution, GeneralisedSolution):
            return deviance_table(self._solution)
        return TermSums(self._linear("An analysis of variance")).table()

    def _model_columns(self) -> dict[str, Any]:
        names = "n", *FIT_METRICS, *SCORE_METRICS, *self._further_metrics()
        further = {name: np.array([value]) for name, value in self.family_params.items()}
        return {"model": [self.model], **self._metric_columns(names), **further}
