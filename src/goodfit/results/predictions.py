"""Several predictions of the same rows, and whether their scores really differ."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from goodfit import findings as kinds
from goodfit.data.labels import Labels
from goodfit.errors import GoodfitError, quoted, unknown
from goodfit.findings import Finding
from goodfit.frozen import Frozen
from goodfit.metrics import definitions as metrics
from goodfit.metrics import rules
from goodfit.metrics.rules import Flags
from goodfit.results.base import Result, Tables
from goodfit.results.frames import records
from goodfit.results.grouped import Contest
from goodfit.results.measured import values_of
from goodfit.results.score import Score
from goodfit.selection.paired_tests import METRICS, Paired
from goodfit.solvers.solution import Solution

_SHARED_RULES = (rules.CONSTANT_TARGET, rules.TOO_FEW_ROWS)


class Difference(NamedTuple):
    estimate: float
    low: float
    high: float
    p_value: float


class RivalScore(Score):
    """The score of one of the compared predictions, on the rows that all of them have."""

    _solution: Solution
    _cluster: str | None

    def __init__(self, solution: Solution, cluster: str | None) -> None:
        super().__init__(solution.totals, notes=solution.observations.findings)
        self._set(_solution=solution, _cluster=cluster)
        self._set(_from_pandas=solution.observations.from_pandas)

    @property
    def response(self) -> str:
        return self._solution.response.name

    @property
    def model(self) -> str:
        return self._solution.model

    @property
    def weights(self) -> str | None:
        weights = self._solution.observations.request.weights
        return weights.name if weights else None

    @property
    def cluster(self) -> str | None:
        return self._cluster

    def solution(self) -> Solution:
        self._solution.observations.checked()
        return self._solution


class PredictionComparison(Result):
    scores: Mapping[str, Score]
    cluster: str | None
    _paired: Paired
    _notes: tuple[Finding, ...]

    def __init__(self, solutions: Sequence[Solution], paired: Paired, cluster: str | None) -> None:
        rows = solutions[0].observations
        self._set(scores=Frozen({s.model: RivalScore(s, cluster) for s in solutions}))
        self._set(cluster=cluster, _paired=paired, _notes=tuple(rows.findings))
        self._set(_from_pandas=rows.from_pandas)

    @property
    def n(self) -> int:
        return int(self._paired.totals[0].n[0])

    @cached_property
    def ranking(self) -> tuple[str, ...]:
        """The names from best to worst."""
        names = list(self.scores)
        return tuple(names[place] for place in self._paired.order[0])

    @property
    def best(self) -> str | None:
        """The name with the highest R². `too-close` says when that may be chance."""
        return self.ranking[0] if self.n else None

    @property
    def _subject(self) -> Score | None:
        return None if self.best is None else self.scores[self.best]

    def difference(self, a: str, b: str, metric: str = "r2", level: float = 0.95) -> Difference:
        """Return a's "r2" or "rmse" minus b's, corrected for the number of pairs."""
        names, a, b = list(self.scores), str(a), str(b)
        for name in (a, b):
            if name not in names:
                raise unknown("model", name, names)
        if metric not in METRICS:
            raise unknown("metric", str(metric), METRICS)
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

    @cached_property
    def _known(self) -> dict[tuple[str, float], Any]:
        return {}

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        paired = self._paired
        found = rules.findings_of(_SHARED_RULES, paired.totals[0])
        if self.cluster and paired.units[0] == 1:
            message = f"{self.cluster!r} has one cluster; intervals and p-values need at least 2."
            found.append(kinds.TOO_FEW_ROWS.found(message, advice="Add clusters.", clusters=1))
        close = [place for place in paired.order[0] if paired.close[0, place]]
        if len(close) > 1:
            leaders = [list(self.scores)[place] for place in close]
            p_value = float(paired.against_best[0, close[1]])
            test = "" if np.isnan(p_value) else f" (p = {p_value:.2g} for the first two)"
            message = f"The data cannot separate {quoted(leaders)}{test}."
            advice = "Score more rows, or choose on other grounds, such as cost or simplicity."
            found.append(
                kinds.TOO_CLOSE.found(message, advice=advice, models=leaders, p_value=p_value)
            )
        found += rules.findings_of([rules.WORSE_THAN_MEAN], paired.totals[paired.order[0, 0]])
        return (*found, *self._notes)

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
        for metric in METRICS:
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


class GroupedPredictionComparison(Contest[PredictionComparison]):
    models: tuple[str, ...]
    overall: PredictionComparison  # of all the rows together
    _solutions: tuple[Solution, ...]
    _paired: Paired

    def __init__(
        self, solutions: Sequence[Solution], paired: Paired, overall: PredictionComparison
    ) -> None:
        self._set(models=tuple(overall.scores), overall=overall, _from_pandas=overall._from_pandas)
        self._set(_solutions=tuple(solutions), _paired=paired, _keys=solutions[0].observations.keys)

    def at(self, place: int) -> PredictionComparison:
        solutions = [solution.group(place) for solution in self._solutions]
        return PredictionComparison(
            solutions, self._paired[place : place + 1], self.overall.cluster
        )

    def _in_place(self, rank: int) -> Labels:
        places = np.where(self._paired.units > 0, self._paired.order[:, rank], len(self.models))
        return Labels(places, np.array(self.models, object))

    def _of_place(self, rank: int, values: Any) -> Any:
        return values[np.arange(len(self)), self._paired.order[:, rank]]

    @property
    def _winners(self) -> Labels:
        return self._in_place(0)

    @property
    def _rivals(self) -> Sequence[Solution]:
        return self._solutions

    @cached_property
    def flags(self) -> Flags:
        paired, worse = self._paired, rules.WORSE_THAN_MEAN
        return [
            *rules.flags_of(_SHARED_RULES, paired.totals[0]),
            (kinds.TOO_CLOSE, paired.close.sum(axis=1) > 1),
            (worse.kind, self._of_place(0, paired.column(worse.applies))),
            (kinds.ROWS_DROPPED, self._solutions[0].observations.survey.dropped > 0),
        ]

    def _general_findings(self) -> Sequence[Finding]:
        return self._solutions[0].observations.findings

    def _group_columns(self) -> dict[str, Any]:
        paired, r2 = self._paired, self._paired.column(metrics.r2)
        return {
            "n": values_of("n", paired.totals[0]),
            "best": self._in_place(0),
            "runner_up": self._in_place(1),
            "delta": self._of_place(0, r2) - self._of_place(1, r2),
            "p_value": self._of_place(1, paired.against_best),
            **{f"r2_{name}": values for name, values in zip(self.models, r2.T, strict=True)},
        }

    def _contents(self, level: float) -> dict[str, Any]:
        return {"wins": self.wins, "overall": self.overall, **super()._contents(level)}
