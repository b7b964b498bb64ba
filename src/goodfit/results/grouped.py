"""Results with a group axis. They stay in arrays until one group is asked for."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from goodfit import findings as kinds
from goodfit.data.keys import Keys, find_groups
from goodfit.data.labels import Labels
from goodfit.errors import GoodfitError, counted, listed, quoted, unknown
from goodfit.findings import Finding
from goodfit.fitting import sums
from goodfit.fitting.curves.solve import CurveSolution
from goodfit.fitting.new_rows import new_rows
from goodfit.fitting.ranking import whole_model
from goodfit.fitting.scoring import Scored
from goodfit.fitting.solution import Solution
from goodfit.numerics.compiled import Floats
from goodfit.numerics.segments import sort_by_group
from goodfit.results.base import Frozen, Result
from goodfit.results.fit import Fit
from goodfit.results.frames import records
from goodfit.results.measured import FIT_METRICS, SCORE_METRICS, Measured, Modelled
from goodfit.results.score import Score
from goodfit.stats import metrics, rules
from goodfit.stats.rules import Flags
from goodfit.stats.totals import Totals

One = TypeVar("One", bound=Result)


class UnknownGroup(GoodfitError, KeyError):
    __str__ = GoodfitError.__str__


class Grouped(Result, Mapping[Any, One]):
    """A mapping from each group's key to its own result."""

    _keys: Keys

    @abstractmethod
    def at(self, place: int) -> One:
        """Return the group in this row of `table()`."""

    @property
    @abstractmethod
    def flags(self) -> Flags:
        """For each kind of finding, which groups have it."""

    @abstractmethod
    def _group_columns(self) -> dict[str, Any]: ...

    @abstractmethod
    def _general_findings(self) -> Sequence[Finding]: ...

    @property
    def by(self) -> tuple[str, ...]:
        return self._keys.names

    def key_at(self, place: int) -> Any:
        return self._keys[[place]].values[0]

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys.values)

    def __contains__(self, key: object) -> bool:
        return self._keys.place(key) is not None

    def __getitem__(self, key: Any) -> One:
        if (place := self._keys.place(key)) is None:
            some = quoted(self._keys[:5].values)
            raise UnknownGroup(f"There is no group {key!r}. The first keys are {some}.")
        return self.at(place)

    __eq__, __hash__ = object.__eq__, object.__hash__

    def _unwrap(self, values: Any) -> Any:
        view = values.view()
        view.flags.writeable = False
        return view

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Each kind of finding once, with how many groups have it."""
        general = self._general_findings()
        where: dict[kinds.Kind, Any] = {}
        for kind, applies in self.flags:
            where[kind] = where.get(kind, np.zeros(len(self), bool)) | applies
        found = []
        for kind, applies in where.items():
            places = np.flatnonzero(applies)
            if len(places) and kind.code not in (finding.code for finding in general):
                examples = self._keys[places[:5]].values
                names = listed(
                    [repr(key) for key in examples] + [""] * (len(places) - len(examples)), 3
                )
                message = (
                    f"{len(places):,} of {counted(len(self), 'group')} ({names}): {kind.meaning}"
                )
                found.append(kind.found(message, groups=len(places), examples=examples))
        return (*found, *general)

    def columns(self, kind: str | None = None) -> dict[str, Any]:
        if kind not in (None, "groups"):
            raise unknown("table", str(kind), ["groups"])
        texts, places = rules.code_lists(self.flags, len(self))
        return self._keyed(
            {**self._group_columns(), "findings": Labels(places, np.array(texts, object))}
        )

    def _keyed(self, columns: dict[str, Any], groups: Any = slice(None)) -> dict[str, Any]:
        names = [f"{name}_key" if name in columns else name for name in self.by]
        return {**dict(zip(names, self._keys[groups].columns, strict=True)), **columns}

    def _contents(self) -> dict[str, Any]:
        return {"by": self.by, "groups": records(self.columns())}


def _score_flags(totals: Totals) -> Flags:
    return [*rules.flags_of(rules.SCORE_RULES, totals), (kinds.ROWS_DROPPED, totals.missing > 0)]


class GroupedScore(Grouped[Score], Measured[Floats]):
    _scored: Scored

    def __init__(self, scored: Scored, keys: Keys) -> None:
        self._set(
            _scored=scored, _keys=keys, _totals=scored.totals, _from_pandas=scored.from_pandas
        )

    def at(self, place: int) -> Score:
        return Score(self._totals[place : place + 1], self._scored, place)

    def solutions(self, places: Sequence[int]) -> Sequence[Solution]:
        """Return the internal view of some groups' rows, for less than each would cost alone."""
        return self._scored.solutions(places)

    @cached_property
    def pooled(self) -> Score:
        """The score of all the rows together."""
        totals, baseline = self._totals, self._totals.baseline
        baseline = sums.pooled(baseline) if isinstance(baseline, np.ndarray) else baseline
        rank = None if totals.rank is None else totals.rank[:1]
        return Score(Totals(sums.pooled(totals.moments), rank, baseline), self._scored)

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

    def _contents(self) -> dict[str, Any]:
        return {"pooled": self.pooled, **self.split, **super()._contents()}


