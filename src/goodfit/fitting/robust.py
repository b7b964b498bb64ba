"""Sandwich estimates of the covariance, for lines and curves alike."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import add
from typing import TypeVar

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.data.keys import Keys, find_groups
from goodfit.errors import GoodfitError, unknown
from goodfit.fitting.linear.encodings import used_levels
from goodfit.fitting.solution import Errors, Solution
from goodfit.numerics.compiled import Floats, Ints
from goodfit.numerics.segments import group_sums
from goodfit.stats import likelihood

Solved = TypeVar("Solved", bound=Solution)

# The power of 1 - leverage that divides each residual.
_LEVERAGE_POWERS = {"HC0": 0.0, "HC1": 0.0, "HC2": 0.5, "HC3": 1.0}
COVARIANCES = ("classical", *_LEVERAGE_POWERS, "cluster")


def covariance_kind(cov: str, clustered: bool) -> str:
    kind = next((kind for kind in COVARIANCES if kind.lower() == str(cov).lower()), None)
    if kind is None:
        raise unknown("kind of covariance", str(cov), COVARIANCES)
    if kind == "cluster" and not clustered:
        raise GoodfitError(
            "cov='cluster' needs to know the clusters. Name their column in cluster=."
        )
    if clustered and kind not in ("classical", "cluster"):
        raise GoodfitError(f"cov={cov!r} ignores clusters. Give either it or cluster=, not both.")
    return "cluster" if clustered else kind


def with_errors(solution: Solved, kind: str, cluster: str | None) -> Solved:
    if kind == "classical":
        return solution
    totals, rows = solution.totals, solution.observations
    df = likelihood.df_resid(totals)
    with np.errstate(all="ignore"):
        if cluster:
            keys = Keys((cluster,), (used_levels(cluster, rows),))
            pairs, scores = rows.fold(partial(_cluster_scores, solution, keys), _merge_scores)
            starts = np.searchsorted(pairs // len(keys), np.arange(len(solution) + 1))
            parts = np.split(scores, starts[1:-1])
            meat, count = np.array([part.T @ part for part in parts]), np.diff(starts)
            meat *= (count / (count - 1) * (totals.n - 1) / df)[:, None, None]
            df = count - 1.0
        else:
            meat = rows.fold(partial(_row_meat, solution, _LEVERAGE_POWERS[kind]), add)
            meat *= (totals.n / df if kind == "HC1" else np.where(df > 0, 1, np.nan))[:, None, None]
    defined = np.isfinite(meat).all(axis=(1, 2))
    values, vectors = np.linalg.eigh(np.where(defined[:, None, None], meat, 0))
    sizes = np.sqrt(np.maximum(values, 0)) * np.where(defined, _units(solution), np.nan)[:, None]
    return replace(
        solution, errors=Errors(kind, sizes[:, :, None] * vectors.transpose(0, 2, 1), df)
    )


def _units(solution: Solution) -> Floats:
    sigma = likelihood.sigma(solution.totals)
    return np.where(sigma > 0, sigma, 1.0)


def _row_scores(solution: Solution, chunk: Chunk) -> Iterator[tuple[int, Chunk, Floats, Floats]]:
    """Yield, by pieces of each group: its rows, weighted directions, and residuals over sigma."""
    residuals, units = solution.residuals(chunk), _units(solution)
    if chunk.weights is not None:
        residuals = residuals * np.sqrt(chunk.weights)
    for piece in solution.pieces(chunk):
        edges = (piece.starts + piece.rows.start).tolist()
        for group, rows in enumerate(map(slice, edges, edges[1:]), piece.groups.start):
            part = chunk.take(rows)
            yield (
                group,
                part,
                solution.weighted_directions(part, group),
                residuals[rows] / units[group],
            )


def _row_meat(solution: Solution, power: float, chunk: Chunk) -> Floats:
    size = solution.spread.shape[1]
    meat = np.zeros((len(solution), size, size))
    for group, _, directions, residuals in _row_scores(solution, chunk):
        if power:
            free = 1 - np.einsum("ij,ij->i", directions, directions)
            residuals = residuals / np.where(free > 1e-9, free, np.nan) ** power
        scores = directions * residuals[:, None]
        meat[group] += scores.T @ scores
    return meat


def _cluster_scores(solution: Solution, keys: Keys, chunk: Chunk) -> tuple[Ints, Floats]:
    """Return each (group, cluster) pair that occurs, as one number, and the sum of its scores."""
    clusters, done = find_groups(keys, [chunk.labels[keys.names[0]]]), 0
    parts = []
    for group, part, directions, residuals in _row_scores(solution, chunk):
        pairs = group * len(keys) + clusters[done : done + len(part)]
        parts.append(_summed(pairs, directions * residuals[:, None]))
        done += len(part)
    return _merge_scores(*parts)


def _summed(pairs: Ints, scores: Floats) -> tuple[Ints, Floats]:
    order = np.argsort(pairs)
    distinct, starts = np.unique(pairs[order], return_index=True)
    return distinct, group_sums(scores[order], np.append(starts, len(pairs)))


def _merge_scores(*parts: tuple[Ints, Floats]) -> tuple[Ints, Floats]:
    return _summed(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
