"""Several models ranked within each group."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Floats, Ints
from goodfit.data.labels import Labels
from goodfit.diagnostics.checks import check_flags
from goodfit.findings import Finding
from goodfit.frozen import Frozen, lazy
from goodfit.models.spec import Spec
from goodfit.results.base import Result, Tables
from goodfit.results.comparison import Comparison
from goodfit.results.diagnosis import Checkable, Subject
from goodfit.results.frames import records
from goodfit.results.grouped_fits import GroupedFit
from goodfit.rules import Flags, flags_of
from goodfit.selection.findings import general_findings, ranking_rules, winner_rule
from goodfit.selection.ranking import Ranking
from goodfit.solvers.solution import Solution

One = TypeVar("One", bound=Result)


class GroupedRanking(Checkable[One]):
    """Groups that each have a winner among the same models."""

    _winners: Labels
    _candidates: Sequence[Solution]

    @property
    def best(self) -> Mapping[Any, str | None]:
        """Each group's winner."""
        return Frozen(zip(self, self._winners.to_list(), strict=True))

    @property
    def wins(self) -> Mapping[str, int]:
        """How many groups each model wins."""
        names = self._winners.levels.tolist()
        counts = np.bincount(self._winners.codes, minlength=len(names) + 1)[:-1]
        return Frozen(zip(names, counts.tolist(), strict=True))

    @property
    def _sizes(self) -> Ints:
        return self._candidates[0].rows.n

    def _subjects(self) -> list[Subject]:
        self._candidates[0].checked()
        winners = self._winners.codes
        return [Subject.of(one, winners == place) for place, one in enumerate(self._candidates)]


class GroupedComparison(GroupedRanking[Comparison]):
    """A comparison of the same models in each group."""

    fits: Mapping[str, GroupedFit]
    _ranking: Ranking

    def __init__(self, fits: Mapping[str, GroupedFit], ranking: Ranking, spec: Spec) -> None:
        first, winners = (
            next(iter(fits.values())),
            Labels(ranking.winners, np.array(list(fits), object)),
        )
        vars(self).update(fits=Frozen(fits), _ranking=ranking, spec=spec, _winners=winners)
        vars(self).update(
            _candidates=list(ranking.solutions.values()),
            _keys=first._keys,
            _from_pandas=first._from_pandas,
        )

    def at(self, place: int) -> Comparison:
        fits = {name: fit.at(place) for name, fit in self.fits.items()}
        ranking = self._ranking.group(place, {name: fit._solution for name, fit in fits.items()})
        return Comparison(fits, ranking, self._spec_at(place))

    @lazy
    def flags(self) -> Flags:
        ranking, rows = self._ranking, self._candidates[0].rows
        checks = check_flags(self._checked) if self.is_quick_to_check and rows.quick else []
        rules = (*ranking_rules(ranking), winner_rule(ranking, checks))
        return [*flags_of(rules, ranking), (kinds.ROWS_DROPPED, rows.counts.dropped > 0)]

    def _general_findings(self) -> list[Finding]:
        return general_findings(self._ranking, same_weights=True)

    @property
    def criterion(self) -> str:
        """What ranks the models: "aicc", "aic", "bic" or "cv"."""
        return self._ranking.criterion

    def _group_columns(self) -> dict[str, Any]:
        ranking = self._ranking
        order, known = ranking.order, np.where(ranking.decided, 1.0, np.nan)

        def of(place: int, values: Floats) -> Floats:
            return np.asarray(values[np.arange(len(self)), order[:, place]] * known)

        runners_up = Labels(
            np.where(ranking.decided, order[:, 1], len(self.fits)), self._winners.levels
        )
        return {
            "n": ranking.n,
            "best": self._winners,
            "weight": of(0, ranking.weights),
            "runner_up": runners_up,
            "delta": of(1, ranking.deltas),
            **{
                name: of(0, ranking.column(name))
                for name in ("sigma", "r2", "rss", "aic", "aicc", "bic")
            },
        }

    def _tables(self, level: float) -> Tables:
        return {**super()._tables(level), "models": self._model_columns}

    def _model_columns(self) -> dict[str, Any]:
        groups = np.repeat(np.arange(len(self)), len(self.fits))
        return self._keyed(self._ranking.table(), groups)

    def _contents(self, level: float) -> dict[str, Any]:
        contents = {"criterion": self.criterion, "wins": self.wins, **super()._contents(level)}
        return {**contents, "models": records(self._model_columns())}
