"""One model fitted to each group."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, cast

import numpy as np

from goodfit.arrays import Bools, Floats, Ints, read_only
from goodfit.data.keys import find_groups
from goodfit.data.labels import Labels
from goodfit.errors import GoodfitError, listed
from goodfit.findings import UNBOUNDED, Finding
from goodfit.frozen import Frozen, lazy
from goodfit.inference.open_ends import described
from goodfit.inference.prediction import new_rows, where_determined
from goodfit.inference.sandwich import with_sandwich
from goodfit.kernels.segments import sort_by_group
from goodfit.models.spec import Spec
from goodfit.results.base import Tables
from goodfit.results.diagnosis import Checkable, Subject
from goodfit.results.estimates import Solved
from goodfit.results.fit import Fit
from goodfit.results.frames import stacked
from goodfit.results.measured import FIT_METRICS, SCORE_METRICS, Modelled
from goodfit.results.score import Score
from goodfit.rules import Flags
from goodfit.selection.scales import whole_model
from goodfit.solvers.groups import each_group
from goodfit.solvers.solution import Solution


class Overall(Score, Modelled[float, int, bool]):
    """A grouped fit as one model of all its rows, with one variance."""

    def _contents(self, level: float) -> dict[str, Any]:
        return {**super()._contents(level), **{name: getattr(self, name) for name in FIT_METRICS}}


class GroupedFit(Checkable[Fit], Solved, Modelled[Floats, Ints, Bools]):
    """A fit for each group. Its parameters and metrics are arrays, in the order of the keys."""

    def __init__(self, solution: Solution, spec: Spec) -> None:
        vars(self).update(_solution=solution, spec=spec, moments=solution.moments)
        vars(self).update(_keys=solution.rows.keys, _from_pandas=solution.rows.from_pandas)

    def at(self, place: int) -> Fit:
        return Fit(self._solution.group(place), self._spec_at(place))

    @property
    def shared(self) -> tuple[str, ...]:
        """The parameters that have one value for all groups."""
        return self._solution.shared

    @property
    def _sizes(self) -> Ints:
        return self.n

    @property
    def converged(self) -> Bools:
        """Whether a minimum was found, for each group."""
        return cast(Bools, read_only(self._solution.converged))

    @lazy
    def params(self) -> Mapping[str, Floats]:
        """Each parameter's estimates, by name."""
        return Frozen(zip(self._solution.names, read_only(self._solution.estimates.T), strict=True))

    @lazy
    def std_errors(self) -> Mapping[str, Floats]:
        """Each parameter's standard errors, by name."""
        return Frozen(
            zip(self._solution.names, read_only(self._solution.std_errors.T), strict=True)
        )

    @lazy
    def overall(self) -> Overall:
        """All the groups as one model, with one variance."""
        return Overall(whole_model(self._solution), Spec(".overall", self.spec))

    def predict(self, data: Any) -> Floats:
        """Return each new row's value under its own group's fit.

        Parameters
        ----------
        data : table or path
            The new rows, with the columns of `by`.

        Returns
        -------
        array
            NaN for a row with a gap, or whose group has no fit.
        """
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
        """Return the x that gives each y in each group.

        Parameters
        ----------
        y : number or array
            The readings, on the original scale.
        level : float, default 0.95
            The coverage of the intervals.
        replicates : int, default 1
            How many readings each y is the mean of.

        Returns
        -------
        DataFrame
            The keys, then the columns of `Fit.invert`.
        """
        return self._frame(self.inverse_columns(y, level, replicates))

    def inverse_columns(self, y: Any, level: float = 0.95, replicates: int = 1) -> dict[str, Any]:
        """Return `invert` as a mapping of columns.

        Parameters
        ----------
        y : number or array
            The readings, on the original scale.
        level : float, default 0.95
            The coverage of the intervals.
        replicates : int, default 1
            How many readings each y is the mean of.
        """
        return self._stacked(lambda fit: fit.inverse_columns(y, level, replicates))

    def _stacked(self, table: Callable[[Fit], Mapping[str, Any]]) -> dict[str, Any]:
        """Return the tables of all the groups that have a fit, one below the other."""
        fitted = np.flatnonzero(self.converged).tolist()
        found = each_group(self.solution(), lambda one: table(Fit(one, self.spec)), fitted)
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
        is_open = np.zeros(len(self), bool)
        is_open[list(self._open_ends)] = True
        return [*self._solution.flags, (UNBOUNDED, is_open)]

    @property
    def open_intervals(self) -> Mapping[Any, Mapping[str, tuple[float, float]]]:
        """For each group with `unbounded`, by its key: the 95% intervals that have an open end."""
        return Frozen({self.key_at(at): Frozen(ends) for at, ends in self._open_ends.items()})

    def _open_column(self) -> dict[str, Any]:
        texts = ["", *(", ".join(described(ends)) for ends in self._open_ends.values())]
        distinct, places = np.unique(np.array(texts, object), return_inverse=True)
        codes = np.zeros(len(self), np.int64)
        codes[list(self._open_ends)] = places[1:]
        return {"open_intervals": Labels(codes, distinct)} if self.kind == "curve" else {}

    def _general_findings(self) -> list[Finding]:
        return self._solution.general_findings

    def _group_columns(self) -> dict[str, Any]:
        solution, columns = self._solution, self._metric_columns(("n",))
        for name, values in self.params.items():
            columns |= {f"param_{name}": values, f"se_{name}": self.std_errors[name]}
        for name, (values, errors) in solution.derived.items():
            columns[name], columns[f"se_{name}"] = values, errors
        return {
            **columns,
            **self._metric_columns((*FIT_METRICS, *SCORE_METRICS, *self._further_metrics())),
            **self.family_params,
            "converged": solution.converged,
            **self._open_column(),
        }

    def _contents(self, level: float) -> dict[str, Any]:
        return {
            "model": self.model,
            "family": self.family,
            "shared": self.shared,
            "overall": self.overall,
            **super()._contents(level),
        }


def fit_of(solution: Solution, spec: Spec) -> Fit | GroupedFit:
    return (Fit if solution.rows.counts.keys is None else GroupedFit)(
        with_sandwich(solution, spec.cov), spec
    )
