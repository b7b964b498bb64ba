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
from goodfit.data.counts import count_rows
from goodfit.data.keys import Keys, group_rows, unite
from goodfit.data.numbers import contiguous
from goodfit.errors import GoodfitError
from goodfit.families.family import Family
from goodfit.families.normal import GAUSSIAN
from goodfit.families.observations import as_proportions, check_values
from goodfit.findings import Finding
from goodfit.kernels import scatter
from goodfit.kernels.moments import Records, empty_records
from goodfit.metrics import deviances, folding
from goodfit.metrics.deviances import fold_deviances
from goodfit.metrics.moments import Deviances
from goodfit.models.quantity import column_quantity


class Compared(NamedTuple):
    """The columns to score, and how."""

    y: str
    predicted: str
    baseline: str | None
    selection: Selection
    drop: bool = False
    family: Family = GAUSSIAN
    further: float = np.nan  # the family's further parameter, where a fitted model gives it

    def observed(self, chunk: Chunk) -> Chunk:
        """Return clean rows as the family takes them."""
        if trials := self.selection.trials:
            return as_proportions(column_quantity(self.y), trials, chunk)
        check_values(self.family, column_quantity(self.y), False, chunk)
        return chunk


class Scored(NamedTuple):
    """The mergeable state of a score."""

    keys: Keys | None
    records: Records
    baseline: Records | None
    findings: tuple[Finding, ...]
    family: Family = GAUSSIAN
    deviances: Deviances | None = None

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
        records, both = merged(self.records, other.records), None
        if self.deviances and other.deviances:
            at = None if places is None else np.concatenate(places)
            both = deviances.merged(self.family, self.deviances, other.deviances, at, len(records))
        return Scored(keys, records, baseline, self.findings + other.findings, self.family, both)


def merge_columns(first: Records, second: Records) -> Records:
    if len(first) != len(second):
        raise GoodfitError(f"One batch has {len(first)} columns and another {len(second)}.")
    return folding.merged(first, second)


def score_chunk(compared: Compared, chunk: Chunk) -> Scored:
    if not compared.family.is_least_squares:
        return _score_in_family(compared, chunk)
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


def _score_in_family(compared: Compared, raw: Chunk) -> Scored:
    """A deviance needs clean rows in their groups, so these are made first."""
    if _arrays(compared, raw)[0].ndim == 2:
        raise GoodfitError(
            "family= takes one column of predictions at a time. Score each on its own."
        )
    screened, family = screen(raw, compared.selection), compared.family
    if not compared.drop and screened.incomplete is not None and screened.incomplete.any():
        raise refuse_gaps(raw.rows, np.flatnonzero(screened.incomplete), screened.gaps)
    counts, chunk = count_rows(screened, compared.selection.by)
    chunk = compared.observed(chunk)
    y, further = chunk.values[compared.y], np.full(len(counts.n), compared.further)
    records, baseline = (
        folding.fold_sorted(y, chunk.values[name], chunk.weights, chunk.starts) if name else None
        for name in (compared.predicted, compared.baseline)
    )
    assert records is not None
    records["missing"] = counts.dropped

    def fold(part: Chunk, groups: slice) -> Deviances:
        y, mu = (contiguous(part.values[name]) for name in (compared.y, compared.predicted))
        return fold_deviances(family, y, mu, further[groups], part)

    return Scored(
        counts.keys,
        records,
        baseline,
        raw.findings,
        family,
        deviances.in_pieces(family, fold, chunk),
    )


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
