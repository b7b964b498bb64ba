"""Single rows that are far off, or that decide the fit. Every row is looked at."""

from functools import partial

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Floats, Ints
from goodfit.data import chunk as chunks
from goodfit.data.chunk import Chunk
from goodfit.diagnostics.outcome import (
    LEVEL,
    NEGLIGIBLE_SHARE,
    Outcome,
    corrected_text,
    failed,
    not_run,
    passed,
    too_few,
)
from goodfit.diagnostics.residuals import Residuals, error_df
from goodfit.families import distributions
from goodfit.families.normal import GAUSSIAN
from goodfit.inference import influence
from goodfit.inference.contributions import by_pieces
from goodfit.metrics import definitions as metrics
from goodfit.solvers.solution import Solution

# In data too large to keep whole, a row below both of these can fail neither check.
_NOTABLE_SIZE, _NOTABLE_LEVERAGE = 4.5, 0.02
# This many sigmas is worth a look even in a row that is too few among many to move anything.
_GROSS = 8
_REMOVED_EXACTLY = 8
_DOMINANT_LEVERAGE = 0.9
_RUNS = np.unique((1.02 ** np.arange(1000)).astype(np.int64)) - 1


def _measure(solution: Solution, spread: float, chunk: Chunk) -> tuple[Floats, Floats]:
    """Return the standardized residuals and the leverages. `spread` is of quantile residuals."""
    if not solution.family.is_least_squares:
        leverage = solution.leverage(chunk)
        free = np.where(leverage < 1, 1 - leverage, np.nan)
        return solution.quantile_residuals(chunk) / np.sqrt(free) / spread, leverage
    if solution.is_fitted:
        found = influence.influence(solution, chunk)
        return found.standardized / spread, found.leverage
    moments = solution.moments
    sigma = moments.in_units(np.sqrt(moments.ee / error_df(solution)), 1, 0.5)[0]
    weights = np.ones(len(chunk)) if chunk.weights is None else chunk.weights
    leverage = weights / moments.in_units(moments.weight, 0)[0]
    errors = solution.residuals(chunk) + metrics.bias(moments)[0]
    return errors * np.sqrt(
        weights / np.where(leverage < 1, 1 - leverage, np.nan)
    ) / sigma, leverage


def _notable(solution: Solution, spread: float, chunk: Chunk) -> Chunk:
    def select(part: Chunk, _: object) -> Chunk:
        if len(part) == 0:
            return part
        standardized, leverage = _measure(solution, spread, part)
        sizes = np.fmax(np.abs(standardized), 0)
        kept = (sizes > _NOTABLE_SIZE) | (leverage > _NOTABLE_LEVERAGE)
        kept[[sizes.argmax(), (sizes * sizes * leverage).argmax()]] = True
        return part.take(np.flatnonzero(kept))

    return chunks.concatenate(by_pieces(select, chunk))


