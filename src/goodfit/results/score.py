"""The score of one set of predictions."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from goodfit.errors import GoodfitError
from goodfit.findings import Finding
from goodfit.metrics import rules
from goodfit.metrics.moments import Totals
from goodfit.metrics.scoring import Scored
from goodfit.results.base import Tables
from goodfit.results.measured import SCORE_METRICS, Measured
from goodfit.solvers.solution import Solution

if TYPE_CHECKING:
    from goodfit.diagnostics.checks import Checked
    from goodfit.results.diagnosis import Diagnosis


class Assessed(Measured[float]):
    """What a score and a fit share: one set of rows, which can be looked at again."""

    @property
    @abstractmethod
    def cluster(self) -> str | None:
        """The column of clusters that the intervals allow for."""

    @abstractmethod
    def solution(self) -> Solution:
        """Return the internal view of the rows, once it is sure that they have not changed."""

    def r2_interval(
        self, level: float = 0.95, *, method: str = "analytic", seed: int = 0, resamples: int = 2000
    ) -> tuple[float, float]:
        """Return an interval for the population's R², assuming neither normal nor equal errors.

        `method` is "analytic" or "bootstrap".
        """
        from goodfit.inference.r2_interval import r2_interval

        return r2_interval(
            self._totals, self.solution, self.cluster, level, method, seed, resamples
        )

    def diagnose(self, order: Any = None) -> "Diagnosis":
        """Check the residuals, and along a column or an array `order` for autocorrelation."""
        from goodfit.results.diagnosis import Diagnosis, check

        return Diagnosis(self, order, self._checked if order is None else check(self, order))

    @cached_property
    def _checked(self) -> "Checked":
        from goodfit.results.diagnosis import check

        return check(self, None)


class Score(Assessed):
    _scored: Scored | None
    _index: int | None
    _names: tuple[str, str]
    _notes: tuple[Finding, ...]

    def __init__(
        self,
        totals: Totals,
        scored: Scored | None = None,
        index: int | None = None,
        notes: Sequence[Finding] = (),
        names: tuple[str, str] = ("y", "predicted"),
    ) -> None:
        self._set(_totals=totals, _scored=scored, _index=index, _notes=tuple(notes))
        self._set(_names=(scored.question.y, scored.question.predicted) if scored else names)
        self._set(_from_pandas=bool(scored and scored.from_pandas))

    @property
    def response(self) -> str:
        return self._names[0]

    @property
    def model(self) -> str:
        """The name of the predictions."""
        return self._names[1]

    @property
    def weights(self) -> str | None:
        weights = self._scored and self._scored.question.weights
        return weights.name if weights else None

    @property
    def baseline(self) -> str | float | None:
        return self._scored.question.baseline if self._scored else None

    @property
    def cluster(self) -> str | None:
        return self._scored.question.cluster if self._scored else None

    def solution(self) -> Solution:
        if self._scored is None:
            raise GoodfitError(
                "This score holds only sums, not the rows. Call score() on the rows."
            )
        return self._scored.solution(self._index)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        found = rules.findings_of(rules.SCORE_RULES, self._totals)
        if self._scored:
            found += self._scored.findings(self._totals, self._index is None)
        return (*self._notes, *found)

    def _contents(self, level: float) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("n", *SCORE_METRICS)}

    def _tables(self, level: float) -> Tables:
        return {"model": self._model_columns}

    def _model_columns(self) -> dict[str, Any]:
        codes = ", ".join(dict.fromkeys(finding.code for finding in self.findings))
        return {**self._metric_columns(("n", *SCORE_METRICS)), "findings": [codes]}
