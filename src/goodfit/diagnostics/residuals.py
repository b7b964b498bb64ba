"""Some rows of a solution, in the form that the checks work on."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.data.chunk import Chunk
from goodfit.data.numbers import as_floats
from goodfit.frozen import lazy
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.solvers.solution import Solution

_MOST_PREDICTORS, _LISTED_ROWS = 20, 100


class Axis(NamedTuple):
    """A variable to look along."""

    column: str | None  # None for the model's own values
    label: str
    values: Floats
    standard: Floats  # with mean 0 and variance 1


def orthonormal(columns: Floats, least: float = 1e-12) -> Floats:
    """Return a basis for columns of length about 1, less the directions that they hardly span."""
    sizes, turns = np.linalg.eigh(columns.T @ columns)
    kept = sizes > least
    return np.asarray(((turns[:, kept] / np.sqrt(sizes[kept])).T @ columns.T).T)


def without(basis: Floats, values: Floats) -> Floats:
    return np.asarray(values - basis @ (basis.T @ values))


def error_df(solution: Solution) -> float:
    """Plain predictions are checked about their mean error, which costs one degree of freedom."""
    moments = solution.moments
    given = not solution.is_fitted
    return float(
        moments.n[0] - np.fmax(moments.p[0], 1) if given else likelihood.df_resid(moments)[0]
    )


@dataclass(frozen=True)
class Residuals:
    solution: Solution
    chunk: Chunk

    @property
    def given(self) -> bool:
        return not self.solution.is_fitted

    @property
    def n(self) -> int:
        return len(self.chunk)

    @property
    def whole(self) -> bool:
        return bool(self.n == self.solution.moments.n[0])

    @lazy
    def roots(self) -> Floats:
        """The square roots of the weights, scaled to length 1."""
        weights = self.solution.working_weights(self.chunk)
        roots = np.ones(self.n) if weights is None else np.sqrt(weights / weights.max())
        return np.asarray(roots / np.linalg.norm(roots))

    @lazy
    def basis(self) -> Floats:
        """Orthonormal columns for what the model can absorb."""
        if self.given:
            return self.roots[:, None]
        return orthonormal(self.solution.weighted_q(self.chunk))

    @lazy
    def df(self) -> int:
        rank = self.basis.shape[1] if self.given else int(self.solution.moments.p[0])
        return self.n - max(rank, self.basis.shape[1])

    @lazy
    def quantiles(self) -> Floats:
        return self.solution.quantile_residuals(self.chunk)

    @lazy
    def errors(self) -> Floats:
        """The weighted residuals, or a family's quantile residuals, scaled to length 1."""
        solution = self.solution
        if solution.family.is_least_squares:
            errors = solution.residuals(self.chunk) / metrics.rmse(solution.moments)[0] * self.roots
        else:
            errors = self.quantiles
        if self.given or not (self.whole and solution.family.is_least_squares):
            errors = without(self.basis, errors)
        return np.asarray(errors / np.linalg.norm(errors))

    @lazy
    def predictors(self) -> dict[str, Floats]:
        """The numeric predictors; a matrix's columns are x1, x2 and so on."""
        found = {}
        for name in () if self.given else self.solution.mean.predictors.values:
            values = self.chunk.values[name]
            if values.ndim == 1:
                found[name] = as_floats(values)
            else:
                found |= {f"x{j}": as_floats(column) for j, column in enumerate(values.T, 1)}
        return found

    @lazy
    def axes(self) -> list[Axis]:
        """The predictors, and the model's values unless they merely repeat one."""
        named = list(self.predictors.items())[:_MOST_PREDICTORS]
        found = [axis for name, values in named if (axis := _axis(name, repr(name), values))]
        label = "the predictions" if self.given else "the fitted values"
        fitted = _axis(None, label, self.solution.predict(self.chunk))
        varies = not np.isnan(metrics.pearson_r(self.solution.moments)[0])
        if fitted and varies:
            likeness = [abs(axis.standard @ fitted.standard) / self.n for axis in found]
            found += [fitted] * bool(max(likeness, default=0) < 1 - 1e-9)
        return found

    def evidence(self, rows: Ints) -> dict[str, Any]:
        names = self.chunk.rows[rows[:_LISTED_ROWS]]
        files = {"files": names.files.to_list()} if names.files else {}
        return {"rows": names.to_array().tolist(), "numbering": names.numbering, **files}


def _axis(column: str | None, label: str, values: Floats) -> Axis | None:
    shifted = values - values[0]
    if not (size := np.abs(shifted).max()) > 0:
        return None
    shifted /= size
    shifted -= shifted.sum() / len(values)
    return Axis(column, label, values, shifted / np.sqrt(shifted @ shifted / len(values)))
