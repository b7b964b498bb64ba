"""The rows of one score or fit, thinned to as many as a picture can show."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from goodfit.data import chunk as chunks
from goodfit.data.chunk import Chunk
from goodfit.data.rows import sampled
from goodfit.errors import GoodfitError
from goodfit.findings import NO_EFFECT
from goodfit.inference.influence import Influence, influence
from goodfit.kernels.compiled import Bools, Floats, Ints
from goodfit.report.plots.lettering import key_name
from goodfit.results.fit import Fit
from goodfit.results.score import Score
from goodfit.solvers.solution import Solution

MOST_ROWS = 200_000
_WORST_ROWS = 200


class Rows(NamedTuple):
    chunk: Chunk
    fair: Bools  # false for the rows that were added to a sample for their large residuals


class Cell(NamedTuple):
    """The rows that have the same level of every factor."""

    name: str
    rows: Ints


class Scene:
    def __init__(self, result: Fit | Score, solution: Solution | None = None) -> None:
        self.result, self._solution = result, solution

    @cached_property
    def solution(self) -> Solution:
        return self._solution or self.result.solution()

    @cached_property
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

    @cached_property
    def _rows(self) -> Rows:
        solution, n = self.solution, self.result.n
        if n <= MOST_ROWS or not self.solved:
            chunk = solution.observations.sample(MOST_ROWS)
            return Rows(chunk, np.ones(len(chunk), bool))
        parts = solution.observations.collect(partial(_thinned, solution, MOST_ROWS / n))
        sample, worst = (chunks.concatenate(pieces) for pieces in zip(*parts, strict=True))
        chunk = chunks.concatenate([sample, _worst(solution, worst)])
        return Rows(chunk, np.arange(len(chunk)) < len(sample))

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

    @cached_property
    def observed(self) -> Floats:
        return self.solution.response(self.chunk)

    @cached_property
    def predicted(self) -> Floats:
        return self.solution.predict(self.chunk)

    @cached_property
    def residuals(self) -> Floats:
        """Weighted, so that a good fit's have one spread throughout."""
        return _weighted_residuals(self.solution, self.chunk)

    @property
    def residual_name(self) -> str:
        return "residual × √weight" if self.result.weights else "residual"

    @cached_property
    def influence(self) -> Influence:
        return influence(self.solution, self.chunk)

    @cached_property
    def cells(self) -> list[Cell]:
        factors = [self.chunk.labels[name] for name in self.solution.predictors.labels]
        codes = np.zeros(len(self.chunk), np.int64)
        for labels in (factor.tidy() for factor in factors):
            codes = np.unique(codes * len(labels.levels) + labels.codes, return_inverse=True)[1]
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        return [
            Cell(key_name(tuple(labels[rows[:1]].to_list()[0] for labels in factors)), rows)
            for rows in groups[:100]
        ]


def _weighted_residuals(solution: Solution, chunk: Chunk) -> Floats:
    residuals = solution.residuals(chunk)
    return residuals if chunk.weights is None else residuals * np.sqrt(chunk.weights)


def _thinned(solution: Solution, share: float, chunk: Chunk) -> tuple[Chunk, Chunk]:
    """A sample alone would miss the few wild rows, which are what one looks for."""
    return sampled([share], chunk), _worst(solution, chunk)


def _worst(solution: Solution, chunk: Chunk) -> Chunk:
    if len(chunk) <= _WORST_ROWS:
        return chunk
    sizes = np.abs(_weighted_residuals(solution, chunk))
    return chunk.take(np.argpartition(sizes, -_WORST_ROWS)[-_WORST_ROWS:])