class Points:
    """All the rows, or all those of a large set that could fail."""

    def __init__(self, r: Residuals) -> None:
        solution, spread = r.solution, 1.0
        if solution.family != GAUSSIAN:
            # A row is no outlier for lying where the family expects it, however close the rest do.
            spread = max(float(np.sqrt(r.quantiles @ r.quantiles / r.df)), 1.0)
        if not r.whole:
            parts = solution.rows.collect(partial(_notable, solution, spread))
            r = Residuals(solution, chunks.concatenate(parts))
        self.r, self.n, self.df = r, int(solution.moments.n[0]), error_df(solution)
        self.standardized, self.leverage = _measure(solution, spread, r.chunk)
        self.squares = np.fmax(self.standardized**2, 0)

    def _t(self, squares: Floats, removed: Floats | float = 0.0, count: Floats | int = 1) -> Floats:
        """Studentize: leave the row itself, and those `removed` before it, out of sigma."""
        rest = np.maximum(self.df - removed - squares, 1e-14 * self.df)
        return np.asarray(np.sqrt(squares * (self.df - count) / rest))

    def _gains(self, order: Ints) -> Floats:
        """Return how far RSS falls, in units of sigma², as these rows are removed one by one."""
        gains, first = self.squares[order], order[:_REMOVED_EXACTLY]
        if len(first) > 1 and not self.r.given:
            basis = self.r.solution.weighted_q(self.r.chunk.take(first))
            free = np.eye(len(first)) - basis @ basis.T
            errors = np.nan_to_num(self.standardized[first] * np.sqrt(1 - self.leverage[first]))
            for row in range(len(first)):
                step = free[row] / free[row, row] if free[row, row] > 1e-9 else 0 * errors
                gains[row] = errors[row] ** 2 * step[row] / max(free[row, row], 1e-9)
                errors, free = errors - errors[row] * step, free - np.outer(step, free[row])
        return gains

    def outlier(self) -> Outcome:
        """Bonferroni's test of the largest studentized residual.

        Outliers hide each other, so it is repeated without the larger ones (Rosner, 1983).
        """
        if self.r.solution.family.least_weight:
            return not_run("This family allows for outliers; the fit names those it discounts.")
        if self.df < 3:
            return too_few(3, self.df)
        suspects = min(max(int(self.df) // 8, 1), len(self.squares))
        order = np.argpartition(-self.squares, suspects - 1)[:suspects]
        order = order[np.argsort(-self.squares[order])]
        own, steps = self._gains(order), np.arange(1.0, len(order) + 1)
        t = self._t(own, np.cumsum(own) - own, steps)
        # A t below 3 is never significant, so only the first such is worth its tail area.
        tested, p_values = (t > 3) | (steps == 1), np.ones(len(t))
        chances = distributions.t_p_value(t[tested], self.df - steps[tested])
        p_values[tested] = np.minimum(chances * self.n, 1)
        significant = np.flatnonzero(p_values < np.where(steps > 1, LEVEL / 4, LEVEL))
        count = int(significant.max(initial=-1)) + 1
        gross = int(np.flatnonzero(t[:count] >= _GROSS).max(initial=-1)) + 1
        if own[gross:count].sum() < NEGLIGIBLE_SHARE * (self.df - own[:gross].sum()):
            count = gross
        if not count:
            where = self.r.chunk.rows.describe(order[:1])
            detail = (
                f"The largest residual is {t[0]:.3g} sigma, at {where}: "
                f"{corrected_text(p_values[0], self.n)}."
            )
            return passed(t[0], p_values[0], detail, slight=True)
        found, p_value = np.sort(order[:count]), float(p_values[:count].min())
        size = self._t(own[:1], own[1:count].sum(), count)[0]
        message = (
            f"The error at {self.r.chunk.rows.describe(found)} is {'up to ' * (count > 1)}"
            f"{size:.3g} times the scatter of the other rows ({corrected_text(p_value, self.n)})."
        )
        finding = kinds.OUTLIER.found(message, count=count, **self.r.evidence(found))
        return failed(size, p_value, finding)

    def influence(self) -> Outcome:
        """A leverage near 1, or a Cook's distance above 1 that chance does not explain.

        In small designs a distance above 1 is common, so it is not enough on its own.
        """
        p, h = self.r.solution.moments.p[0], self.leverage
        if self.r.given or not p > 0:
            return not_run("It needs the model's parameters, to see how a row moves them.")
        odds = h / np.where(h < 1, 1 - h, np.nan) / p
        distances = self.squares * odds
        largest = float(np.fmax.reduce(distances))
        # The chance that any row reaches this distance, each by its own leverage.
        needed = np.sort((largest / odds)[largest < odds * self.df])
        # Beyond the likeliest rows, each of a run counts as its first: tail areas are costly.
        firsts = _RUNS[: np.searchsorted(_RUNS, len(needed))]
        chances = distributions.t_p_value(self._t(needed[firsts]), self.df - 1)
        p_value = min(float(chances @ np.diff(firsts, append=len(needed))), 1)
        p_value = p_value if self.df > 1 else np.nan
        dominant = (h == 1) | (h > max(_DOMINANT_LEVERAGE, 3 * p / self.n))
        found = np.flatnonzero(dominant | (distances > max(1, largest / 2)) & (p_value < LEVEL))
        if len(found) == 0:
            detail = (
                f"The largest Cook's distance is {largest:.2g}; the largest leverage {h.max():.2g}."
            )
            return passed(largest, p_value, detail)
        worst = found[np.argmax(np.nan_to_num(distances[found], nan=np.inf))]
        effect = (
            "leverage 1: the fit must pass through such a row, so nothing can check it"
            if h[worst] == 1
            else f"leverage {h[worst]:.2g}, Cook's distance {distances[worst]:.3g}"
        )
        finding = kinds.INFLUENTIAL_POINT.found(
            f"The fit rests largely on {self.r.chunk.rows.describe(found)} ({effect}).",
            leverage=float(h[worst]),
            cooks_distance=float(distances[worst]),
            **self.r.evidence(found),
        )
        return failed(distances[worst], np.nan if h[worst] == 1 else p_value, finding)
