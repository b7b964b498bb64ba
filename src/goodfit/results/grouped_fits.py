"""One model fitted to each group."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from goodfit.data.keys import find_groups
from goodfit.errors import GoodfitError, listed
from goodfit.findings import Finding
from goodfit.fitting.curves.solve import CurveSolution
from goodfit.fitting.new_rows import new_rows
from goodfit.fitting.ranking import whole_model
from goodfit.numerics.compiled import Floats
from goodfit.numerics.segments import sort_by_group
from goodfit.results.base import Frozen
from goodfit.results.fit import Fit
from goodfit.results.grouped import Grouped
from goodfit.results.measured import FIT_METRICS, SCORE_METRICS, Modelled
from goodfit.results.score import Score
from goodfit.results.solved import Solved
from goodfit.stats.rules import Flags


class Overall(Score, Modelled[float]):
    """A grouped fit as one model of all its rows, with one variance."""

    def _contents(self) -> dict[str, Any]:
        return {**super()._contents(), **{name: getattr(self, name) for name in FIT_METRICS}}


class GroupedFit(Grouped[Fit], Solved[Floats]):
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
