"""Several models of the same rows, ranked."""

import itertools
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.data.labels import Labels
from goodfit.errors import GoodfitError, listed, quoted
from goodfit.findings import Finding, Severity
from goodfit.frozen import Frozen
from goodfit.kernels.compiled import Floats
from goodfit.metrics import definitions as metrics
from goodfit.results.base import Result, Tables
from goodfit.results.fit import Fit
from goodfit.results.frames import as_columns, records
from goodfit.results.grouped_fits import GroupedFit
from goodfit.results.measured import values_of
from goodfit.selection.comparability import share_weights
from goodfit.selection.nested_tests import NestedTest, Rival, nested_test
from goodfit.selection.ranking import Ranking, on_original_scale
from goodfit.solvers.solution import Solution

CRITERION_NAMES = {"aicc": "AICc", "aic": "AIC", "bic": "BIC", "cv": "cross-validation"}
_MOST_TESTED = 12


def model_columns(ranking: Ranking, names: list[str]) -> dict[str, Any]:
    """Return a row for each group and model, the best of each group first."""

    def arranged(values: Floats) -> Any:
        return np.take_along_axis(values, ranking.order, axis=1).ravel()

    n = np.column_stack([values_of("n", totals) for totals in ranking.totals])
    columns = {"model": Labels(ranking.order.ravel(), np.array(names, object)), "n": arranged(n)}
    k = np.column_stack([values_of("rank", totals) + 1 for totals in ranking.totals])
    columns["k"] = arranged(k)
    columns |= {name: arranged(ranking.column(name)) for name in ("loglik", "aic", "aicc", "bic")}
    if ranking.cv_errors is not None:
        columns["cv_rmse"] = arranged(ranking.cv_errors)
    columns |= {"delta": arranged(ranking.deltas), "weight": arranged(ranking.weights)}
    return columns | {
        name: arranged(ranking.column(name)) for name in ("sigma", "rmse", "r2", "r2_adjusted")
    }


def scales_differ(solutions: Mapping[str, Solution], criterion: str) -> Finding:
    scales = list(dict.fromkeys(solution.response.name for solution in solutions.values()))
    how = "the errors are measured" if criterion == "cv" else "the Jacobian puts every likelihood"
    return kinds.RESPONSE_TRANSFORMED.found(
        f"The responses differ ({listed(scales)}); {how} on the original scale.",
        advice="Compare rmse_original; sigma and R² are each on their own model's scale.",
        responses=scales,
    )


