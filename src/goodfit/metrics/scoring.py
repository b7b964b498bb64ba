"""Scoring given predictions in a single pass, by group or by column.

The kernels skip and count the rows that cannot be used, so a clean chunk is read only once.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from goodfit.arrays import anywhere
from goodfit.data.chunk import Chunk
from goodfit.data.cleaning import Selection, refuse_gaps, screen
from goodfit.data.containers import Array
from goodfit.data.keys import Keys, group_rows, unite
from goodfit.errors import GoodfitError
from goodfit.findings import Finding
from goodfit.kernels import scatter
from goodfit.kernels.moments import Records, empty_records
from goodfit.metrics import folding


class Compared(NamedTuple):
    """The columns to score, and how."""

    y: str
    predicted: str
    baseline: str | None
    selection: Selection
    drop: bool = False


class Scored(NamedTuple):
    """The mergeable state of a score."""

    keys: Keys | None
    records: Records
    baseline: Records | None
    findings: tuple[Finding, ...]

    def merged(self, other: "Scored") -> "Scored":
        keys, places = None, None
        if self.keys is not None and other.keys is not None:
            keys, places = unite([self.keys, other.keys])

        def merged(first: Records, second: Records) -> Records:
            if keys is None or places is None:
                return merge_columns(first, second)
            states = empty_records(len(keys))
            return folding.merge_into(
                folding.merge_into(states, first, places[0]), second, places[1]
            )

        baseline = None
        if self.baseline is not None and other.baseline is not None:
            baseline = merged(self.baseline, other.baseline)
        return Scored(
            keys, merged(self.records, other.records), baseline, self.findings + other.findings
        )


def merge_columns(first: Records, second: Records) -> Records:
    if len(first) != len(second):
        raise GoodfitError(f"One batch has {len(first)} columns and another {len(second)}.")
    return folding.merged(first, second)


def score_chunk(compared: Compared, chunk: Chunk) -> Scored:
    selection, (y, f, w) = compared.selection, _arrays(compared, chunk)
    if selection.by:
        groups, keys = group_rows(selection.by, [chunk.labels[name] for name in selection.by])
        fold = partial(folding.fold_scattered, groups=groups, count=len(keys))
    else:
        keys, fold = None, partial(folding.fold_columns if y.ndim == 2 else folding.fold_sorted)
    records, baseline = fold(y, f, w), None
    if compared.baseline:
        baseline = fold(y, np.broadcast_to(chunk.values[compared.baseline].T, y.T.shape).T, w)
    states = [records] if baseline is None else [records, baseline]
    gaps = any(anywhere(state["missing"] > 0) for state in states)
    # Weights that are worked out, and clusters, can fail in ways that the kernels do not see.
    skipped_rightly = compared.drop and baseline is None and w is None
    if (
        (gaps and not skipped_rightly)
        or selection.cluster
        or any(anywhere(s["invalid"] > 0) for s in states)
    ):
        screened = screen(chunk, selection)
        if screened.incomplete is not None and screened.incomplete.any():
            if not compared.drop:
                raise refuse_gaps(chunk.rows, np.flatnonzero(screened.incomplete), screened.gaps)
            if y.ndim == 1:
                # The same rows must be missing for the predictions and for their baseline.
                y = np.where(screened.incomplete, np.nan, y.astype(np.promote_types(y.dtype, "f4")))
                records = fold(y, f, w)
                if compared.baseline:
                    baseline = fold(y, chunk.values[compared.baseline], w)
    scored = Scored(keys, records, baseline, chunk.findings)
    return scored if keys is None else _in_use(scored, keys)


def _arrays(compared: Compared, chunk: Chunk) -> tuple[Array, Array, Array | None]:
    y, f, weights = (
        chunk.values[compared.y],
        chunk.values[compared.predicted],
        compared.selection.weights,
    )
    if y.shape != f.shape:
        raise GoodfitError(
            f"{compared.y!r} has shape {y.shape} but {compared.predicted!r} has {f.shape}. "
            "Give one prediction for each observed value; nothing is broadcast."
        )
    if y.ndim == 2 and compared.selection.by:
        raise GoodfitError("by= takes one column of predictions at a time. Score each on its own.")
    if weights is None:
        return y, f, None
    # A column goes as it is, to be converted a piece at a time.
    return (
        y,
        f,
        chunk.values[weights.name]
        if weights.columns == (weights.name,)
        else weights.unchecked(chunk),
    )


def _in_use(scored: Scored, keys: Keys) -> Scored:
    used = np.empty(len(keys), np.int64)
    used = used[: scatter.close_up(scored.records, used)]
    records = scored.records[: len(used)]
    baseline = None if scored.baseline is None else scored.baseline[used]
    keys, (places,) = unite([keys[used]])
    if (places[1:] < places[:-1]).any():
        order = np.argsort(places)
        records, baseline = records.take(order), None if baseline is None else baseline.take(order)
    return Scored(keys, records, baseline, scored.findings)
