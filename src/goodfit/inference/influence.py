"""What a solution with one group says about each of its own rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.kernels.compiled import Floats
from goodfit.kernels.moments import Moments
from goodfit.metrics import definitions as metrics
from goodfit.metrics import folding, likelihood
from goodfit.metrics.moments import Totals
from goodfit.solvers.solution import Solution


class Influence(NamedTuple):
    residual: Floats
    leverage: Floats
    standardized: Floats  # over the fit's sigma
    studentized: Floats  # over the sigma of the fit without the row
    cooks_distance: Floats


def each_row(solution: Solution, function: Callable[[Chunk], Floats]) -> Floats:
    return np.concatenate(solution.observations.collect(function))


def influence(solution: Solution, chunk: Chunk) -> Influence:
    """All but the first two are NaN for a row of leverage 1."""
    totals, e, h = solution.totals, solution.residuals(chunk), solution.leverage(chunk)
    df, sigma = likelihood.df_resid(totals)[0], likelihood.sigma(totals)[0]
    with np.errstate(all="ignore"):
        free = np.where(h < 1, 1 - h, np.nan)
        standardized = e * np.sqrt((1.0 if chunk.weights is None else chunk.weights) / free) / sigma
        studentized = standardized * np.sqrt(
            (df - 1 or np.nan) / np.maximum(df - standardized**2, 0)
        )
        return Influence(e, h, standardized, studentized, standardized**2 * h / free / totals.p[0])


def row_table(solution: Solution) -> dict[str, Any]:
    def columns(chunk: Chunk) -> dict[str, Any]:
        found = influence(solution, chunk)._asdict()
        return {
            **({"file": np.array(chunk.rows.files.to_list())} if chunk.rows.files else {}),
            "line" if chunk.rows.numbering == "line" else "row": chunk.rows.to_array(),
            "observed": solution.response(chunk),
            "fitted": solution.predict(chunk),
            **found,
        }

    parts = solution.observations.collect(columns)
    return {
        name: np.concatenate([part[name] for part in parts if name in part]) for name in parts[0]
    }


def left_out_moments(solution: Solution, chunk: Chunk) -> Moments:
    """Fold the errors of predicting each row without it. Rows of leverage 1 count as missing."""
    leverage = solution.leverage(chunk)
    errors = solution.residuals(chunk) / np.where(leverage < 1, 1 - leverage, np.nan)
    y, w = folding.plain(solution.response.from_origin(chunk)), folding.plain(chunk.weights)
    return folding.moved(
        folding.fold_values(y, errors, w, chunk.starts, residuals=True), solution.response.origin
    )


def press(solution: Solution) -> tuple[float, float]:
    """Return PRESS and the predicted R²."""
    totals = Totals(solution.observations.fold(partial(left_out_moments, solution), folding.merged))
    if totals.missing[0]:
        return np.nan, np.nan
    return float(metrics.rss(totals)[0]), float(metrics.r2(totals)[0])


def hat_operator(solution: Solution) -> Any:
    """Return H = X(XᵀWX)⁻¹XᵀW, held as an n × p basis."""
    from scipy.sparse.linalg import aslinearoperator

    rows = solution.observations.checked()
    basis = each_row(solution, partial(solution.by_rows, solution.directions))
    weighted = basis
    if rows.request.weights:
        weighted = basis * np.concatenate(rows.collect(lambda chunk: chunk.weights))[:, None]
    return aslinearoperator(basis) @ aslinearoperator(weighted.T)


def residual_maker(solution: Solution) -> Any:
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import aslinearoperator

    hat = hat_operator(solution)
    return aslinearoperator(eye_array(hat.shape[0])) - hat
