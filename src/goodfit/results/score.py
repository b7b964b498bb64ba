"""The score of one set of predictions."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from goodfit.data.cleaning import Selection, rows_dropped
from goodfit.diagnostics.checks import Checked
from goodfit.errors import GoodfitError
from goodfit.findings import Finding
from goodfit.frozen import lazy
from goodfit.metrics.findings import SCORE_RULES
from goodfit.metrics.moments import Moments
from goodfit.models.spec import Spec
from goodfit.results.base import Tables
from goodfit.results.diagnosis import Diagnosis, check
from goodfit.results.measured import SCORE_METRICS, Measured
from goodfit.rules import findings_of
from goodfit.solvers.solution import Solution

# Printing may cost one more pass over so many rows.
ONE_PASS_ROWS = 1_000_000


class Assessed(Measured[float, int, bool]):
    """What a score and a fit share: one set of rows, which can be looked at again."""

    _selection: Selection | None

    @abstractmethod
    def solution(self) -> Solution:
        """Return the internal view of the rows, once it is sure that they have not changed."""

    @property
    def weights(self) -> str | None:
        """The column or expression that gave the weights, or the known errors."""
        weights = self._selection and (self._selection.weights or self._selection.following)
        return weights.name if weights else None

    @property
    def cluster(self) -> str | None:
        """The column of clusters that errors and intervals allow for."""
        return self._selection.cluster if self._selection else None

    @property
    def has_quick_interval(self) -> bool:
        """Whether `r2_interval()` needs no pass over many rows."""
        at_hand = math.isfinite(self.moments.e4[0]) and not self.cluster
        return math.isfinite(self.r2) and (at_hand or self.n <= ONE_PASS_ROWS)

    def r2_interval(
        self, level: float = 0.95, *, method: str = "analytic", seed: int = 0, resamples: int = 2000
    ) -> tuple[float, float]:
        """Return an interval for the population's R², assuming neither normal nor equal errors.

        Parameters
        ----------
        level : float, default 0.95
            The coverage of the intervals.
        method : {"analytic", "bootstrap"}
            The delta method (a jackknife, with clusters), or resampling the rows or clusters.
        seed : int
            Seeds the bootstrap.
        resamples : int
            How many the bootstrap draws.

        Returns
        -------
        low, high : float
            NaN where R² is undefined, or with too few rows or clusters.
        """
        from goodfit.inference.r2_interval import r2_interval

        return r2_interval(
            self.moments, self.solution, self.cluster, level, method, seed, resamples
        )

    def diagnose(self, order: Any = None) -> Diagnosis:
        """Check the residuals for shape, spread, outliers and normality.

        Parameters
        ----------
        order : str or array, optional
            A column, such as the time, along which to test for autocorrelation; "row" for the
            order in which the rows lie. Without it that check is not run.

        Returns
        -------
        Diagnosis
        """
        return Diagnosis(
            self, order, self._checked if order is None else check(self.solution, order)
        )

    @lazy
    def _checked(self) -> Checked:
        return check(self.solution, None)


class Score(Assessed):
    """How well some predictions match the observed values."""

    response: str  # the name of the observed values
    model: str  # and of the predictions
    _solution: Callable[[], Solution] | None
    _notes: tuple[Finding, ...]

    def __init__(
        self,
        moments: Moments,
        spec: Spec,
        names: tuple[str, str] = ("y", "predicted"),
        notes: Sequence[Finding] = (),
        solution: Callable[[], Solution] | None = None,
        selection: Selection | None = None,
        from_pandas: bool = False,
    ) -> None:
        vars(self).update(
            moments=moments,
            spec=spec,
            response=names[0],
            model=names[1],
            _notes=tuple(notes),
            _solution=solution,
            _selection=selection,
            _from_pandas=from_pandas,
        )

    @property
    def baseline(self) -> str | float | None:
        """The column or the constant that `r2_baseline` is measured against."""
        return self.spec.option("baseline")  # type: ignore[no-any-return]

    def solution(self) -> Solution:
        """Return the internal view of the rows, once it is sure that they have not changed."""
        if self._solution is None:
            raise GoodfitError(
                "This score holds only sums, not the rows. Call score() on the rows."
            )
        return self._solution()

    @lazy
    def findings(self) -> tuple[Finding, ...]:
        dropped = rows_dropped(int(self.moments.missing[0]), self.n)
        return (*self._notes, *findings_of(SCORE_RULES, self.moments), *dropped)

    def _contents(self, level: float) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("n", *SCORE_METRICS, "family", *self._further_metrics(True))
        }

    def _tables(self, level: float) -> Tables:
        return {"model": self._model_columns}

    def _model_columns(self) -> dict[str, Any]:
        codes = ", ".join(dict.fromkeys(finding.code for finding in self.findings))
        return {
            **self._metric_columns(("n", *SCORE_METRICS, *self._further_metrics())),
            "findings": [codes],
        }
