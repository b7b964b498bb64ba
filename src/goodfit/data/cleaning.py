"""Which rows of a chunk count: complete ones, with a positive weight."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from goodfit.data.chunk import Chunk, Columns
from goodfit.data.containers import Array
from goodfit.data.numbers import gaps_in
from goodfit.errors import GoodfitError
from goodfit.kernels.checksum import Look, look_at
from goodfit.kernels.compiled import Bools, Floats
from goodfit.models.quantity import Quantity

# Up to this many values, keeping a copy is simpler and kinder than watching the caller's.
COPIED_CELLS = 250_000


@dataclass(frozen=True)
class Request:
    """What an analysis needs from each row."""

    required: Columns  # a row with a gap in one of these is incomplete
    weights: Quantity | None = None
    by: tuple[str, ...] = ()
    carried: Columns = field(default_factory=Columns)  # read along, gaps and all

    @property
    def complete(self) -> Columns:
        return self.required | Columns(self.weights.expression.columns if self.weights else ())

    @property
    def columns(self) -> Columns:
        return self.complete | Columns((), self.by) | self.carried


class Screened(NamedTuple):
    chunk: Chunk  # all the rows, with their weights
    incomplete: Bools | None
    kept: Bools | None  # None: all
    gaps: tuple[str, ...]  # the columns that have some
    looks: dict[str, Look]  # of large columns

    @property
    def clean(self) -> Chunk:
        return self.chunk if self.kept is None else self.chunk.take(np.flatnonzero(self.kept))


def screen(chunk: Chunk, request: Request) -> Screened:
    """Weigh the rows and find the incomplete ones. Infinity and negative weights are errors."""
    columns = request.complete
    large = chunk.cells > COPIED_CELLS
    looks = {name: look_at(chunk.values[name]) for name in columns.values} if large else {}
    doubtful = [
        name for name in columns.values if not _is_finite(chunk.values[name], looks.get(name))
    ]
    masks = {name: gaps_in(chunk.values[name]) for name in doubtful}
    for name in columns.labels:
        labels = chunk.labels[name]
        if len(labels) and int(labels.codes.max()) - labels.first == len(labels.levels):
            masks[name] = labels.missing()
    weights = request.weights.unchecked(chunk) if request.weights else None
    if not masks and (weights is None or _all_positive(weights)):
        return Screened(replace(chunk, weights=weights), None, None, (), looks)
    counted = np.ones(len(chunk), bool) if weights is None else weights != 0
    for name in doubtful:
        if name in request.required.values:
            _refuse_infinity(chunk, name, counted)
    masks = {name: mask & counted for name, mask in masks.items()}
    incomplete = np.logical_or.reduce([np.zeros(len(chunk), bool), *masks.values()])
    if request.weights and weights is not None:
        _refuse_bad_weights(chunk, request.weights, weights, incomplete)
    gaps = tuple(name for name, mask in masks.items() if mask.any())
    return Screened(replace(chunk, weights=weights), incomplete, counted & ~incomplete, gaps, looks)


def _is_finite(values: Array, look: Look | None) -> bool:
    if look and values.dtype.kind != "M":
        return look.finite
    return values.dtype.kind in "biu" or bool(np.isfinite(values).all())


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
    chunk: Chunk, quantity: Quantity, weights: Floats, incomplete: Bools
) -> None:
    faults = (weights < 0) | np.isinf(weights) | (np.isnan(weights) & ~incomplete)
    if faults.any():
        weight = weights[faults][0]
        fault = "negative" if weight < 0 else "infinite" if weight > 0 else "undefined"
        raise GoodfitError(
            f"The weight is {fault} {quantity.locate(chunk, faults)}. Weights are precisions "
            "(1/variance), finite and not negative: leave such rows out, or weight them otherwise."
        )
