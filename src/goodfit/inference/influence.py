"""What a solution with one group says about each of its own rows (Cook, 1977)."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk
from goodfit.kernels.moments import Records
from goodfit.metrics import definitions as metrics
from goodfit.metrics import folding, likelihood
from goodfit.metrics.moments import Moments
from goodfit.solvers.solution import Solution


class Influence(NamedTuple):
    residual: Floats
    leverage: Floats
    standardized: Floats  # over the fit's sigma
    studentized: Floats  # over the sigma of the fit without the row
    cooks_distance: Floats


def each_row(solution: Solution, function: Callable[[Chunk], Floats]) -> Floats:
    return np.concatenate(solution.rows.collect(function))


def influence(solution: Solution, chunk: Chunk) -> Influence:
    """All but the first two are NaN for a row of leverage 1."""
    moments, e, h = solution.moments, solution.residuals(chunk), solution.leverage(chunk)
    df, sigma = likelihood.df_resid(moments)[0], likelihood.scale(moments)[0]
    with np.errstate(all="ignore"):
        free = np.where(h < 1, 1 - h, np.nan)
        standardized = solution.weighted(e, chunk) / np.sqrt(free) / sigma
        studentized = standardized * np.sqrt(
            (df - 1 or np.nan) / np.maximum(df - standardized**2, 0)
        )
        return Influence(e, h, standardized, studentized, standardized**2 * h / free / moments.p[0])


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

    parts = solution.rows.collect(columns)
    return {
        name: np.concatenate([part[name] for part in parts if name in part]) for name in parts[0]
    }


def left_out_moments(solution: Solution, chunk: Chunk) -> Records:
    """Fold the errors of predicting each row without it. Rows of leverage 1 count as missing."""
    leverage = solution.leverage(chunk)
    errors = solution.residuals(chunk) / np.where(leverage < 1, 1 - leverage, np.nan)
    return folding.moved(
        folding.fold_errors(solution.response.from_origin(chunk), errors, chunk),
        solution.response.origin,
    )


def press(solution: Solution) -> tuple[float, float]:
    """Return PRESS and the predicted R²."""
    moments = Moments(solution.rows.fold(partial(left_out_moments, solution), folding.merged))
    if moments.missing[0]:
        return np.nan, np.nan
    return float(metrics.rss(moments)[0]), float(metrics.r2(moments)[0])


def hat_operator(solution: Solution) -> Any:
    """Return H = X(XᵀWX)⁻¹XᵀW, held as an n × p basis."""
    from scipy.sparse.linalg import aslinearoperator

    rows = solution.rows.checked()
    basis = each_row(solution, partial(solution.by_rows, solution.q))
    weighted = basis
    if rows.selection.weights:
        weighted = basis * np.concatenate(rows.collect(lambda chunk: chunk.weights))[:, None]
    return aslinearoperator(basis) @ aslinearoperator(weighted.T)


def residual_maker(solution: Solution) -> Any:
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import aslinearoperator

    hat = hat_operator(solution)
    return aslinearoperator(eye_array(hat.shape[0])) - hat
