"""Another library's covariance of its coefficients, carried over to the rebuilt fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Floats
from goodfit.inference.sandwich import with_sandwich
from goodfit.metrics import likelihood
from goodfit.solvers.linear.generalised import GeneralisedSolution
from goodfit.solvers.solution import Sandwich, Solution


class Covariance(NamedTuple):
    kind: str
    matrix: Floats
    design: Floats  # the library's own, in the rows that have a weight
    df: float  # of its tests


def with_errors(solution: Solution, kind: str, theirs: Covariance | None) -> Solution:
    """Return the solution with errors of this `kind`, or with `theirs` if those are any others."""
    own = with_sandwich(solution, kind)
    if theirs is None:
        return own
    given = _as_sandwich(solution, theirs)
    if own.sandwich and solution.is_linear:
        ours, other = (s.mixing[0].T @ s.mixing[0] for s in (own.sandwich, given))
        # Where a row has a leverage of 1, ours is undefined and says so.
        if not np.abs(ours - other).max() > 1e-6 * np.abs(ours).max():
            return own
    return replace(solution, sandwich=given)


def error_notes(solution: Solution) -> tuple[kinds.Finding, ...]:
    errors = solution.sandwich
    if not (errors and errors.given and np.isnan(errors.mixing).any()):
        return ()
    message = (
        f"The model's {errors.kind} covariance gives some combination of the coefficients a "
        "negative or undefined variance, so there are no standard errors."
    )
    return (kinds.AS_FITTED.found(message, advice="Refit with another cov_type, or pass cov=."),)


def _as_sandwich(solution: Solution, theirs: Covariance) -> Sandwich:
    """Both designs span the same, so neither the order nor the coding of the columns matters."""
    chunk = solution.rows.gather()
    q = solution.linear_q(chunk) if isinstance(solution, GeneralisedSolution) else solution.q(chunk)
    along = np.linalg.lstsq(q, theirs.design)[0]
    meat = along @ theirs.matrix @ along.T
    mixing = np.full(meat.shape, np.nan)
    if np.isfinite(meat).all():
        values, vectors = np.linalg.eigh(meat)
        # Two-way clusters and uniform kernels can give a matrix that is no covariance.
        if values[0] >= -1e-7 * values[-1]:
            mixing = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
    units = np.asarray(likelihood.scale(solution.moments))
    return Sandwich(theirs.kind, mixing[None], np.array([theirs.df]), units, given=True)
