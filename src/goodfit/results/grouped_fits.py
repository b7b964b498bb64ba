"""One model fitted to each group."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from goodfit.data.keys import find_groups
from goodfit.errors import GoodfitError, listed
from goodfit.findings import Finding
from goodfit.frozen import Frozen
from goodfit.inference.prediction import new_rows, where_determined
from goodfit.kernels.compiled import Floats
from goodfit.kernels.segments import sort_by_group
from goodfit.metrics.rules import Flags
from goodfit.results.base import Tables
from goodfit.results.fit import Fit
from goodfit.results.frames import stacked
from goodfit.results.grouped import Checkable, Subject
from goodfit.results.measured import FIT_METRICS, SCORE_METRICS, Modelled
from goodfit.results.score import Score
from goodfit.results.solved import Solved
from goodfit.selection.ranking import whole_model
from goodfit.solvers.groups import each_group
from goodfit.solvers.nonlinear.solve import CurveSolution


class Overall(Score, Modelled[float]):
    """A grouped fit as one model of all its rows, with one variance."""

    def _contents(self, level: float) -> dict[str, Any]:
        return {**super()._contents(level), **{name: getattr(self, name) for name in FIT_METRICS}}


class GroupedFit(Checkable[Fit], Solved[Floats]):
    def at(self, place: int) -> Fit:
        return Fit(self._solution.group(place), self._cluster)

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
        chunk = chunk.take(order, bounds)
        predicted[order] = self._solution.predict(chunk) * where_determined(self._solution, chunk)
        return np.where(self._solution.converged[groups], predicted, np.nan)

    def invert(self, y: Any, level: float = 0.95, *, replicates: int = 1) -> Any:
        """Return a table of the x that gives each y in each group, with intervals."""
        return self._frame(self.inverse_columns(y, level, replicates))

    def inverse_columns(self, y: Any, level: float = 0.95, replicates: int = 1) -> dict[str, Any]:
        return self._stacked(lambda fit: fit.inverse_columns(y, level, replicates))

    def _stacked(self, table: Callable[[Fit], Mapping[str, Any]]) -> dict[str, Any]:
        """Return the tables of all the groups that have a fit, one below the other."""
        fitted = np.flatnonzero(self.converged).tolist()
        found = each_group(self.solution(), lambda one: table(Fit(one)), fitted)
        columns, sizes = stacked(list(found.values()))
        return self._keyed(columns, np.repeat(np.array(list(found), np.int64), sizes))

    def _tables(self, level: float) -> Tables:
        def of_each(kind: str) -> dict[str, Any]:
            return self._stacked(lambda fit: fit.columns(kind, level=level))

        kinds = [kind for kind in self.at(0)._tables(level) if kind != "model"]
        return super()._tables(level) | {kind: partial(of_each, kind) for kind in kinds}

    def _subjects(self) -> list[Subject]:
        return [Subject.of(self.solution(), self.converged)]

    @property
    def flags(self) -> Flags:
        return self._solution.flags

    def _general_findings(self) -> list[Finding]:
        return self._solution.shared_findings

    def _group_columns(self) -> dict[str, Any]:
        solution, columns = self._solution, self._metric_columns(("n",))
        for name in solution.names:
            columns |= {f"param_{name}": self.params[name], f"se_{name}": self.std_errors[name]}
        if isinstance(solution, CurveSolution):
            for name, (values, errors) in solution.derived.items():
                columns[name], columns[f"se_{name}"] = values, errors
        return {
            **columns,
            **self._metric_columns((*FIT_METRICS, *SCORE_METRICS)),
            "converged": solution.converged,
        }

    def _contents(self, level: float) -> dict[str, Any]:
        return {
            "model": self.model,
            "shared": self.shared,
            "overall": self.overall,
            **super()._contents(level),
        }
