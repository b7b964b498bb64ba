"""Several models of the same rows, ranked."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from goodfit.arrays import Floats
from goodfit.diagnostics.checks import check_flags
from goodfit.errors import GoodfitError
from goodfit.findings import TOO_CLOSE, Finding
from goodfit.frozen import Frozen, lazy
from goodfit.metrics import definitions as metrics
from goodfit.models.spec import Spec
from goodfit.results.base import Result, Tables
from goodfit.results.fit import Fit
from goodfit.results.frames import as_columns, records
from goodfit.results.grouped_fits import GroupedFit
from goodfit.rules import findings_of
from goodfit.selection.comparability import share_weights
from goodfit.selection.findings import general_findings, ranking_rules, reason_unranked, winner_rule
from goodfit.selection.nested_tests import Candidate, NestedTest, nested_test
from goodfit.selection.ranking import Ranking
from goodfit.selection.scales import on_original_scale

_MOST_TESTED = 12
SIGNIFICANT = 0.05


class Comparison(Result):
    """Models of the same rows, ranked by a criterion."""

    fits: Mapping[str, Fit | GroupedFit]
    _ranking: Ranking

    def __init__(self, fits: Mapping[str, Fit | GroupedFit], ranking: Ranking, spec: Spec) -> None:
        vars(self).update(fits=Frozen(fits), _ranking=ranking, spec=spec)
        vars(self).update(_from_pandas=any(fit._from_pandas for fit in fits.values()))

    @property
    def n(self) -> int:
        """The number of rows."""
        return int(self._ranking.n[0])

    @property
    def same_scale(self) -> bool:
        """Whether the models have the same response, and not different transforms of it."""
        return self._ranking.same_scale

    @lazy
    def reasons(self) -> Mapping[str, str]:
        """Why each model that has no rank has none."""
        ranking = self._ranking
        unranked = np.flatnonzero(~ranking.ranked[0]).tolist()
        return Frozen({ranking.names[model]: reason_unranked(ranking, model) for model in unranked})

    @property
    def ranking_findings(self) -> tuple[Finding, ...]:
        """The findings that need no second look at the rows."""
        return tuple(findings_of(ranking_rules(self._ranking), self._ranking))

    @property
    def ranking_columns(self) -> dict[str, Any]:
        """The columns of `table()` that need no second look at the rows."""
        return self._ranking.table()

    @lazy
    def findings(self) -> tuple[Finding, ...]:
        winner, ranking = self.subject, self._ranking
        checks = check_flags([winner._checked]) if isinstance(winner, Fit) else []
        doubts = findings_of([winner_rule(ranking, checks)], ranking)
        own = map(self._beside_the_tests, self.ranking_findings)
        return (*own, *doubts, *general_findings(ranking, self._same_weights))

    def _beside_the_tests(self, finding: Finding) -> Finding:
        """With few rows, a nested test can separate models that the criterion cannot."""
        if finding.code != TOO_CLOSE.code:
            return finding
        close = set(finding.evidence["models"])
        if not any(t.p_value < SIGNIFICANT for t in self.f_tests if {t.smaller, t.larger} <= close):
            return finding
        message = finding.message.replace("The data", "The criterion", 1)
        return replace(finding, message=f"{message} A nested test can: see its p-value.")

    @property
    def criterion(self) -> str:
        """What ranks the models: "aicc", "aic", "bic" or "cv"."""
        return self._ranking.criterion

    @lazy
    def ranking(self) -> tuple[str, ...]:
        """The names from best to worst, then those that could not be ranked."""
        names = list(self.fits)
        return tuple(names[place] for place in self._ranking.order[0])

    @property
    def best(self) -> str | None:
        """The name of the leader; None if fewer than two models can be ranked."""
        return self.ranking[0] if self._ranking.decided[0] else None

    @property
    def subject(self) -> Fit | GroupedFit | None:
        """The winning fit."""
        return None if self.best is None else self.fits[self.best]

    @property
    def weights(self) -> Mapping[str, float]:
        """Each model's share of the evidence, exp(-delta/2) scaled to add up to 1."""
        return Frozen(zip(self.fits, self._ranking.weights[0].tolist(), strict=True))

    @property
    def deltas(self) -> Mapping[str, float]:
        """How far each model is behind the best, by the criterion."""
        return Frozen(zip(self.fits, self._ranking.deltas[0].tolist(), strict=True))

    @lazy
    def _same_weights(self) -> bool:
        return share_weights(self._ranking.solutions.values())

    @lazy
    def f_tests(self) -> tuple[NestedTest, ...]:
        """An F or likelihood-ratio test for each pair of models that are shown to be nested."""
        if not (self.same_scale and self._same_weights):
            return ()
        solutions = [fit.solution() for fit in self.fits.values()]
        rivals = list(
            map(Candidate, self.fits, solutions, self._ranking.moments, self._ranking.searches)
        )
        rivals.sort(key=lambda rival: rival.moments.p[0])
        few = len(rivals) <= _MOST_TESTED
        pairs = itertools.combinations(rivals, 2) if few else itertools.pairwise(rivals)
        return tuple(filter(None, itertools.starmap(nested_test, pairs)))

    def predict(self, data: Any) -> Floats:
        """Return the models' predictions, averaged by their weights.

        Parameters
        ----------
        data : table, path or array
            The new rows. A bare array is the only predictor, or has a column for each.

        Returns
        -------
        array
            On the original scale if the responses differ, otherwise on the fitted one.
        """
        used = {name: weight for name, weight in self.weights.items() if weight > 0}
        if not used:
            raise GoodfitError(
                "There are no model weights to average by. See the findings, or use AICc."
            )
        total: Any = 0.0
        for name, weight in used.items():
            fit = self.fits[name]
            undo = {"original_scale": True} if isinstance(fit, Fit) and not self.same_scale else {}
            total = total + weight * fit.predict(data, **undo)
        return np.asarray(total)

    def _tables(self, level: float) -> Tables:
        return {
            "models": self._model_columns,
            "tests": self._test_columns,
        }

    def _test_columns(self) -> dict[str, Any]:
        chi2 = np.array([test.chi2 for test in self.f_tests])
        return as_columns(NestedTest, self.f_tests) | (
            {} if np.isnan(chi2).all() else {"chi2": chi2}
        )

    def _model_columns(self) -> dict[str, Any]:
        columns = self.ranking_columns
        if not self.same_scale:
            original = [on_original_scale(self.fits[name].solution()) for name in self.ranking]
            if all(len(moments) == 1 for moments in original):
                columns["rmse_original"] = np.concatenate([metrics.rmse(t) for t in original])
                columns["r2_original"] = np.concatenate([metrics.r2(t) for t in original])
        codes = [
            ", ".join(dict.fromkeys(f.code for f in self.fits[n].findings)) for n in self.ranking
        ]
        return {
            **columns,
            "reason": [self.reasons.get(name) for name in self.ranking],
            "findings": codes,
        }

    def _contents(self, level: float) -> dict[str, Any]:
        contents = {
            "criterion": self.criterion,
            "best": self.best,
            "table": records(self.columns()),
        }
        return {**contents, "f_tests": self.f_tests, "fits": self.fits}
