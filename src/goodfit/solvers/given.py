"""Predictions that were made elsewhere, seen as a solution, so that they share its checks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from goodfit.data.chunk import Chunk, Columns
from goodfit.data.numbers import as_floats, origin_of
from goodfit.data.rows import Observations
from goodfit.errors import GoodfitError
from goodfit.kernels.compiled import Bools, Floats
from goodfit.metrics import folding
from goodfit.metrics.moments import Totals
from goodfit.models.quantity import Quantity, column_quantity
from goodfit.solvers.solution import Solution


@dataclass(frozen=True, eq=False)
class GivenSolution(Solution):
    """It has no directions: no row is known to have had any leverage on it."""

    column: str
    predictor: Callable[[Any], Any] | None = None  # the other library's own predict

    kind = "predictions"
    rules = ()

    @property
    def predictors(self) -> Columns:
        return Columns((self.column,))

    @property
    def converged(self) -> Bools:
        return self.totals.n > 0

    @property
    def estimates(self) -> Floats:
        return self.params

    @property
    def estimated(self) -> Bools:
        return np.zeros(self.params.shape, bool)

    def predict(self, chunk: Chunk) -> Floats:
        return as_floats(chunk.values[self.column])

    def residuals(self, chunk: Chunk) -> Floats:
        y, f = chunk.values[self.response.name], chunk.values[self.column]
        origin = origin_of(y)
        return as_floats(y, origin) - as_floats(f, origin)

    def directions(self, chunk: Chunk, group: int = 0) -> Floats:
        return np.zeros((len(chunk), 0))

    def refit(self, observations: Observations, response: Quantity | None = None) -> Solution:
        raise GoodfitError(
            f"{self.model} was fitted elsewhere, so goodfit cannot fit it again. Cross-validate it "
            "with its own library, and score the held-out predictions."
        )


def given_solution(
    model: str,
    rows: Observations,
    y: str,
    predicted: str,
    rank: float | None = None,
    params: Mapping[str, float] | None = None,
    predictor: Callable[[Any], Any] | None = None,
) -> GivenSolution:
    """`rank` is the number of parameters that were estimated from these rows, if it is known."""

    def fold(chunk: Chunk) -> Any:
        return folding.fold_sorted(
            chunk.values[y], chunk.values[predicted], chunk.weights, chunk.starts
        )

    groups, params = len(rows.n), params or {}
    ranks = None if rank is None else np.full(groups, float(rank))
    totals = Totals(rows.fold(fold, folding.merged), ranks, None, rows.survey.log_weights)
    values = np.tile(np.array(list(params.values()), float), (groups, 1))
    spread = np.zeros((groups, 0, len(params)))
    return GivenSolution(
        model,
        column_quantity(y),
        rows,
        tuple(params),
        values,
        spread,
        totals,
        None,
        predicted,
        predictor,
    )
