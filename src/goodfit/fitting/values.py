"""The numbers that a column, or arithmetic on columns, has in a chunk."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.data.containers import Array
from goodfit.errors import GoodfitError
from goodfit.models.compiler import evaluator
from goodfit.models.expression import Expression, column_expression
from goodfit.numerics.compiled import Bools, Floats

_EPOCH, _DAY = np.datetime64(0, "D"), np.timedelta64(1, "D")


def as_floats(values: Array, origin: float = 0.0) -> Floats:
    """Return values - origin in float64, subtracting first. Dates count days since 1970."""
    if values.dtype.kind == "M":
        return np.asarray((values - (_EPOCH + int(origin) * _DAY)) / _DAY)
    if not origin:
        return np.asarray(values, np.float64)
    if values.dtype.kind not in "iu":
        return np.asarray(values.astype(np.promote_types(values.dtype, float)) - origin, np.float64)
    # In halves, since the difference of two 64-bit integers need not be one.
    high, low = divmod(int(origin), 1 << 32)
    wide = values if values.dtype.itemsize == 8 else values.astype(np.int64)
    return np.asarray(
        ((wide >> 32).astype(float) - high) * 2.0**32 + ((wide & 0xFFFFFFFF) - float(low))
    )


def origin_of(values: Array) -> float:
    """Return what to subtract from values that float64 would round; 0 if it would not."""
    if len(values) == 0 or values.dtype.itemsize < 8 or values.dtype == np.float64:
        return 0.0
    head = as_floats(values[:64])
    first = head[np.isfinite(head)][:1].sum()
    if values.dtype.kind == "M":
        return float(np.floor(first))
    return float(first) if values.dtype.kind == "f" or abs(first) >= 2**52 else 0.0


def gaps_in(values: Array) -> Bools:
    gaps = np.asarray(values != values)
    return gaps if gaps.ndim == 1 else np.asarray(gaps.any(axis=1))


@dataclass(frozen=True)
class Quantity:
    """A number for each row: a response, the weights, or a formula's numeric variable."""

    name: str
    expression: Expression
    statistics: Mapping[str, float] = field(default_factory=dict)
    origin: float = 0.0

    def unchecked(self, chunk: Chunk, by: str | None = None) -> Floats:
        """Return the values, or their derivative by a column, with NaN where undefined."""
        if (column := self.expression.bare_column) and not by:
            return as_floats(chunk.values[column])
        columns = {name: as_floats(chunk.values[name]) for name in self.expression.columns}
        slope = (("column", by),) if by else ()
        return np.asarray(
            evaluator(self.expression, slope)(columns, self.statistics, len(chunk))[-1]
        )

    def __call__(self, chunk: Chunk) -> Floats:
        """Return the values. A row outside the domain is an error, never a dropped row."""
        values = self.unchecked(chunk)
        if not self.expression.bare_column and not np.isfinite(values).all():
            faults = ~np.isfinite(values)
            for name in self.expression.columns:
                faults &= ~gaps_in(chunk.values[name])
            if faults.any():
                raise GoodfitError(
                    f"{self.name} is undefined {self.locate(chunk, faults)}. Correct or remove "
                    "such rows, or use another transform."
                )
        return values

    def from_origin(self, chunk: Chunk) -> Floats:
        if self.origin:
            return as_floats(chunk.values[self.expression.columns[0]], self.origin)
        return self(chunk)

    def locate(self, chunk: Chunk, faults: Any) -> str:
        """Return, for example, "at line 4, where x = 0"."""
        rows = np.flatnonzero(faults)
        inputs = [f"{name} = {chunk.values[name][rows[0]]}" for name in self.expression.columns]
        others = f" (and at {len(rows) - 1:,} more)" if len(rows) > 1 else ""
        return f"at {chunk.rows.describe(rows[:1])}, where {' and '.join(inputs)}{others}"


def column_quantity(column: str) -> Quantity:
    return Quantity(column, column_expression(column))
