"""Scores by group, and by column."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Bools, Floats, Ints
from goodfit.data.cleaning import rows_dropped
from goodfit.data.keys import Keys
from goodfit.data.labels import Labels
from goodfit.findings import Finding
from goodfit.frozen import Frozen, lazy
from goodfit.metrics import definitions as metrics
from goodfit.metrics import folding
from goodfit.metrics.deviances import as_one
from goodfit.metrics.findings import SCORE_RULES
from goodfit.metrics.moments import Moments, Variances
from goodfit.metrics.scoring import Scored
from goodfit.models.spec import Spec
from goodfit.results.diagnosis import Checkable, Subject
from goodfit.results.measured import SCORE_METRICS, Measured
from goodfit.results.score import Score
from goodfit.rules import Flags, flags_of
from goodfit.solvers.given import ScoredRows
from goodfit.solvers.solution import Solution


def scores_of(
    scored: Scored,
    spec: Spec,
    rows: ScoredRows | None,
    columns: Iterable[Any] | None,
    variances: Variances | None = None,
) -> "Score | GroupedScore | ColumnScores":
    """Return the result that suits the state. `columns` names those of two matrices."""
    count, n_params = len(scored.records), spec.option("n_params")
    ranks = None if n_params is None else np.full(count, float(n_params))
    baseline = spec.option("baseline") if scored.baseline is None else Moments(scored.baseline)
    moments = Moments(scored.records, ranks, baseline, None, scored.family, None, scored.deviances)
    if scored.keys is not None and rows:
        return GroupedScore(moments, spec, rows, scored.keys, scored.findings)
    if count > 1:
        return ColumnScores(moments, spec, rows, columns)
    moments.variances = variances
    return _score(
        moments, spec, rows, partial(rows.pooled, moments) if rows else None, scored.findings
    )


def _score(
    moments: Moments,
    spec: Spec,
    rows: ScoredRows | None,
    solution: Callable[[], Solution] | None,
    notes: Sequence[Finding] = (),
) -> Score:
    if rows is None:
        return Score(moments, spec)
    y, predicted, _, selection, *_ = rows.compared
    return Score(moments, spec, (y, predicted), notes, solution, selection, rows.from_pandas)


class Scores(Checkable[Score], Measured[Floats, Ints, Bools]):
    @lazy
    def flags(self) -> Flags:
        return [
            *flags_of(SCORE_RULES, self.moments),
            (kinds.ROWS_DROPPED, self.moments.missing > 0),
        ]

    @property
    def _sizes(self) -> Ints:
        return self.n

    def _group_columns(self) -> dict[str, Any]:
        return self._metric_columns(("n", *SCORE_METRICS, *self._further_metrics()))


class GroupedScore(Scores):
    """A score for each group. Its metrics are arrays, in the order of the keys."""

    _rows: ScoredRows
    _notes: tuple[Finding, ...]

    def __init__(
        self, moments: Moments, spec: Spec, rows: ScoredRows, keys: Keys, notes: tuple[Finding, ...]
    ) -> None:
        vars(self).update(moments=moments, spec=spec, _rows=rows, _keys=keys, _notes=notes)
        vars(self).update(_from_pandas=rows.from_pandas)

    def at(self, place: int) -> Score:
        solution = partial(self._solution_at, place)
        return _score(self.moments[place : place + 1], self._spec_at(place), self._rows, solution)

    def _solution_at(self, place: int) -> Solution:
        return self.solutions([place])[0]

    def solutions(self, places: Sequence[int]) -> Sequence[Solution]:
        """Return the internal view of some groups' rows, for less than each would cost alone.

        Parameters
        ----------
        places : sequence of int
            Their rows in `table()`.
        """
        solution, groups = self._rows.by_group(self._keys, self.moments)
        return [solution.group(int(groups[place])) for place in places]

    def _subjects(self) -> list[Subject]:
        solution, groups = self._rows.by_group(self._keys, self.moments)
        return [Subject(solution, {group: place for place, group in enumerate(groups.tolist())})]

    @lazy
    def pooled(self) -> Score:
        """The score of all the rows together."""
        baseline, rank = self.moments.baseline, self.moments.rank
        baseline = (
            Moments(folding.pooled(baseline.records)) if isinstance(baseline, Moments) else baseline
        )
        family, sums = self.moments.family, self.moments.deviances
        moments = Moments(
            folding.pooled(self.moments.records),
            None if rank is None else rank[:1],
            baseline,
            family=family,
            deviances=sums and as_one(family, sums),
        )
        spec = self.spec._replace(roles=self.spec.roles._replace(by=()))
        return _score(moments, spec, self._rows, partial(self._rows.pooled, moments), self._notes)

    @lazy
    def split(self) -> Mapping[str, float]:
        """r2 = between_share·r2_between + (1 - between_share)·r2_within.

        Between: how well the groups' mean predictions match their means. Within: the same for
        the deviations from them.
        """
        return Frozen(metrics.between_and_within(self.moments, self.pooled.moments))

    @property
    def r2_within(self) -> float:
        """R² of the deviations from each group's mean."""
        return self.split["r2_within"]

    @property
    def r2_between(self) -> float:
        """R² of the groups' mean predictions against their mean observations."""
        return self.split["r2_between"]

    def _general_findings(self) -> list[Finding]:
        found = [*self._notes, *rows_dropped(int(self.moments.missing.sum()), int(self.n.sum()))]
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

    def _contents(self, level: float) -> dict[str, Any]:
        return {"pooled": self.pooled, **self.split, **super()._contents(level)}


class ColumnScores(Scores):
    """One score per column of two matrices, under the columns' names or positions."""

    _rows: ScoredRows | None

    def __init__(
        self, moments: Moments, spec: Spec, rows: ScoredRows | None, names: Iterable[Any] | None
    ) -> None:
        places = np.arange(len(moments))
        keys = Keys(
            ("column",), (Labels(places, places if names is None else np.fromiter(names, object)),)
        )
        vars(self).update(moments=moments, spec=spec, _rows=rows, _keys=keys)
        vars(self).update(_from_pandas=bool(rows and rows.from_pandas))

    def at(self, place: int) -> Score:
        moments, rows = self.moments[place : place + 1], self._rows
        return _score(
            moments,
            self._spec_at(place),
            rows,
            partial(rows.column, place, moments) if rows else None,
        )

    def _subjects(self) -> list[Subject]:
        return [Subject(score.solution(), {0: place}) for place, score in enumerate(self)]

    def __getitem__(self, key: Any) -> Score:
        by_position = isinstance(key, int) and key not in self and -len(self) <= key < len(self)
        return self.at(key % len(self)) if by_position else super().__getitem__(key)

    def __iter__(self) -> Iterator[Any]:
        return map(self.at, range(len(self)))

    def keys(self) -> Any:
        """Return the columns' names, or positions."""
        return list(self._keys.values)

    def values(self) -> Any:
        """Return the columns' scores."""
        return list(self)

    def items(self) -> Any:
        """Return the columns' names, each with its score."""
        return list(zip(self.keys(), self, strict=True))

    def _general_findings(self) -> list[Finding]:
        return []

    def _contents(self, level: float) -> dict[str, Any]:
        return {**self._group_columns(), "columns": self.keys()}
