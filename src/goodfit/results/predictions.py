"""Several predictions of the same rows, and whether their scores really differ."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from goodfit import findings as kinds
from goodfit.data.labels import Labels
from goodfit.errors import GoodfitError, unknown
from goodfit.findings import Finding
from goodfit.frozen import Frozen, lazy
from goodfit.metrics import definitions as metrics
from goodfit.models.spec import Spec
from goodfit.results.base import Result, Tables
from goodfit.results.frames import records
from goodfit.results.grouped_comparisons import GroupedRanking
from goodfit.results.score import Score
from goodfit.rules import Flags, findings_of, flags_of
from goodfit.selection.paired_tests import PAIRED_METRICS, PAIRED_RULES, Paired
from goodfit.solvers.solution import Solution


class Difference(NamedTuple):
    estimate: float
    low: float
    high: float
    p_value: float


class PredictionComparison(Result):
    """Predictions of the same rows, ranked, with paired tests of their differences."""

    scores: Mapping[str, Score]
    cluster: str | None
    _paired: Paired
    _notes: tuple[Finding, ...]

    def __init__(self, solutions: Sequence[Solution], paired: Paired, spec: Spec) -> None:
        rows = solutions[0].rows
        notes, roles = tuple(rows.findings), (rows.selection, rows.from_pandas)
        scores = {
            s.model: Score(
                s.moments,
                Spec(f".scores[{s.model!r}]", spec),
                (s.response.name, s.model),
                notes,
                s.checked,
                *roles,
            )
            for s in solutions
        }
        vars(self).update(scores=Frozen(scores), spec=spec, cluster=paired.cluster, _paired=paired)
        vars(self).update(_notes=notes, _from_pandas=rows.from_pandas)

    @lazy
    def findings(self) -> tuple[Finding, ...]:
        return (*findings_of(PAIRED_RULES, self._paired), *self._notes)

    @property
    def n(self) -> int:
        """The number of rows."""
        return int(self._paired.moments[0].n[0])

    @lazy
    def ranking(self) -> tuple[str, ...]:
        """The names from best to worst."""
        names = list(self.scores)
        return tuple(names[place] for place in self._paired.order[0])

    @property
    def best(self) -> str | None:
        """The name with the highest R². `too-close` says when that may be chance."""
        return self.ranking[0] if self.n else None

    @property
    def subject(self) -> Score | None:
        """The leader's score."""
        return None if self.best is None else self.scores[self.best]

    def difference(self, a: str, b: str, metric: str = "r2", level: float = 0.95) -> Difference:
        """Return one prediction's score minus another's, paired by row.

        Parameters
        ----------
        a, b : str
            The names of the predictions.
        metric : {"r2", "rmse"}
            Which score.
        level : float, default 0.95
            The coverage of the intervals.

        Returns
        -------
        Difference
            estimate, low, high and p_value, corrected for the number of pairs.
        """
        names, a, b = list(self.scores), str(a), str(b)
        for name in (a, b):
            if name not in names:
                raise unknown("model", name, names)
        if metric not in PAIRED_METRICS:
            raise unknown("metric", str(metric), PAIRED_METRICS)
        first, second = names.index(a), names.index(b)
        if first == second:
            raise GoodfitError(f"Both names are {a!r}. Name two different predictions.")
        pair = self._paired.pairs.index((min(first, second), max(first, second)))
        if (metric, level) not in self._known:
            self._known[metric, level] = np.array(self._paired.differences(metric, level))[:, 0]
        estimate, low, high, p_value = self._known[metric, level][:, pair].tolist()
        if first > second:
            estimate, low, high = 0.0 - estimate, -high, -low
        return Difference(estimate, low, high, p_value)

    @lazy
    def _known(self) -> dict[tuple[str, float], Any]:
        return {}

    def _tables(self, level: float) -> Tables:
        return {
            "models": partial(self._model_columns, level),
            "differences": partial(self._difference_columns, level),
        }

    def _model_columns(self, level: float) -> dict[str, Any]:
        scores = [self.scores[name] for name in self.ranking]

        def column(name: str) -> Any:
            return np.array([getattr(score, name) for score in scores])

        low, high = np.array([score.r2_interval(level) for score in scores]).T
        return {
            "model": list(self.ranking), "n": column("n"), "r2": column("r2"),
            "r2_low": low, "r2_high": high,
            **{name: column(name) for name in ("rmse", "mae", "bias")},
            "delta": column("r2")[0] - column("r2"),
            "p_value": self._paired.against_best[0, self._paired.order[0]],
            "findings": [score.columns()["findings"][0] for score in scores],
        }  # fmt: skip

    def _difference_columns(self, level: float) -> dict[str, Any]:
        pairs = [(self.ranking[a], self.ranking[b]) for a, b in self._paired.pairs]
        columns: dict[str, Any] = {"a": [a for a, _ in pairs], "b": [b for _, b in pairs]}
        for metric in PAIRED_METRICS:
            values = np.array([self.difference(a, b, metric, level) for a, b in pairs]).T
            names = [f"{metric}_{part}" for part in ("difference", "low", "high", "p_value")]
            columns |= zip(names, values, strict=True)
        return columns

    def _contents(self, level: float) -> dict[str, Any]:
        return {
            "best": self.best,
            "n": self.n,
            "level": level,
            "table": records(self._model_columns(level)),
            "differences": records(self._difference_columns(level)),
            "scores": self.scores,
        }


class GroupedPredictionComparison(GroupedRanking[PredictionComparison]):
    """A comparison of the same predictions in each group."""

    models: tuple[str, ...]
    overall: PredictionComparison  # of all the rows together
    _paired: Paired

    def __init__(
        self,
        solutions: Sequence[Solution],
        paired: Paired,
        spec: Spec,
        overall: PredictionComparison,
    ) -> None:
        vars(self).update(
            models=paired.names, overall=overall, spec=spec, _from_pandas=overall._from_pandas
        )
        vars(self).update(
            _candidates=tuple(solutions), _paired=paired, _keys=solutions[0].rows.keys
        )
        vars(self).update(_winners=self._in_place(0))

    def at(self, place: int) -> PredictionComparison:
        solutions = [solution.group(place) for solution in self._candidates]
        return PredictionComparison(
            solutions, self._paired[place : place + 1], self._spec_at(place)
        )

    @lazy
    def flags(self) -> Flags:
        dropped = self._candidates[0].rows.counts.dropped
        return [*flags_of(PAIRED_RULES, self._paired), (kinds.ROWS_DROPPED, dropped > 0)]

    def _in_place(self, rank: int) -> Labels:
        places = np.where(self._paired.units > 0, self._paired.order[:, rank], len(self.models))
        return Labels(places, np.array(self.models, object))

    def _of_place(self, rank: int, values: Any) -> Any:
        return values[np.arange(len(self)), self._paired.order[:, rank]]

    def _general_findings(self) -> Sequence[Finding]:
        return self._candidates[0].rows.findings

    def _group_columns(self) -> dict[str, Any]:
        paired, r2 = self._paired, self._paired.column(metrics.r2)
        return {
            "n": self._sizes,
            "best": self._in_place(0),
            "runner_up": self._in_place(1),
            "delta": self._of_place(0, r2) - self._of_place(1, r2),
            "p_value": self._of_place(1, paired.against_best),
            **{f"r2_{name}": values for name, values in zip(self.models, r2.T, strict=True)},
        }

    def _contents(self, level: float) -> dict[str, Any]:
        return {"wins": self.wins, "overall": self.overall, **super()._contents(level)}
