"""Scoring given predictions in a single pass, by group or by column."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from goodfit import findings as kinds
from goodfit.data.chunk import Chunk, Columns, RowNames
from goodfit.data.cleaning import COPIED_CELLS, Request, screen
from goodfit.data.keys import Keys, find_groups, group_rows, unite
from goodfit.data.rows import Observations, changed, no_rows
from goodfit.data.source import Source
from goodfit.errors import GoodfitError, counted, quoted
from goodfit.findings import Finding
from goodfit.kernels import scatter
from goodfit.kernels.compiled import Ints
from goodfit.kernels.moments import MOMENTS, Moments
from goodfit.metrics import definitions as metrics
from goodfit.metrics import folding
from goodfit.metrics.moments import Totals
from goodfit.models.quantity import Quantity
from goodfit.solvers.given import GivenSolution, given_solution

_LOADED_CELLS = 1_000_000


@dataclass(frozen=True)
class Question:
    """Which columns to score."""

    y: str
    predicted: str
    weights: Quantity | None = None
    by: tuple[str, ...] = ()
    baseline: str | float | None = None
    cluster: str | None = None
    drop: bool = False

    @cached_property
    def request(self) -> Request:
        compared = (self.y, self.predicted, *[self.baseline] * isinstance(self.baseline, str))
        clusters = (self.cluster,) if self.cluster else ()
        return Request(
            Columns(tuple(dict.fromkeys(map(str, compared))), clusters), self.weights, self.by
        )


class Scores(NamedTuple):
    """The mergeable state of a score."""

    keys: Keys | None
    moments: Moments
    baseline: Moments | None
    findings: tuple[Finding, ...]


def score_chunk(question: Question, chunk: Chunk) -> Scores:
    """The kernels notice gaps and infinities as they go; only then are the rows looked at."""
    y, f, w = _arrays(question, chunk)
    if question.by:
        groups, keys = group_rows(question.by, [chunk.labels[name] for name in question.by])
        fold = partial(folding.fold_scattered, groups=groups, count=len(keys))
    else:
        keys, fold = None, partial(folding.fold_columns if y.ndim == 2 else folding.fold_sorted)
    moments, baseline = fold(y, f, w), None
    if isinstance(question.baseline, str):
        baseline = fold(y, np.broadcast_to(chunk.values[question.baseline].T, y.T.shape).T, w)
    states = [moments] if baseline is None else [moments, baseline]
    gaps = any(state["missing"].any() for state in states)
    # Weights that are worked out, and clusters, can fail in ways that the kernels do not see.
    plain = not question.cluster and baseline is None and (w is None or not gaps)
    if (
        (gaps and not (question.drop and plain))
        or question.cluster
        or any(s["invalid"].any() for s in states)
    ):
        screened = screen(chunk, question.request)
        if screened.incomplete is not None and screened.incomplete.any():
            if not question.drop:
                raise refuse_gaps(chunk.rows, np.flatnonzero(screened.incomplete), screened.gaps)
            if y.ndim == 1:
                # The same rows must be missing for the predictions and for their baseline.
                y = np.where(screened.incomplete, np.nan, y.astype(np.promote_types(y.dtype, "f4")))
                moments = fold(y, f, w)
                baseline = (
                    None if baseline is None else fold(y, chunk.values[str(question.baseline)], w)
                )
    scores = Scores(keys, moments, baseline, chunk.findings)
    return scores if keys is None else _in_use(scores, keys)


def _arrays(question: Question, chunk: Chunk) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    y, f = chunk.values[question.y], chunk.values[question.predicted]
    if y.shape != f.shape:
        raise GoodfitError(
            f"{question.y!r} has shape {y.shape} but {question.predicted!r} has {f.shape}. "
            "Give one prediction for each observed value; nothing is broadcast."
        )
    if y.ndim == 2 and question.by:
        raise GoodfitError("by= takes one column of predictions at a time. Score each on its own.")
    if question.weights is None:
        return y, f, None
    column = question.weights.expression.bare_column
    return y, f, chunk.values[column] if column else question.weights.unchecked(chunk)


def _in_use(scores: Scores, keys: Keys) -> Scores:
    used = np.empty(len(keys), np.int64)
    used = used[: scatter.close_up(scores.moments, used)]
    moments = scores.moments[: len(used)]
    baseline = None if scores.baseline is None else scores.baseline[used]
    keys, (places,) = unite([keys[used]])
    if (places[1:] < places[:-1]).any():
        order = np.argsort(places)
        moments, baseline = moments.take(order), None if baseline is None else baseline.take(order)
    return Scores(keys, moments, baseline, scores.findings)


def refuse_gaps(names: RowNames, rows: np.ndarray, columns: tuple[str, ...]) -> GoodfitError:
    return GoodfitError(
        f"A value of {quoted(columns, last='or')} is missing at {names.describe(rows)}. "
        "Leaving out the rows that a model failed on flatters it; to do so anyway, pass "
        "missing='drop' (--missing drop)."
    )


def merge_scores(a: Scores, b: Scores) -> Scores:
    keys, places = None, None
    if a.keys is not None and b.keys is not None:
        keys, places = unite([a.keys, b.keys])
    elif len(a.moments) != len(b.moments):
        raise GoodfitError(f"One batch has {len(a.moments)} columns and another {len(b.moments)}.")

    def merged(first: Moments, second: Moments) -> Moments:
        if keys is None or places is None:
            return folding.merged(first, second)
        states = np.zeros(len(keys), MOMENTS)
        return folding.merge_into(folding.merge_into(states, first, places[0]), second, places[1])

    baseline = None if a.baseline is None or b.baseline is None else merged(a.baseline, b.baseline)
    return Scores(keys, merged(a.moments, b.moments), baseline, a.findings + b.findings)


class Scored:
    """The scores, and a way back to the rows for what needs a second look at them."""

    def __init__(self, source: Source, question: Question, n_params: int | None) -> None:
        self.question, self.from_pandas = question, source.from_pandas
        columns = question.request.columns
        chunk = source.load(columns, _LOADED_CELLS)
        if chunk is None:
            scores = source.fold(columns, partial(score_chunk, question), merge_scores)
        else:
            scores = score_chunk(question, chunk)
            if source.in_memory and chunk.cells <= COPIED_CELLS:
                chunk = chunk.copy()
        self._source: Source | None = source
        self._chunk, self.keys, self._read = chunk, scores.keys, scores.findings
        self.wide = len(scores.moments) > 1 and self.keys is None
        if not scores.moments["n"].any():
            gaps = question.request.required.names
            raise no_rows(int(scores.moments["missing"].sum()), gaps, bool(question.weights))
        ranks = None if n_params is None else np.full(len(scores.moments), float(n_params))
        constant = question.baseline if isinstance(question.baseline, float) else None
        self.totals = Totals(
            scores.moments, ranks, constant if scores.baseline is None else scores.baseline
        )

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_source": self._source if self._chunk is None else None}

    def findings(self, totals: Totals, with_reading: bool) -> list[Finding]:
        found = list(self._read) * with_reading
        if dropped := int(totals.missing.sum()):
            total = dropped + int(totals.n.sum())
            message = f"{counted(dropped, 'row')} of {total:,} left out for a missing value."
            found.append(kinds.ROWS_DROPPED.found(message, dropped=dropped))
        return found

    def solution(self, index: int | None = None) -> GivenSolution:
        """Return all the rows, or one group's or column's, if they are unchanged."""
        if index is not None and not self.wide:
            solution, groups = self.by_group()
            return solution.group(int(groups[index]))
        source, chunk = self._source, self._chunk
        if self.wide:
            if chunk is None:
                raise GoodfitError(
                    "This needs one column of predictions. Score that column on its own."
                )
            columns = {k: v[:, index] if v.ndim == 2 else v for k, v in chunk.values.items()}
            source, chunk = None, replace(chunk, values=columns)
        totals = (
            Totals(folding.pooled(self.totals.moments)) if index is None else self.totals[[index]]
        )
        rows = Observations(source, replace(self.question.request, by=()), chunk)
        return _unchanged(self._given(rows), slice(None), totals)

    def by_group(self) -> tuple[GivenSolution, Ints]:
        """Return the rows in their groups, and which of those each score belongs to."""
        rows = Observations(self._source, self.question.request, self._chunk)
        assert rows.keys is not None and self.keys is not None
        groups = find_groups(rows.keys, self.keys.columns)
        return _unchanged(self._given(rows), groups, self.totals), groups

    def _given(self, rows: Observations) -> GivenSolution:
        question = self.question
        return given_solution(question.predicted, rows, question.y, question.predicted)


def _unchanged(solution: GivenSolution, groups: Ints | slice, before: Totals) -> GivenSolution:
    now = solution.totals[groups]
    for formula in (attrgetter("n"), metrics.rmse, metrics.mae, metrics.r2_uncentered, metrics.fvu):
        if not np.allclose(formula(now), formula(before), 1e-9, 0, equal_nan=True):
            raise changed()
    return solution
