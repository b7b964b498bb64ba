"""What is taken from another library's model: its rows, its predictions, and ways to rebuild it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Floats, lengths
from goodfit.data.chunk import Columns
from goodfit.data.cleaning import Selection
from goodfit.data.containers import as_array
from goodfit.data.memory import Table
from goodfit.data.numbers import as_floats
from goodfit.data.rows import Rows, read_rows
from goodfit.errors import GoodfitError
from goodfit.findings import Finding
from goodfit.inference import sandwich
from goodfit.models.quantity import column_quantity
from goodfit.models.spec import Passed, Spec
from goodfit.results.fit import Fit
from goodfit.solvers.given import given_solution
from goodfit.solvers.solution import Solution

PREDICTED, _WEIGHTS, _CLUSTER = (
    Passed(f"({role})") for role in ("predicted", "weights", "cluster")
)
_SPEC = Spec("gf.fit", Passed("model"), with_data=False)
NOT_AN_OPTIMUM = "it is not the least-squares fit of these rows with these weights"
# In units of the predictions' own precision.
_ROUNDING = 200


@dataclass(frozen=True)
class Foreign:
    name: str
    response: str
    y: Any
    predicted: Any
    weights: Any = None  # precisions, whatever the library's own convention
    predictor: Callable[[Any], Any] | None = None  # the library's own predict
    # Each gives the same fit as one of goodfit's own, or None. They are tried in turn.
    rebuilds: Sequence[Callable[["Foreign"], Solution | None]] = ()
    reason: str = NOT_AN_OPTIMUM  # why there is no likelihood, if no rebuild succeeds
    params: Mapping[str, float] = field(default_factory=dict)
    transformed: bool = False  # y is a function of what was measured
    cov: str = "classical"
    cluster: Any = None
    notes: tuple[Finding, ...] = ()

    def observe(self, columns: Mapping[str, Any], required: Columns) -> Rows:
        """Return the rows, with the predictions carried along beside `columns`."""
        own = {self.response: self.y, PREDICTED: self.predicted}
        table = {**own, **columns, _WEIGHTS: self.weights, _CLUSTER: self.cluster}
        cluster = None if self.cluster is None else _CLUSTER
        weights = None if self.weights is None else column_quantity(_WEIGHTS)
        source = Table({name: column for name, column in table.items() if column is not None})
        return read_rows(source, Selection(required, weights, (), cluster, Columns((PREDICTED,))))

    def rebuilt(self) -> Solution | None:
        return next(filter(None, (rebuild(self) for rebuild in self.rebuilds)), None)

    def as_fit(self) -> Fit:
        if solution := self.rebuilt():
            return AdoptedFit(sandwich.with_sandwich(solution, self.cov), self, self.notes)
        rows = self.observe({}, Columns((self.response, PREDICTED)))
        given = given_solution(self.name, rows, self.response, PREDICTED, self.params)
        given.reason = self.reason
        note = kinds.NO_LIKELIHOOD.found(
            f"{self.name} has no AIC, standard errors or leverage: {self.reason}.",
            reason=self.reason,
        )
        return AdoptedFit(given, self, (*self.notes, note))


def reproduces(rows: Rows, values: Floats, residuals: Floats, tolerance: float) -> bool:
    """Return whether `values` are the foreign predictions, to a share of the residuals' size."""
    chunk = rows.gather()
    theirs, roots = (
        chunk.values[PREDICTED],
        1.0 if chunk.weights is None else np.sqrt(chunk.weights),
    )
    precision = np.finfo(theirs.dtype if theirs.dtype == np.float32 else float).eps
    gap, size, misfit = (
        lengths((vector * roots)[None], 1)[0]
        for vector in (values - as_floats(theirs), values, residuals)
    )
    return bool(gap <= tolerance * misfit + _ROUNDING * precision * size)


class AdoptedFit(Fit):
    """A fit that was made elsewhere. New rows go through the library's own preprocessing."""

    _predictor: Callable[[Any], Any] | None
    _notes: tuple[Finding, ...]
    _transformed: bool

    def __init__(
        self,
        solution: Solution,
        foreign: Foreign,
        notes: tuple[Finding, ...],
    ) -> None:
        super().__init__(solution, _SPEC)
        predictor = None if solution.mean.kind == "curve" else foreign.predictor
        vars(self).update(_predictor=predictor, _notes=notes, _transformed=foreign.transformed)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return (*super().findings, *self._notes)

    def predict(self, data: Any, *, original_scale: bool = False) -> Floats:
        undo = original_scale and self._transformed
        if undo and self._solution.response.expression.bare_column:
            raise GoodfitError(f"goodfit cannot undo {self.response}. Undo it on the predictions.")
        if self._predictor is None or undo:
            return super().predict(data, original_scale=original_scale)
        return as_floats(as_array(self._predictor(data))).reshape(-1)