class ColumnScores(Grouped[Score], Measured[Floats]):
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

    def _contents(self) -> dict[str, Any]:
        return {**self._group_columns(), "columns": self.keys()}


class Overall(Score, Modelled[float]):
    """A grouped fit as one model of all its rows, with one variance."""

    def _contents(self) -> dict[str, Any]:
        return {**super()._contents(), **{name: getattr(self, name) for name in FIT_METRICS}}


class GroupedFit(Grouped[Fit], Modelled[Floats]):
    _solution: Solution
    _cluster: str | None

    def __init__(self, solution: Solution, cluster: str | None = None) -> None:
        rows = solution.observations
        self._set(_solution=solution, _keys=rows.keys, _totals=solution.totals, _cluster=cluster)
        self._set(_from_pandas=rows.from_pandas)

    def at(self, place: int) -> Fit:
        return Fit(self._solution.group(place), self._cluster)

    def solution(self) -> Solution:
        self._solution.observations.checked()
        return self._solution

    @property
    def model(self) -> str:
        return self._solution.model

    @property
    def kind(self) -> str:
        return self._solution.kind

    @property
    def shared(self) -> tuple[str, ...]:
        """The parameters that have one value for all groups."""
        if not isinstance(self._solution, CurveSolution):
            return ()
        curve = self._solution.curve
        return curve.names[len(curve.names) - curve.shared :]

    @property
    def converged(self) -> Any:
        return self._unwrap(self._solution.converged)

    @property
    def params(self) -> Mapping[str, Floats]:
        return Frozen(
            zip(self._solution.names, self._unwrap(self._solution.estimates.T), strict=True)
        )

    @property
    def std_errors(self) -> Mapping[str, Floats]:
        return Frozen(
            zip(self._solution.names, self._unwrap(self._solution.std_errors.T), strict=True)
        )

    @cached_property
    def overall(self) -> Overall:
        return Overall(whole_model(self._solution))

    def predict(self, data: Any) -> Floats:
        """Return each row's value under its own group's fit."""
        chunk = new_rows(self._solution, data, labels=self.by)
        groups = find_groups(self._keys, [chunk.labels[name] for name in self.by])
        if (groups < 0).any():
            where = chunk.rows.describe(np.flatnonzero(groups < 0))
            raise GoodfitError(
                f"No fit was made for the group at {where}. Check its {listed(self.by)}."
            )
        order, bounds = sort_by_group(groups, len(self))
        order = np.arange(len(chunk)) if order is None else order
        predicted = np.empty(len(chunk))
        predicted[order] = self._solution.predict(chunk.take(order, bounds))
        return np.where(self._solution.converged[groups], predicted, np.nan)

    @property
    def flags(self) -> Flags:
        return self._solution.flags

    def _general_findings(self) -> list[Finding]:
        return self._solution.shared_findings

    def _group_columns(self) -> dict[str, Any]:
        solution, columns = self._solution, self._metric_columns(("n",))
        found = dict(
            zip(
                solution.names,
                zip(solution.estimates.T, solution.std_errors.T, strict=True),
                strict=True,
            )
        )
        for name, (values, errors) in found.items():
            columns[f"param_{name}"], columns[f"se_{name}"] = values, errors
        if isinstance(solution, CurveSolution):
            for name, (values, errors) in solution.derived.items():
                columns[name], columns[f"se_{name}"] = values, errors
        return {
            **columns,
            **self._metric_columns((*FIT_METRICS, *SCORE_METRICS)),
            "converged": solution.converged,
        }

    def _contents(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "shared": self.shared,
            "overall": self.overall,
            **super()._contents(),
        }
