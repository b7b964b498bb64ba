"""Several models ranked within each group."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.data.labels import Labels
from goodfit.findings import Finding, Severity
from goodfit.frozen import Frozen
from goodfit.kernels.compiled import Floats
from goodfit.metrics.rules import Flags
from goodfit.results.base import Tables
from goodfit.results.comparison import Comparison, model_columns, scales_differ
from goodfit.results.frames import records
from goodfit.results.grouped import Contest
from goodfit.results.grouped_fits import GroupedFit
from goodfit.results.measured import values_of
from goodfit.selection.ranking import Ranking
from goodfit.solvers.solution import Solution


class GroupedComparison(Contest[Comparison]):
    fits: Mapping[str, GroupedFit]
    _ranking: Ranking
    _same_scale: bool

    def __init__(self, fits: Mapping[str, GroupedFit], ranking: Ranking, same_scale: bool) -> None:
        first = next(iter(fits.values()))
        self._set(fits=Frozen(fits), _ranking=ranking, _same_scale=same_scale)
        self._set(_keys=first._keys, _from_pandas=first._from_pandas)

    def at(self, place: int) -> Comparison:
        fits = {name: fit.at(place) for name, fit in self.fits.items()}
        return Comparison(fits, self._ranking[place : place + 1], self._same_scale)

    @property
    def criterion(self) -> str:
        return self._ranking.criterion

    @cached_property
    def _winners(self) -> Labels:
        places = np.where(self._ranking.decided, self._ranking.order[:, 0], len(self.fits))
        return Labels(places, np.array(list(self.fits), object))

    @property
    def _rivals(self) -> list[Solution]:
        return [fit._solution for fit in self.fits.values()]

    @cached_property
    def flags(self) -> Flags:
        ranking = self._ranking
        failed = np.column_stack([~fit.converged & (fit.n > 0) for fit in self.fits.values()])
        doubtful = np.zeros(len(self), bool)
        for place, fit in enumerate(self.fits.values()):
            for kind, applies in fit.flags:
                if kind.severity.at_least(Severity.WARNING) and kind is not kinds.TOO_FEW_ROWS:
                    doubtful |= applies & (self._winners.codes == place)
        return [
            (kinds.TOO_FEW_ROWS, (~ranking.ranked & ~failed).any(axis=1)),
            (kinds.NOT_RANKED, failed.any(axis=1)),
            (kinds.TOO_CLOSE, ranking.close.sum(axis=1) > 1),
            (kinds.WINNER_DOUBTFUL, doubtful),
        ]

    def _general_findings(self) -> list[Finding]:
        solutions = {name: fit._solution for name, fit in self.fits.items()}
        scales = [] if self._same_scale else [scales_differ(solutions, self.criterion)]
        return [*scales, *next(iter(solutions.values())).observations.findings]

    def _group_columns(self) -> dict[str, Any]:
        ranking = self._ranking
        order, known = ranking.order, np.where(ranking.decided, 1.0, np.nan)

        def of(place: int, values: Floats) -> Floats:
            return np.asarray(values[np.arange(len(self)), order[:, place]] * known)

        runners_up = Labels(
            np.where(ranking.decided, order[:, 1], len(self.fits)), self._winners.levels
        )
        return {
            "n": values_of("n", ranking.totals[0]),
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
        return self._keyed(model_columns(self._ranking, list(self.fits)), groups)

    def _contents(self, level: float) -> dict[str, Any]:
        contents = {"criterion": self.criterion, "wins": self.wins, **super()._contents(level)}
        return {**contents, "models": records(self._model_columns())}
