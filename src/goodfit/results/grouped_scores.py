"""Scores by group, and by column."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.data.keys import Keys
from goodfit.data.labels import Labels
from goodfit.findings import Finding
from goodfit.frozen import Frozen
from goodfit.kernels.compiled import Floats
from goodfit.metrics import definitions as metrics
from goodfit.metrics import folding, rules
from goodfit.metrics.moments import Totals
from goodfit.metrics.rules import Flags
from goodfit.metrics.scoring import Scored
from goodfit.results.grouped import Checkable, Subject
from goodfit.results.measured import SCORE_METRICS, Measured
from goodfit.results.score import Score
from goodfit.solvers.solution import Solution


def _score_flags(totals: Totals) -> Flags:
    return [*rules.flags_of(rules.SCORE_RULES, totals), (kinds.ROWS_DROPPED, totals.missing > 0)]


class GroupedScore(Checkable[Score], Measured[Floats]):
    _scored: Scored

    def __init__(self, scored: Scored, keys: Keys) -> None:
        self._set(
            _scored=scored, _keys=keys, _totals=scored.totals, _from_pandas=scored.from_pandas
        )

    def at(self, place: int) -> Score:
        return Score(self._totals[place : place + 1], self._scored, place)

    def solutions(self, places: Sequence[int]) -> Sequence[Solution]:
        """Return the internal view of some groups' rows, for less than each would cost alone."""
        solution, groups = self._scored.by_group()
        return [solution.group(int(groups[place])) for place in places]

    def _subjects(self) -> list[Subject]:
        solution, groups = self._scored.by_group()
        return [Subject(solution, {group: place for place, group in enumerate(groups.tolist())})]

    @cached_property
    def pooled(self) -> Score:
        """The score of all the rows together."""
        totals, baseline = self._totals, self._totals.baseline
        baseline = folding.pooled(baseline) if isinstance(baseline, np.ndarray) else baseline
        rank = None if totals.rank is None else totals.rank[:1]
        return Score(Totals(folding.pooled(totals.moments), rank, baseline), self._scored)

    @cached_property
    def split(self) -> Mapping[str, float]:
        """r2 = between_share·r2_between + (1 - between_share)·r2_within.

        Between: how well the groups' mean predictions match their means. Within: the same for
        the deviations from them.
        """
        return Frozen(metrics.between_and_within(self._totals, self.pooled._totals))

    @property
    def r2_within(self) -> float:
        return self.split["r2_within"]

    @property
    def r2_between(self) -> float:
        return self.split["r2_between"]

    @cached_property
    def flags(self) -> Flags:
        return _score_flags(self._totals)

    def _general_findings(self) -> list[Finding]:
        found = self._scored.findings(self._totals, True)
        pooled, split = self.pooled.r2, self.split
        if (
            pooled > 0.3
            and split["between_share"] > 0.5
            and split["r2_within"] < min(pooled / 3, 0.25)
        ):
            message = (
                f"The pooled R² is {pooled:.3g}, but within groups it is {split['r2_within']:.3g}: "
                "the predictions know little more than the groups' means."
            )
            found.insert(0, kinds.BETWEEN_GROUPS.found(message, r2=pooled, **split))
        return found

    def _group_columns(self) -> dict[str, Any]:
        return self._metric_columns(("n", *SCORE_METRICS))

    def _contents(self, level: float) -> dict[str, Any]:
        return {"pooled": self.pooled, **self.split, **super()._contents(level)}


class ColumnScores(Checkable[Score], Measured[Floats]):
    """One score per column of two matrices, under the columns' names or positions."""

    _scored: Scored | None

    def __init__(self, totals: Totals, scored: Scored | None, names: Iterable[Any] | None) -> None:
        places = np.arange(len(totals))
        keys = Keys(
            ("column",), (Labels(places, places if names is None else np.fromiter(names, object)),)
        )
        self._set(
            _totals=totals,
            _scored=scored,
            _keys=keys,
            _from_pandas=bool(scored and scored.from_pandas),
        )

    def at(self, place: int) -> Score:
        return Score(self._totals[place : place + 1], self._scored, place)

    @cached_property
    def flags(self) -> Flags:
        return _score_flags(self._totals)

    def _group_columns(self) -> dict[str, Any]:
        return self._metric_columns(("n", *SCORE_METRICS))

    def _subjects(self) -> list[Subject]:
        return [Subject(score.solution(), {0: place}) for place, score in enumerate(self)]

    def __getitem__(self, key: Any) -> Score:
        by_position = isinstance(key, int) and key not in self and -len(self) <= key < len(self)
        return self.at(key % len(self)) if by_position else super().__getitem__(key)

    def __iter__(self) -> Iterator[Any]:
        return map(self.at, range(len(self)))

    def keys(self) -> Any:
        return list(self._keys.values)

    def values(self) -> Any:
        return list(self)

    def items(self) -> Any:
        return list(zip(self.keys(), self, strict=True))

    def _general_findings(self) -> list[Finding]:
        return []

    def _contents(self, level: float) -> dict[str, Any]:
        return {**self._group_columns(), "columns": self.keys()}