class Comparison(Result):
    fits: Mapping[str, Fit | GroupedFit]
    _ranking: Ranking
    _same_scale: bool

    def __init__(
        self, fits: Mapping[str, Fit | GroupedFit], ranking: Ranking, same_scale: bool
    ) -> None:
        self._set(fits=Frozen(fits), _ranking=ranking, _same_scale=same_scale)
        self._set(_from_pandas=any(fit._from_pandas for fit in fits.values()))

    @property
    def criterion(self) -> str:
        return self._ranking.criterion

    @cached_property
    def ranking(self) -> tuple[str, ...]:
        """The names from best to worst, then those that could not be ranked."""
        names = list(self.fits)
        return tuple(names[place] for place in self._ranking.order[0])

    @property
    def best(self) -> str | None:
        return self.ranking[0] if self._ranking.decided[0] else None

    @property
    def _subject(self) -> Fit | GroupedFit | None:
        return None if self.best is None else self.fits[self.best]

    @property
    def weights(self) -> Mapping[str, float]:
        return Frozen(zip(self.fits, self._ranking.weights[0].tolist(), strict=True))

    @property
    def deltas(self) -> Mapping[str, float]:
        return Frozen(zip(self.fits, self._ranking.deltas[0].tolist(), strict=True))

    @property
    def _solutions(self) -> dict[str, Solution]:
        return {name: fit._solution for name, fit in self.fits.items()}

    @cached_property
    def reasons(self) -> Mapping[str, str]:
        """Why each model that has no rank has none."""
        found = {}
        parts = zip(self.fits.items(), self._ranking.totals, self._ranking.ranked[0], strict=True)
        for (name, fit), totals, ranked in parts:
            if not ranked:
                needed = totals.p[0] + {"aicc": 3, "cv": 2}.get(self.criterion, 1)
                given = [f for f in fit.findings if f.code == kinds.NO_LIKELIHOOD.code]
                if given:
                    found[name] = given[0].evidence["reason"]
                elif not np.all(fit.converged):
                    found[name] = "it did not converge"
                elif totals.n[0] < needed:
                    found[name] = f"it needs at least {needed:.0f} rows"
                elif self.criterion == "cv" and fit.kind == "predictions":
                    found[name] = "it was fitted elsewhere, and cannot be fitted again"
                elif self.criterion == "cv":
                    found[name] = "some rows cannot be predicted without them"
                else:
                    found[name] = "its number of parameters is unknown"
        return Frozen(found)

    @cached_property
    def _same_weights(self) -> bool:
        return share_weights(self._solutions.values())

    @cached_property
    def f_tests(self) -> tuple[NestedTest, ...]:
        """An F test for each pair of models that are shown to be nested."""
        if not (self._same_scale and self._same_weights):
            return ()
        solutions = [fit.solution() for fit in self.fits.values()]
        rivals = list(map(Rival, self.fits, solutions, self._ranking.totals))
        rivals.sort(key=lambda rival: rival.totals.p[0])
        few = len(rivals) <= _MOST_TESTED
        pairs = itertools.combinations(rivals, 2) if few else itertools.pairwise(rivals)
        return tuple(filter(None, itertools.starmap(nested_test, pairs)))

    @property
    def ranking_findings(self) -> tuple[Finding, ...]:
        """The findings that need no second look at the rows."""
        return (*self._unranked(), *self._too_close())

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        found = [*self.ranking_findings, *self._doubts()]
        if not self._same_scale:
            found.append(scales_differ(self._solutions, self.criterion))
        if not self._same_weights:
            found.append(kinds.WEIGHTS_DIFFER.found("The fits weight the rows differently."))
        first = next(iter(self._solutions.values()))
        return (*found, *first.observations.findings)

    def _unranked(self) -> list[Finding]:
        criterion, n = CRITERION_NAMES[self.criterion], int(self._ranking.totals[0].n[0])
        outcome = "" if self.best else " With fewer than two models to rank, nothing wins."
        found = []
        for name, reason in self.reasons.items():
            kind = kinds.TOO_FEW_ROWS if "at least" in reason else kinds.NOT_RANKED
            detail = f", and there are {n}" if kind is kinds.TOO_FEW_ROWS else ""
            message = f"{name!r} cannot be ranked by {criterion}: {reason}{detail}.{outcome}"
            found.append(kind.found(message, model=name, reason=reason))
        return found

    def _too_close(self) -> list[Finding]:
        close = dict(zip(self.fits, self._ranking.close[0], strict=True))
        leaders = [name for name in self.ranking if close[name]]
        if len(leaders) < 2:
            return []
        gap = self.deltas[leaders[-1]]
        message = (
            f"The data cannot separate {quoted(leaders)}: they are only {gap:.2g} apart in "
            f"{'cv_rmse' if self.criterion == 'cv' else CRITERION_NAMES[self.criterion]}."
        )
        return [kinds.TOO_CLOSE.found(message, models=leaders, delta=gap)]

    def _doubts(self) -> list[Finding]:
        if self.best is None:
            return []
        winner = self.fits[self.best]
        checked = winner.diagnose().findings if isinstance(winner, Fit) else ()
        doubts = [
            f.code for f in (*winner.findings, *checked) if f.severity.at_least(Severity.WARNING)
        ]
        doubts = [code for code in dict.fromkeys(doubts) if code != kinds.TOO_FEW_ROWS.code]
        message = f"Even the best model, {self.best!r}, fails its checks: {listed(doubts)}."
        return (
            [kinds.WINNER_DOUBTFUL.found(message, model=self.best, codes=doubts)] if doubts else []
        )

    def predict(self, data: Any) -> Floats:
        """Return the models' predictions averaged by their weights.

        They are on the original scale if the responses differ, otherwise on the fitted one.
        """
        used = {name: weight for name, weight in self.weights.items() if weight > 0}
        if not used:
            raise GoodfitError(
                "There are no model weights to average by. See the findings, or use AICc."
            )
        total: Any = 0.0
        for name, weight in used.items():
            fit = self.fits[name]
            undo = {"original_scale": True} if isinstance(fit, Fit) and not self._same_scale else {}
            total = total + weight * fit.predict(data, **undo)
        return np.asarray(total)

    def _tables(self, level: float) -> Tables:
        return {
            "models": self._model_columns,
            "tests": lambda: as_columns(NestedTest, self.f_tests),
        }

    def _model_columns(self) -> dict[str, Any]:
        columns = model_columns(self._ranking, list(self.fits))
        if not self._same_scale:
            original = [on_original_scale(self.fits[name].solution()) for name in self.ranking]
            if all(len(totals) == 1 for totals in original):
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
