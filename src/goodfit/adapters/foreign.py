"""What is taken from another library's model: its rows, its predictions, and ways to rebuild it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from goodfit import findings as kinds
from goodfit.adapters.covariance import Covariance, error_notes, with_errors
from goodfit.adapters.null_model import deviances_beyond
from goodfit.arrays import Floats, lengths
from goodfit.data.chunk import Columns
from goodfit.data.cleaning import Selection
from goodfit.data.containers import as_array
from goodfit.data.memory import Table
from goodfit.data.numbers import as_floats
from goodfit.data.rows import Rows, read_rows
from goodfit.errors import GoodfitError
from goodfit.families.family import Family
from goodfit.families.links import IDENTITY, Link
from goodfit.families.normal import GAUSSIAN
from goodfit.findings import Finding
from goodfit.metrics.moments import Variances
from goodfit.models.quantity import column_quantity
from goodfit.models.spec import Passed, Spec
from goodfit.results.fit import Fit
from goodfit.solvers.given import given_solution
from goodfit.solvers.solution import Solution
from goodfit.solvers.solve import observed

PREDICTED, _WEIGHTS, _CLUSTER, _TRIALS, _OFFSET = (
    Passed(f"({role})") for role in ("predicted", "weights", "cluster", "trials", "offset")
)
_SPEC = Spec("gf.fit", Passed("model"), with_data=False)
NOT_AN_OPTIMUM = "it is not the least-squares fit of these rows with these weights"
NULL_WITHOUT_OFFSET = kinds.AS_FITTED.found(
    "The predictions include the offset, but the null model is a constant alone, so each pseudo-R² "
    "takes credit for the offset too."
)
# In units of the predictions' own precision.
_ROUNDING = 200


class Offset(NamedTuple):
    """A part of the linear predictor that has no coefficient."""

    column: str  # where new rows have it
    values: Floats
    logged: bool  # the offset is the logarithm of the values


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
    covariance: Covariance | None = None  # the library's own, unless it is classical
    notes: tuple[Finding, ...] = ()
    family: Family = GAUSSIAN
    link: Link | None = IDENTITY  # None for one that goodfit lacks
    further: float = np.nan  # the library's value of the family's further parameter
    holds_further: bool = False  # it was given, not estimated
    scale: tuple[float, float] | None = None  # as `Moments.stated_scale`
    trials: Any = None  # of which y counts the successes
    offsets: tuple[Offset, ...] = ()
    offset_of: Callable[[Any], Floats] | None = None  # their sum in new rows
    variances: Variances | None = None
    new_row_notes: tuple[Finding, ...] = ()  # about what `predictor` gives

    def noting(self, message: str, **evidence: Any) -> "Foreign":
        return replace(self, notes=(*self.notes, kinds.AS_FITTED.found(message, **evidence)))

    @property
    def offset(self) -> Any:
        """The sum of the offsets in the fitted rows."""
        return sum(np.log(o.values) if o.logged else o.values for o in self.offsets)

    def observe(self, columns: Mapping[str, Any], required: Columns) -> Rows:
        """Return the rows, with the predictions carried along beside `columns`."""
        own = {self.response: self.y, PREDICTED: self.predicted}
        table = {**own, **columns, _WEIGHTS: self.weights, _CLUSTER: self.cluster}
        table |= {_TRIALS: self.trials} | {offset.column: offset.values for offset in self.offsets}
        trials = None if self.trials is None else column_quantity(_TRIALS)
        cluster = None if self.cluster is None else _CLUSTER
        weights = None if self.weights is None else column_quantity(_WEIGHTS)
        source = Table({name: column for name, column in table.items() if column is not None})
        carried = Columns((PREDICTED,))
        return read_rows(source, Selection(required, weights, (), cluster, carried, trials=trials))

    def rebuilt(self) -> Solution | None:
        return next(filter(None, (rebuild(self) for rebuild in self.rebuilds)), None)

    def as_fit(self) -> Fit:
        if solution := self.rebuilt():
            if self.scale:
                solution.moments = replace(solution.moments, stated_scale=self.scale)
            solution = with_errors(solution, self.cov, self.covariance)
            return AdoptedFit(solution, self, (*self.notes, *error_notes(solution)))
        offset: dict[str, Any] = {_OFFSET: self.offset} if self.offsets else {}
        rows = self.observe(offset, Columns((self.response, PREDICTED, *offset)))
        if self.trials is not None:
            rows = observed(self.family, column_quantity(self.response), rows)
        given = given_solution(
            self.name, rows, self.response, PREDICTED, self.params, self.family, self.further
        )
        given.reason, given.moments.variances = self.reason, self.variances
        notes = self.notes
        if offset and self.link and given.moments.deviances:
            given.moments.deviances = deviances_beyond(_OFFSET, self.link, self.further, given)
        elif offset and given.moments.deviances:
            notes += (NULL_WITHOUT_OFFSET,)
        note = kinds.NO_LIKELIHOOD.found(
            f"{self.name} has no AIC, standard errors or leverage: {self.reason}.",
            reason=self.reason,
        )
        return AdoptedFit(given, self, (*notes, note))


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
