"""Sandwich estimates of the covariance, for lines and curves alike.

HC0 is White's (1980), HC1 to HC3 MacKinnon and White's (1985), and clusters
Liang and Zeger's (1986).
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import add
from typing import TypeVar

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk
from goodfit.data.clusters import cluster_sums
from goodfit.errors import GoodfitError, unknown
from goodfit.metrics import likelihood
from goodfit.solvers.solution import Sandwich, Solution, leverage_of

Solved = TypeVar("Solved", bound=Solution)

# The power of 1 - leverage that divides each residual.
_LEVERAGE_POWERS = {"HC0": 0.0, "HC1": 0.0, "HC2": 0.5, "HC3": 1.0}
COVARIANCES = ("classical", *_LEVERAGE_POWERS, "cluster")
_SPELLINGS = {kind.lower(): kind for kind in COVARIANCES}


def covariance_kind(cov: str, clustered: bool) -> str:
    kind = _SPELLINGS.get(str(cov).lower())
    if kind is None:
        raise unknown("kind of covariance", str(cov), COVARIANCES)
    if kind == "cluster" and not clustered:
        raise GoodfitError(
            "cov='cluster' needs to know the clusters. Name their column in cluster=."
        )
    if clustered and kind not in ("classical", "cluster"):
        raise GoodfitError(f"cov={cov!r} ignores clusters. Give either it or cluster=, not both.")
    return "cluster" if clustered else kind


def with_sandwich(solution: Solved, kind: str) -> Solved:
    if kind == "classical":
        return solution
    moments, rows = solution.moments, solution.rows
    df = likelihood.df_resid(moments)
    with np.errstate(all="ignore"):
        if cluster := rows.selection.cluster:
            groups, scores = cluster_sums(rows, cluster, partial(_scores, solution, 0.0))
            count = np.bincount(groups, minlength=len(solution))
            meat = np.array([part @ part.T for part in np.split(scores, np.cumsum(count)[:-1], 1)])
            meat *= (count / (count - 1) * (moments.n - 1) / df)[:, None, None]
            df = count - 1.0
        else:
            meat = rows.fold(partial(_row_meat, solution, _LEVERAGE_POWERS[kind]), add)
            meat *= (moments.n / df if kind == "HC1" else np.where(df > 0, 1, np.nan))[
                :, None, None
            ]
    defined = np.isfinite(meat).all(axis=(1, 2))
    values, vectors = np.linalg.eigh(np.where(defined[:, None, None], meat, 0))
    sizes = np.sqrt(np.maximum(values, 0)) * np.where(defined, _units(solution), np.nan)[:, None]
    mixing = sizes[:, :, None] * vectors.transpose(0, 2, 1)
    return replace(solution, sandwich=Sandwich(kind, mixing, df, _units(solution)))


def _units(solution: Solution) -> Floats:
    sigma = likelihood.scale(solution.moments)
    return np.where(sigma > 0, sigma, 1.0)


def _scores(solution: Solution, power: float, chunk: Chunk) -> Iterator[tuple[slice, Floats]]:
    """Yield rows, and their weighted Q times their residuals in units of sigma."""
    residuals, units = solution.pearson_residuals(chunk), _units(solution)
    for group, rows in solution.parts(chunk):
        q = solution.weighted_q(chunk.take(rows), group)
        scaled = residuals[rows] / units[group]
        if power:
            leverage = leverage_of(q)
            scaled /= np.where(leverage < 1, 1 - leverage, np.nan) ** power
        yield rows, q.T * scaled


def _row_meat(solution: Solution, power: float, chunk: Chunk) -> Floats:
    size = solution.covariance_factor.shape[1]
    meat = np.zeros((len(solution), size, size))
    parts = zip(solution.parts(chunk), _scores(solution, power, chunk), strict=True)
    for (group, _), (_, scores) in parts:
        meat[group] += scores @ scores.T
    return meat


def wald_f(sandwich: Sandwich, tested: Floats, coordinates: Floats) -> float:
    """Test that the first group's fit has no part in the span of some orthonormal columns.

    They, and the fit's `coordinates`, are given along the columns of its Q.
    """
    mixing = sandwich.mixing[0] @ tested
    if not (tested.size and np.isfinite(mixing).all()):
        return np.nan
    _, sizes, turns = np.linalg.svd(mixing, full_matrices=False)
    if not sizes[-1] > 1e-7 * max(sizes[0], sandwich.units[0]):
        return np.nan
    return float(np.mean(np.square(turns @ (coordinates @ tested) / sizes)))
