"""The numbers that a column, or arithmetic on columns, has in a chunk."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk
from goodfit.data.numbers import as_floats, gaps_in
from goodfit.errors import GoodfitError
from goodfit.models.derivatives import evaluator
from goodfit.models.expression import Expression, column_expression


@dataclass(frozen=True)
class Quantity:
    """A number for each row: a response, the weights, or a formula's numeric variable."""

    name: str
    expression: Expression
    statistics: tuple[tuple[str, float], ...] = ()
    origin: float = 0.0

    @property
    def columns(self) -> tuple[str, ...]:
        return self.expression.columns

    def unchecked(self, chunk: Chunk, by: str | None = None) -> Floats:
        """Return the values, or their derivative by a column, with NaN where undefined."""
        if (column := self.expression.bare_column) and not by:
            return as_floats(chunk.values[column])
        columns = {name: as_floats(chunk.values[name]) for name in self.expression.columns}
        slope = (("column", by),) if by else ()
        return np.asarray(
            evaluator(self.expression, slope)(columns, dict(self.statistics), len(chunk))[-1]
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
        column = self.expression.bare_column
        return as_floats(chunk.values[column], self.origin) if column else self(chunk)

    def locate(self, chunk: Chunk, faults: Any) -> str:
        """Return, for example, "at line 4, where x = 0"."""
        rows = np.flatnonzero(faults)
        inputs = [f"{name} = {chunk.values[name][rows[0]]}" for name in self.expression.columns]
        others = f" (and at {len(rows) - 1:,} more)" if len(rows) > 1 else ""
        where = f", where {' and '.join(inputs)}" * bool(inputs)
        return f"at {chunk.rows.describe(rows[:1])}{where}{others}"


@lru_cache(maxsize=256)
def column_quantity(column: str) -> Quantity:
    return Quantity(column, column_expression(column))
