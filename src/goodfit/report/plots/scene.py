"""The rows of one score or fit, thinned to as many as a picture can show."""

from functools import partial
from typing import NamedTuple

import numpy as np

from goodfit.arrays import Bools, Floats, Ints
from goodfit.data import chunk as chunks
from goodfit.data.chunk import Chunk
from goodfit.data.rows import sampled
from goodfit.errors import GoodfitError
from goodfit.findings import NO_EFFECT
from goodfit.frozen import lazy
from goodfit.inference.influence import Influence, influence
from goodfit.report import scatter
from goodfit.report.plots.lettering import key_name
from goodfit.results.fit import Fit
from goodfit.results.score import Score
from goodfit.solvers.solution import Solution

MOST_ROWS = 200_000
_WORST_ROWS = 200


class Sample(NamedTuple):
    chunk: Chunk
    fair: Bools  # false for the rows that were added to a sample for their large residuals


class Cell(NamedTuple):
    """The rows that have the same level of every factor."""

    name: str
    rows: Ints


class Scene:
    def __init__(self, result: Fit | Score, solution: Solution | None = None) -> None:
        self.result, self._solution = result, solution

    @lazy
    def solution(self) -> Solution:
        return self._solution or self.result.solution()

    @lazy
    def why_no_rows(self) -> str | None:
        try:
            return None if self.result.n and len(self.solution) else "There are no rows."
        except GoodfitError as error:
            return str(error)

    @property
    def solved(self) -> bool:
        return bool(self.solution.converged[0])

    @property
    def no_effect(self) -> bool:
        return any(finding.code == NO_EFFECT.code for finding in self.result.findings)

    @lazy
    def _rows(self) -> Sample:
        solution, n = self.solution, self.result.n
        if n <= MOST_ROWS or not self.solved:
            chunk = solution.rows.sample(MOST_ROWS)
            return Sample(chunk, np.ones(len(chunk), bool))
        parts = solution.rows.collect(partial(_thinned, solution, MOST_ROWS / n))
        sample, worst = (chunks.concatenate(pieces) for pieces in zip(*parts, strict=True))
        chunk = chunks.concatenate([sample, _worst(solution, worst)])
        return Sample(chunk, np.arange(len(chunk)) < len(sample))

    @property
    def chunk(self) -> Chunk:
        return self._rows.chunk

    @property
    def fair(self) -> Bools:
        return self._rows.fair

    @property
    def places(self) -> Floats:
        """Where each row of the sample stands among all the rows, from 1."""
        return np.linspace(1, self.result.n, int(self.fair.sum()))

    @lazy
    def observed(self) -> Floats:
        return self.solution.response(self.chunk)

    @lazy
    def predicted(self) -> Floats:
        return self.solution.predict(self.chunk)

    @property
    def response(self) -> str:
        return scatter.response_name(self.result)

    @property
    def has_quantiles(self) -> bool:
        """Rates, and amounts of an unknown shape, have no distribution to place a row in."""
        sums = self.result.moments.deviances
        if sums is None or self.solution.family.is_least_squares:
            return False
        return bool(np.isfinite(sums.loglik[0]) and not sums.outside[0])

    @property
    def should_be_normal(self) -> bool:
        return self.has_quantiles or self.solution.family.is_least_squares

    @lazy
    def residuals(self) -> Floats:
        """On a scale where a good fit's have one spread throughout."""
        if self.has_quantiles:
            return self.solution.quantile_residuals(self.chunk)
        with np.errstate(all="ignore"):
            return self.solution.pearson_residuals(self.chunk)

    @property
    def residual_name(self) -> str:
        if not self.solution.family.is_least_squares:
            return "quantile residual" if self.has_quantiles else "Pearson residual"
        if scatter.has_known_errors(self.result):
            return "residual/σ"
        return "residual × √weight" if self.result.weights else "residual"

    @property
    def errors(self) -> Floats | None:
        """Each row's standard deviation, if it was given."""
        weights = self.chunk.weights
        return (
            weights**-0.5 if scatter.has_known_errors(self.result) and weights is not None else None
        )

    @lazy
    def discounted(self) -> Bools:
        """The rows that Student's t all but leaves out."""
        if not ((least := self.solution.family.least_weight) and self.solved):
            return np.zeros(len(self.chunk), bool)
        return self.solution.terms("deviance_weight/w", self.chunk) < least

    @lazy
    def influence(self) -> Influence:
        return influence(self.solution, self.chunk)

    @lazy
    def cells(self) -> list[Cell]:
        factors = [self.chunk.labels[name] for name in self.solution.mean.predictors.labels]
        codes = np.zeros(len(self.chunk), np.int64)
        for labels in (factor.tidy() for factor in factors):
            codes = np.unique(codes * len(labels.levels) + labels.codes, return_inverse=True)[1]
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        return [
            Cell(key_name(tuple(labels[rows[:1]].to_list()[0] for labels in factors)), rows)
            for rows in groups[:100]
        ]


def _thinned(solution: Solution, share: float, chunk: Chunk) -> tuple[Chunk, Chunk]:
    """A sample alone would miss the few wild rows, which are what one looks for."""
    return sampled([share], chunk), _worst(solution, chunk)


def _worst(solution: Solution, chunk: Chunk) -> Chunk:
    if len(chunk) <= _WORST_ROWS:
        return chunk
    sizes = np.abs(solution.weighted(solution.residuals(chunk), chunk))
    return chunk.take(np.argpartition(sizes, -_WORST_ROWS)[-_WORST_ROWS:])
