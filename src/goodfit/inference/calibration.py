"""Inverse prediction: the x at which a fit reaches y, and all x whose prediction band covers it.

The interval is Fieller's (1954) for a line, and its like for a curve.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from goodfit.arrays import Bools, Floats
from goodfit.data.numbers import as_floats
from goodfit.errors import GoodfitError
from goodfit.inference.bands import bands, chunk_of, measured_column
from goodfit.solvers.solution import Solution

_TARGETS_AT_ONCE = 2_000


def only_predictor(solution: Solution) -> str | None:
    values, labels = solution.mean.predictors
    is_one = (
        len(values) == 1 and not labels and solution.rows.counts.firsts.values[values[0]].ndim == 1
    )
    return values[0] if is_one else None


def invert(solution: Solution, y: Floats, level: float, replicates: int) -> dict[str, Any]:
    """`y` is on the original scale, and the mean of so many replicates."""
    solution.rows.require_some()
    column = only_predictor(solution)
    if column is None or len(solution.response.columns) > 1:
        raise GoodfitError("Inverse prediction needs a model with exactly one numeric predictor.")
    if solution.mean.needs_own_rows:
        raise GoodfitError(
            "The function's value at one x depends on the others, so it cannot be inverted. "
            "Write it so that each value depends on its own x alone."
        )
    x = as_floats(solution.rows.checked().sample(100_000).values[column])
    targets = solution.response.unchecked(chunk_of({measured_column(solution): y}))
    curve = _Curve(solution, column, x, level, replicates)
    parts = [
        curve.invert(targets[i : i + _TARGETS_AT_ONCE])
        for i in range(0, len(y) or 1, _TARGETS_AT_ONCE)
    ]
    found, low, high, status = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return {"y": y, "x": found, "low": low, "high": high, "status": status.tolist()}


class _Curve:
    def __init__(
        self, solution: Solution, column: str, x: Floats, level: float, replicates: int
    ) -> None:
        self.solution, self.column = solution, column
        self.level, self.replicates = level, replicates
        self.low, self.high = x.min(), x.max()
        beyond = (self.high - self.low or 1.0) * np.geomspace(1e-3, 1e6, 60)
        grid = [np.linspace(self.low, self.high, 200), self.low - beyond, self.high + beyond]
        if self.low >= 0 and self.high > 0:
            grid += [np.geomspace(x[x > 0].min() * 1e-8, self.high, 200), np.zeros(1)]
        self.grid = np.unique(np.concatenate(grid))
        self.grid = self.grid[solution.mean.is_defined(chunk_of({column: self.grid}))]

    def value(self, x: Floats) -> Floats:
        return self.solution.predict(chunk_of({self.column: x}))

    def band(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        found = bands(self.solution, chunk_of({self.column: x}), self.level, self.replicates, False)
        if self.solution.family.is_binomial:
            # A probability is a value of the curve itself, and no reading.
            return found.predicted, found.low, found.high
        return found.predicted, found.prediction_low, found.prediction_high

    def invert(self, targets: Floats) -> tuple[Floats, Floats, Floats, Any]:
        grid, column = self.grid, targets[:, None]
        values, lows, highs = self.band(grid)
        with np.errstate(all="ignore"):
            above = values >= column
            crosses = (above[:, 1:] != above[:, :-1]) & np.isfinite(values[1:] + values[:-1])
            distance = np.maximum(np.maximum(self.low - grid[:-1], grid[1:] - self.high), 0)
            cell = np.where(crosses, distance, np.inf).argmin(axis=1)
            rising = ~above[np.arange(len(targets)), cell]
            x = _bisect(
                lambda at: (self.value(at) >= targets) != rising, grid[cell], grid[cell + 1]
            )
            # A pole also changes the sign, but does not come near the target.
            jump = np.abs(values[cell + 1] - values[cell])
            reached = crosses.any(axis=1) & (np.abs(self.value(x) - targets) <= 1e-3 * jump)
            ambiguous = (crosses & (distance == 0)).sum(axis=1) > 1
            outside = (column < lows) | (column > highs)

            def covered(at: Floats) -> Bools:
                _, low, high = self.band(at)
                return ~((targets < low) | (targets > high))

            ends = []
            places = np.arange(len(grid))
            for far, end in ((places <= cell[:, None], 0), (places > cell[:, None], -1)):
                first = np.where(outside & far, np.abs(places - cell[:, None]), np.inf).argmin(
                    axis=1
                )
                edge = (
                    grid[end] if 0 <= grid[end] < self.low + 1e-300 else np.inf * (1 if end else -1)
                )
                ends.append(
                    np.where((outside & far).any(axis=1), _bisect(covered, x, grid[first]), edge)
                )
        beyond = (x < self.low) | (x > self.high)
        status = np.select(
            [np.isnan(targets), ambiguous, ~reached, beyond, np.isinf(ends).any(axis=0)],
            ["missing", "ambiguous", "not reached", "extrapolated", "unbounded"],
            "ok",
        )
        known = np.where(reached & ~ambiguous, 1.0, np.nan)
        limited = known * (1.0 if np.isfinite(highs).any() else np.nan)
        return x * known, ends[0] * limited, ends[1] * limited, status


def _bisect(holds: Callable[[Floats], Bools], true_at: Floats, false_at: Floats) -> Floats:
    for _ in range(60):
        middle = (true_at + false_at) / 2
        found = holds(middle)
        true_at, false_at = np.where(found, middle, true_at), np.where(found, false_at, middle)
    return (true_at + false_at) / 2


def standards(solution: Solution, level: float) -> dict[str, Any]:
    """Return each row's back-calculated x, and its error in percent of the nominal x."""
    rows = solution.rows.sample(int(solution.rows.n[0]))
    found = invert(solution, as_floats(rows.values[measured_column(solution)]), level, 1)
    nominal = as_floats(rows.values[str(only_predictor(solution))])
    with np.errstate(all="ignore"):
        error = np.where(nominal != 0, 100 * (found["x"] - nominal) / np.abs(nominal), np.nan)
    return {
        "line" if rows.rows.numbering == "line" else "row": rows.rows.to_array(),
        "x": nominal,
        "y": found["y"],
        "back_calculated": found["x"],
        "error_pct": error,
        "low": found["low"],
        "high": found["high"],
        # The lowest and highest standards land just outside their own range half of the time.
        "status": ["ok" if status == "extrapolated" else status for status in found["status"]],
    }
