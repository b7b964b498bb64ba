"""What every file format offers to the rest of goodfit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from goodfit.findings import Finding
from goodfit.io.columns import ColumnKind


@dataclass(frozen=True)
class Batch:
    """Some consecutive observations of a file."""

    # Columns asked for as values: numeric, Boolean, Date or Datetime; null or NaN if missing.
    values: Mapping[str, pl.Series]
    # Columns asked for as labels: text as spelt (or the stored type), null where empty.
    labels: Mapping[str, pl.Series]
    # Each observation's number in the file; a lone int is the first of consecutive numbers.
    numbers: int | NDArray[np.int64]
    # What was skipped or converted, each said once per pass.
    findings: tuple[Finding, ...] = ()

    def __len__(self) -> int:
        return len(next(iter({**self.values, **self.labels}.values()), ()))


class TableFile(Protocol):
    """An opened table. It can be pickled, and read any number of times."""

    @property
    def names(self) -> tuple[str, ...]:
        """The column names."""

    @property
    def numbering(self) -> str:
        """What a user calls an observation's number: "line" or "row", both from 1."""

    @property
    def estimated_rows(self) -> int:
        """Roughly how many observations there are."""

    def kind(self, name: str) -> ColumnKind:
        """Return what the column holds; numbers with a stray word are still numbers."""

    def batches(self, values: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        """Yield the named columns in file order, in bounded memory where the format allows."""
