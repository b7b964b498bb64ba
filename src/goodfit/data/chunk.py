"""Some rows of some columns, in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.data import labels as label_columns
from goodfit.data.containers import Array
from goodfit.data.labels import Labels
from goodfit.data.numbers import joined
from goodfit.errors import listed
from goodfit.findings import Finding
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


# Neither this nor Chunk is ever changed. They are not frozen, as that makes them slow to create.
@dataclass(slots=True)
class RowNames:
    """What the user calls each row."""

    ids: Any  # a range, an array or a pandas index
    numbering: str = "position"  # from 0; or "index" labels; or a file's "line" or "row", from 1
    files: Labels | None = None

    def __getitem__(self, rows: Any) -> "RowNames":
        if type(rows) is not slice and isinstance(self.ids, range):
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


@dataclass(slots=True)
class Chunk:
    values: Mapping[str, Array]
    labels: Mapping[str, Labels]
    rows: RowNames
    weights: Floats | None = None
    # Set when the rows are sorted by group: group g is rows bounds[g] to bounds[g + 1].
    bounds: Ints | None = None
    findings: tuple[Finding, ...] = ()
    starts: Ints = field(init=False)  # the bounds, also of a single group

    def __post_init__(self) -> None:
        self.starts = one_group(len(self.rows.ids)) if self.bounds is None else self.bounds

    def __len__(self) -> int:
        return len(self.rows.ids)

    def take(self, rows: Any, bounds: Ints | None = None) -> "Chunk":
        """Return a slice of the rows, or those at some positions."""
        values = {}
        for name, column in self.values.items():
            values[name] = column[rows]
        labels = self.labels and {name: labels[rows] for name, labels in self.labels.items()}
        weights = None if self.weights is None else self.weights[rows]
        return Chunk(values, labels, self.rows[rows], weights, bounds)

    def piece(self, piece: Piece) -> "Chunk":
        return self if piece.starts is self.starts else self.take(piece.rows, piece.starts)

    def with_weights(self, weights: Floats | None) -> "Chunk":
        return Chunk(self.values, self.labels, self.rows, weights, self.bounds, self.findings)

    def with_values(self, values: Mapping[str, Array]) -> "Chunk":
        return replace(self, values={**self.values, **values})

    def copy(self) -> "Chunk":
        return Chunk(
            {name: values.copy("K") for name, values in self.values.items()},
            self.labels and {name: labels.copy() for name, labels in self.labels.items()},
            self.rows,
            None if self.weights is None else self.weights.copy(),
            self.bounds,
            self.findings,
        )

    @property
    def cells(self) -> int:
        cells = len(self.labels) * len(self.rows.ids)
        for values in self.values.values():
            cells += values.size
        return cells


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
        {name: joined([chunk.values[name] for chunk in chunks]) for name in first.values},
        {
            name: label_columns.concatenate([c.labels[name] for c in chunks])
            for name in first.labels
        },
        rows,
        np.concatenate(weights) if weights else None,
        findings=findings,
    )
