"""Which rows of a chunk count: complete ones, with a positive weight."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Bools, Floats, Ints, everywhere
from goodfit.data.chunk import Chunk, Columns, RowNames
from goodfit.data.numbers import gaps_in
from goodfit.errors import GoodfitError, counted, quoted
from goodfit.findings import Finding
from goodfit.frozen import lazy
from goodfit.kernels.checksum import Checksum, checksum_of

# Up to this many values, keeping a copy is simpler and kinder than watching the caller's.
COPIED_CELLS = 250_000


# In weights, this stands for the model's own values, unless a column has that name.
FITTED = "fitted"


class RowFunction(Protocol):
    """Arithmetic on columns, such as a rule for the weights."""

    @property
    def name(self) -> str: ...

    @property
    def columns(self) -> tuple[str, ...]: ...

    def unchecked(self, chunk: Chunk) -> Floats: ...

    def locate(self, chunk: Chunk, faults: Any) -> str: ...


@dataclass(frozen=True)
class Selection:
    """What an analysis needs from each row."""

    required: Columns  # a row with a gap in one of these is incomplete
    weights: RowFunction | None = None
    by: tuple[str, ...] = ()
    cluster: str | None = None
    carried: Columns = field(default_factory=Columns)  # read along, gaps and all
    following: RowFunction | None = None  # weights that need the fitted values, so come later
    trials: RowFunction | None = None
    known_errors: bool = False  # the weights come from standard deviations

    @lazy
    def complete(self) -> Columns:
        parts = (part.columns for part in (self.weights, self.trials) if part)
        weights = tuple(name for columns in parts for name in columns)
        if self.following:
            weights += tuple(name for name in self.following.columns if name != FITTED)
        return self.required | Columns(weights, (self.cluster,) if self.cluster else ())

    @lazy
    def columns(self) -> Columns:
        return self.complete | Columns((), self.by) | self.carried


@dataclass(slots=True)
class Screened:
    chunk: Chunk  # all the rows, with their weights
    checksums: dict[str, Checksum] | None  # of large columns; None if all are small
    incomplete: Bools | None = None
    kept: Bools | None = None  # None: all
    gaps: tuple[str, ...] = ()  # the columns that have some

    @property
    def clean(self) -> Chunk:
        return self.chunk if self.kept is None else self.chunk.take(np.flatnonzero(self.kept))


def screen(chunk: Chunk, selection: Selection) -> Screened:
    """Weigh the rows and find the incomplete ones. Infinity and negative weights are errors."""
    columns, checksums, masks = selection.complete, None, {}
    if chunk.cells > COPIED_CELLS:
        checksums = {name: checksum_of(chunk.values[name]) for name in columns.values}
    for name in columns.values:
        values = chunk.values[name]
        seen = checksums and values.dtype.kind != "M" and checksums[name]
        if not (seen.finite if seen else everywhere(np.isfinite(values))):
            masks[name] = gaps_in(values)
    for name in columns.labels:
        labels = chunk.labels[name]
        if len(labels) and int(labels.codes.max()) - labels.first == len(labels.levels):
            masks[name] = labels.missing()
    weights = None
    if selection.weights:
        chunk = chunk.with_weights(weights := selection.weights.unchecked(chunk))
    if not masks and (weights is None or _all_positive(weights)):
        return Screened(chunk, checksums)

    used = np.ones(len(chunk), bool) if weights is None else weights != 0
    for name in masks:
        if name in selection.required.values:
            _refuse_infinity(chunk, name, used)
    masks = {name: mask & used for name, mask in masks.items()}
    incomplete = np.logical_or.reduce([np.zeros(len(chunk), bool), *masks.values()])
    if selection.weights and weights is not None:
        _refuse_bad_weights(chunk, selection.weights, weights, incomplete, selection.known_errors)
    gaps = tuple(name for name, mask in masks.items() if mask.any())
    return Screened(chunk, checksums, incomplete, used & ~incomplete, gaps)


def _all_positive(weights: Floats) -> bool:
    return bool(weights.min(initial=1) > 0 and weights.max(initial=1) < np.inf)


def _refuse_infinity(chunk: Chunk, name: str, counted: Bools) -> None:
    infinite = np.isinf(chunk.values[name])
    rows = np.flatnonzero((infinite if infinite.ndim == 1 else infinite.any(axis=1)) & counted)
    if len(rows):
        raise GoodfitError(
            f"{name!r} is infinite at {chunk.rows.describe(rows)}. Look for a division by zero or "
            "an overflow; correct such values, or make them missing."
        )


def _refuse_bad_weights(
    chunk: Chunk, quantity: RowFunction, weights: Floats, incomplete: Bools, known_errors: bool
) -> None:
    faults = (weights < 0) | np.isinf(weights) | (np.isnan(weights) & ~incomplete)
    if faults.any() and known_errors:
        raise GoodfitError(
            f"sigma is not a positive, finite number {quantity.locate(chunk, faults)}. Correct it "
            "or leave the row out; for counts, use family='poisson' instead."
        )
    if faults.any():
        weight = weights[faults][0]
        fault = "negative" if weight < 0 else "infinite" if weight > 0 else "undefined"
        raise GoodfitError(
            f"The weight is {fault} {quantity.locate(chunk, faults)}. Weights are precisions "
            "(1/variance), finite and not negative: leave such rows out, or weight them otherwise."
        )


def refuse_gaps(names: RowNames, rows: Ints, columns: tuple[str, ...]) -> GoodfitError:
    return GoodfitError(
        f"A value of {quoted(columns, last='or')} is missing at {names.describe(rows)}. "
        "Leaving out the rows that a model failed on flatters it; to do so anyway, pass "
        "missing='drop' (--missing drop)."
    )


def rows_dropped(
    dropped: int, kept: int, columns: tuple[str, ...] = (), first: RowNames | None = None
) -> list[Finding]:
    if not dropped:
        return []
    message = f"{counted(dropped, 'row')} of {dropped + kept:,} left out for a missing value"
    message += f" in {quoted(columns, last='or')}" * bool(columns)
    message += f", first {first.describe(range(len(first.ids)))}" if first else ""
    evidence: dict[str, Any] = {"columns": list(columns)} if columns else {}
    return [kinds.ROWS_DROPPED.found(f"{message}.", dropped=dropped, **evidence)]


def no_rows(dropped: int, gaps: tuple[str, ...], weighted: bool) -> GoodfitError:
    if dropped:
        return GoodfitError(
            f"No rows are left: all {dropped:,} have a missing value in {quoted(gaps, last='or')}. "
            "Check how the data were read, or leave that column out."
        )
    cause = "or every weight is zero" if weighted else "so nothing can be measured"
    return GoodfitError(f"There are no rows, {cause}. Check the data and any filter on them.")
