"""Predictions that were made elsewhere, seen as a solution, so that they share its checks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.data.chunk import Chunk
from goodfit.data.keys import Keys, find_groups
from goodfit.data.matching import changed
from goodfit.data.numbers import as_floats, origin_of
from goodfit.data.rows import Rows, read_rows
from goodfit.data.source import Source
from goodfit.errors import GoodfitError
from goodfit.families.family import Family
from goodfit.families.normal import GAUSSIAN
from goodfit.kernels.moments import Records
from goodfit.metrics import definitions as metrics
from goodfit.metrics import folding
from goodfit.metrics.moments import Moments
from goodfit.metrics.scoring import Compared
from goodfit.models.mean import Predictions
from goodfit.models.quantity import column_quantity
from goodfit.solvers.reweighting import sums_of
from goodfit.solvers.solution import Solution


@dataclass(eq=False)
class GivenSolution(Solution):
    """Its Q has no columns: no row is known to have had any leverage on it."""

    mean: Predictions
    reason: str = "its number of parameters is unknown"  # why it has no likelihood

    is_fitted = False

    def residuals(self, chunk: Chunk) -> Floats:
        y, f = chunk.values[self.response.name], chunk.values[self.mean.column]
        origin = origin_of(y)
        return as_floats(y, origin) - as_floats(f, origin)


def _refuse(model: str, *_: object, **__: object) -> NoReturn:
    raise GoodfitError(
        f"{model} was fitted elsewhere, so goodfit cannot fit it again. Cross-validate it "
        "with its own library, and score the held-out predictions."
    )


def _column(name: str, chunk: Chunk, groups: slice) -> Floats:
    return as_floats(chunk.values[name])


def given_solution(
    model: str,
    rows: Rows,
    y: str,
    predicted: str,
    params: Mapping[str, float] | None = None,
    family: Family = GAUSSIAN,
    further: float = np.nan,
) -> GivenSolution:
    def fold(chunk: Chunk) -> Records:
        return folding.fold_sorted(
            chunk.values[y], chunk.values[predicted], chunk.weights, chunk.starts
        )

    groups, params = len(rows.n), params or {}
    moments = Moments(rows.fold(fold, folding.merged), None, None, rows.counts.log_weights, family)
    if not family.is_least_squares:
        means, each = partial(_column, predicted), np.full(groups, further)
        moments.deviances = sums_of(family, column_quantity(y), means, each, None, rows)[1]
    values = np.tile(np.array(list(params.values()), float), (groups, 1))
    mean, factor = Predictions(predicted, tuple(params)), np.zeros((groups, 0, len(params)))
    return GivenSolution(model, column_quantity(y), mean, rows, values, factor, moments, _refuse)


@dataclass
class ScoredRows:
    """The way back to the rows of a score, for what needs a second look at them."""

    compared: Compared
    source: Source | None
    loaded: Chunk | None
    from_pandas: bool

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "source": self.source if self.loaded is None else None}

    def pooled(self, before: Moments) -> Solution:
        return _unchanged(self._solution(self.source, (), self.loaded), slice(None), before)

    def column(self, place: int, before: Moments) -> Solution:
        if (chunk := self.loaded) is None:
            raise GoodfitError(
                "This needs one column of predictions. Score that column on its own."
            )
        chunk = chunk.with_values({k: v[:, place] for k, v in chunk.values.items() if v.ndim == 2})
        return _unchanged(self._solution(None, (), chunk), slice(None), before)

    def by_group(self, keys: Keys, before: Moments) -> tuple[Solution, Ints]:
        """Return the rows in their groups, and which of those each of the keys has."""
        solution = self._solution(self.source, keys.names, self.loaded)
        assert solution.rows.keys is not None
        groups = find_groups(solution.rows.keys, keys.columns)
        return _unchanged(solution, groups, before), groups

    def _solution(
        self, source: Source | None, by: tuple[str, ...], loaded: Chunk | None
    ) -> Solution:
        y, predicted, _, selection, _, family, further = self.compared
        rows = read_rows(source, replace(selection, by=by), loaded)
        if selection.trials:
            rows = rows.mapped(self.compared.observed)
        return given_solution(predicted, rows, y, predicted, None, family, further)


def _unchanged(solution: Solution, groups: Ints | slice, before: Moments) -> Solution:
    """A score takes no fingerprint, which would double its time. Its own sums stand in for one."""
    now = solution.moments[groups]
    for formula in (metrics.n, metrics.rmse, metrics.mae, metrics.r2_uncentered, metrics.fvu):
        if not np.allclose(formula(now), formula(before), 1e-9, 0, equal_nan=True):
            raise changed()
    return solution
