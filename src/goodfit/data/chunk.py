"""Some rows of some columns, in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from goodfit.data import labels as label_columns
from goodfit.data.containers import Array
from goodfit.data.labels import Labels
from goodfit.errors import listed
from goodfit.findings import Finding
from goodfit.kernels.compiled import Floats, Ints
from goodfit.kernels.segments import Piece, one_group


class Columns(NamedTuple):
    """Which columns to read, and as what. A column can be both."""

    values: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    def __or__(self, other: "Columns") -> "Columns":
        values, labels = (dict.fromkeys(a + b) for a, b in zip(self, other, strict=True))
        return Columns(tuple(values), tuple(labels))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.values + self.labels))


@dataclass(frozen=True)
class RowNames:
    """What the user calls each row."""

    ids: Any  # a range, an array or a pandas index
    numbering: str = "position"  # from 0; or "index" labels; or a file's "line" or "row", from 1
    files: Labels | None = None

    def __getitem__(self, rows: Any) -> "RowNames":
        if isinstance(self.ids, range) and not isinstance(rows, slice):
            ids = self.ids.start + self.ids.step * np.asarray(rows, np.int64)
        else:
            ids = self.ids[rows]
        return RowNames(ids, self.numbering, self.files and self.files[rows])

    def to_array(self) -> Array:
        if isinstance(self.ids, range):
            return np.arange(self.ids.start, self.ids.stop, self.ids.step)
        return np.asarray(self.ids)

    def describe(self, rows: Sequence[int] | Ints) -> str:
        """Return, for example, "lines 4 and 9"."""
        shown = self[np.asarray(rows[:9], np.int64)]
        names = [repr(n) if isinstance(n, str) else str(n) for n in shown.to_array().tolist()]
        if shown.files:
            names = [f"{n} of {f!r}" for n, f in zip(names, shown.files.to_list(), strict=True)]
        noun = ("line" if self.numbering == "line" else "row") + "s" * (len(rows) > 1)
        hint = " (counting from 0)" if self.numbering == "position" else ""
        return f"{noun} {listed(names + [''] * (len(rows) - len(names)))}{hint}"


@dataclass(frozen=True)
class Chunk:
    values: Mapping[str, Array]
    labels: Mapping[str, Labels]
    rows: RowNames
    weights: Floats | None = None
    # Set when the rows are sorted by group: group g is rows bounds[g] to bounds[g + 1].
    bounds: Ints | None = None
    findings: tuple[Finding, ...] = field(default=())

    def __len__(self) -> int:
        return len(self.rows.ids)

    @property
    def starts(self) -> Ints:
        return one_group(len(self)) if self.bounds is None else self.bounds

    def take(self, rows: Any, bounds: Ints | None = None) -> "Chunk":
        """Return a slice of the rows, or those at some positions."""
        return Chunk(
            {name: values[rows] for name, values in self.values.items()},
            {name: labels[rows] for name, labels in self.labels.items()},
            self.rows[rows],
            None if self.weights is None else self.weights[rows],
            bounds,
        )

    def piece(self, piece: Piece) -> "Chunk":
        whole = piece.rows == slice(0, len(self)) and len(piece.starts) == len(self.starts)
        return self if whole else self.take(piece.rows, piece.starts)

    def copy(self) -> "Chunk":
        return replace(
            self,
            values={name: values.copy(order="K") for name, values in self.values.items()},
            labels={name: labels.copy() for name, labels in self.labels.items()},
            weights=None if self.weights is None else self.weights.copy(),
        )

    @property
    def cells(self) -> int:
        return sum(values.size for values in self.values.values()) + len(self.labels) * len(self)


def concatenate(chunks: Sequence[Chunk]) -> Chunk:
    findings = tuple(finding for chunk in chunks for finding in chunk.findings)
    chunks = [chunk for chunk in chunks if len(chunk)] or chunks[:1]
    first = chunks[0]
    if len(chunks) == 1:
        return replace(first, findings=findings, bounds=None)
    files = [chunk.rows.files for chunk in chunks if chunk.rows.files]
    rows = RowNames(
        np.concatenate([chunk.rows.to_array() for chunk in chunks]),
        first.rows.numbering,
        label_columns.concatenate(files) if files else None,
    )
    weights = [chunk.weights for chunk in chunks if chunk.weights is not None]
    return Chunk(
        {name: np.concatenate([chunk.values[name] for chunk in chunks]) for name in first.values},
        {
            name: label_columns.concatenate([c.labels[name] for c in chunks])
            for name in first.labels
        },
        rows,
        np.concatenate(weights) if weights else None,
        findings=findings,
    )
