"""An interval for R² that assumes neither normal nor equal errors.

It is symmetric in ln(1 - R²), so it is skewed as R² itself is, and never passes 1.
"""

from collections.abc import Callable

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.data import chunk as chunks
from goodfit.data.chunk import Chunk
from goodfit.data.keys import used_groups
from goodfit.errors import GoodfitError, unknown
from goodfit.families import distributions
from goodfit.inference.contributions import DEVIATION, TOTAL, WEIGHT, cluster_shares, shares
from goodfit.metrics import definitions as metrics
from goodfit.metrics.moments import Moments
from goodfit.progress import tracked
from goodfit.solvers.resampling import STACKED_ROWS, check_count, refit_each
from goodfit.solvers.solution import Solution

METHODS = ("analytic", "bootstrap")
_MOST_RESAMPLED_ROWS = 1_000_000
_MOST_RESAMPLES, _MOST_DRAWN_ROWS = 1_000_000, 10**10


def r2_interval(
    moments: Moments,
    get_solution: Callable[[], Solution],
    cluster: str | None,
    level: float,
    method: str,
    seed: int,
    resamples: int,
) -> tuple[float, float]:
    """Return (low, high): NaN where R² is undefined, or with too few rows or clusters."""
    distributions.check_level(level)
    if method not in METHODS:
        raise unknown("method", str(method), METHODS)
    check_count("seed", seed, 0)
    check_count("resamples", resamples, 20)
    fvu, n, p = metrics.fvu(moments)[0], moments.n[0], moments.p[0]
    if np.isnan(fvu) or n <= np.fmax(p, 2):
        return np.nan, np.nan
    if fvu == 0 or metrics.is_exact(moments)[0]:
        return float(1 - fvu), float(1 - fvu)
    with np.errstate(all="ignore"):
        if method == "bootstrap":
            variance, df = _bootstrap(get_solution(), cluster, seed, resamples)
        elif cluster:
            variance, df = _jackknife(cluster_shares([get_solution()], cluster)[1])
        else:
            whole = moments if np.isfinite(moments.e4[0]) else get_solution().moments
            variance, df = _delta_method(whole, np.fmax(p, 1))
        centre = np.log(fvu)
        if p >= 1:
            # Fitting flatters R², by an amount that itself varies as a chi-square does.
            centre += np.log((n - 1) / (n - p))
            variance += 2 * (p - 1) / (n - p) / (n - 1)
        margin = distributions.t_critical(df, level) * np.sqrt(variance)
        low, high = -np.expm1(centre + margin), np.maximum(-np.expm1(centre - margin), 1 - fvu)
    if p >= 1 and metrics.decomposes(moments)[0]:
        low = np.maximum(low, min(0.0, 1 - fvu))
    return float(low), float(high)


def _df(concentration: float, most: float) -> float:
    """Return Satterthwaite's (1946) degrees of freedom, from the larger sum of squared shares.

    The variance rests on fourth powers, so it is uncertain when a few rows hold much of RSS or
    TSS. For normal data the concentration is 3/n, and the degrees of freedom are n/4. That
    holds for large n; without the 5 added here, a dozen rows give intervals that are too wide.
    """
    return min(5 + 0.75 / concentration, most)


def _delta_method(moments: Moments, p: float) -> tuple[float, float]:
    n, rss, tss = moments.n[0], metrics.unexplained(moments)[0], moments.yy[0]
    concentration = max(moments.e4[0] / rss / rss, moments.d4[0] / tss / tss)
    variance = metrics.fvu_log_variance(moments)[0] * (1 + concentration) * n / (n - p)
    return variance, _df(concentration, n - p)


def _df_of(parts: Floats) -> float:
    return _df(np.square(parts[[0, TOTAL]]).sum(axis=1).max(), parts.shape[1] - 1)


def _log_fvu(sums: Floats) -> Floats:
    """Return ln(fvu), less that of all the rows, from sums of shares."""
    tss = sums[TOTAL] - sums[DEVIATION] ** 2 / sums[WEIGHT]
    return np.asarray(np.log(sums[0] / np.where(tss > 1e-12, tss, np.nan)))


def _jackknife(parts: Floats) -> tuple[float, float]:
    """Leave out each cluster in turn; the delta method is too narrow with tens of clusters."""
    count = parts.shape[1]
    without = _log_fvu(parts.sum(axis=1, keepdims=True) - parts)
    return float(np.var(without)) * (count - 1), _df_of(parts)


def _bootstrap(
    solution: Solution, cluster: str | None, seed: int, resamples: int
) -> tuple[float, float]:
    """Return the variance of ln(fvu) over resamples of the rows or clusters."""
    rows = solution.rows
    if rows.n[0] > _MOST_RESAMPLED_ROWS:
        raise GoodfitError(
            f"A bootstrap of {rows.n[0]:,} rows would take too long. Use method='analytic', which "
            "agrees with it at this size."
        )
    if resamples > (most := min(_MOST_RESAMPLES, _MOST_DRAWN_ROWS // int(rows.n[0]))):
        raise GoodfitError(
            f"{resamples:,} resamples would take too long; the limit for {rows.n[0]:,} rows is "
            f"{most:,}. Ask for 2,000, which is enough for this interval."
        )
    chunk = chunks.concatenate(rows.collect(lambda chunk: chunk))
    units = (
        used_groups((cluster,), [chunk.labels[cluster]])[0] if cluster else np.arange(len(chunk))
    )
    count, chance = int(units.max()) + 1, np.random.default_rng(seed)
    parts = shares([solution], chunk)
    step = max(STACKED_ROWS // len(chunk), 1)
    found = []
    for done in tracked(range(0, resamples, step), "Resampling", -(-resamples // step)):
        size = min(step, resamples - done)
        draws = chance.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
        counts = np.bincount(draws.ravel(), minlength=size * count).reshape(size, count)
        found.append(_resampled(solution, chunk, parts, counts[:, units] if cluster else counts))
    values = np.concatenate(found)
    # A resample may repeat so few rows that y is constant or the fit exact.
    values = values[np.abs(values) < 25]
    if len(values) < 0.8 * resamples or count < 2:
        return np.nan, np.nan
    by_unit = np.array([np.bincount(units, series) for series in parts], float)
    return float(np.var(values, ddof=1)) * count / (count - 1), _df_of(by_unit)


def _resampled(solution: Solution, chunk: Chunk, parts: Floats, counts: Ints) -> Floats:
    """Return ln(fvu), less that of all the rows, given how often each row is drawn."""
    if not solution.is_fitted:
        return _log_fvu(parts @ counts.T.astype(float))
    refitted = refit_each(solution, chunk, counts)
    return np.asarray(np.log(metrics.fvu(refitted.moments) / metrics.fvu(solution.moments)))
