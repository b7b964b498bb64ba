"""The analysis of deviance: what each term of a formula adds, found by fitting without it."""

from functools import cache
from typing import Any, cast

import numpy as np

from goodfit.arrays import Bools, lengths
from goodfit.families import distributions
from goodfit.inference.landscape import held_further
from goodfit.inference.sandwich import wald_f, with_sandwich
from goodfit.metrics import likelihood
from goodfit.solvers.linear.generalised import GeneralisedSolution
from goodfit.solvers.linear.likelihood import fitted_at


def robust_f(solution: GeneralisedSolution, tested: Bools) -> float:
    """Return the Wald test of some coefficients being zero."""
    tested = tested & solution.solved.kept[0]
    root = solution.covariance_root[0][:, tested] / solution.std_errors[0, tested]
    if not (root.size and np.isfinite(root).all()):
        return np.nan
    _, sizes, turns = np.linalg.svd(root, full_matrices=False)
    z = turns @ (solution.params[0, tested] / solution.std_errors[0, tested]) / sizes
    return float(np.mean(z * z)) if sizes[-1] > 1e-7 else np.nan


def _given_f(solution: GeneralisedSolution, term: int, kept: tuple[bool, ...], df: int) -> float:
    """Return the Wald test of what a term adds to those kept, by the whole model's errors."""
    assert solution.sandwich is not None
    design, used = solution.mean, solution.solved.kept[0]
    owners = [-1] * design.intercept + [j for j, t in enumerate(design.terms) for _ in t.columns]
    own = np.array(owners)[used]
    factor = solution.covariance_factor[0][:, used]
    sizes = lengths(factor, 0)
    columns = np.linalg.pinv((factor / sizes).T)  # the design's, along those of Q
    old, new = columns[:, np.array([*kept, True])[own] & (own != term)], columns[:, own == term]
    new = new - old @ np.linalg.lstsq(old, new, 1e-12)[0]
    tested = np.linalg.svd(new, full_matrices=False)[0][:, :df]
    return wald_f(solution.sandwich, tested, columns @ (solution.params[0, used] / sizes))


def deviance_table(solution: GeneralisedSolution) -> dict[str, Any]:
    """Terms are added in order, and dropped from among those that do not contain them (type II).

    The family's further parameter is held, as in R. Under known dispersion, f times df is χ².
    """
    design, rows, names = solution.mean, solution.checked().rows, solution.mean.terms
    further, scale = held_further(solution), likelihood.scale(solution.moments)[0]

    @cache
    def fitted(kept: tuple[bool, ...]) -> tuple[float, float]:
        part = design.with_terms(kept, design.intercept)
        fitter = fitted_at(further, part, solution.response, rows, solution.family, solution.link)
        return (fitter.loss[0] if fitter.settled[0] else np.nan), fitter.solved.rank[0]

    def added(term: int, kept: tuple[bool, ...]) -> tuple[float, float, float]:
        small, large = fitted(tuple(k and j != term for j, k in enumerate(kept))), fitted(kept)
        df, gain = large[1] - small[1], max(small[0] - large[0], 0.0)
        if not (solution.sandwich and df):
            return df, gain, gain / scale**2 / df if df else np.nan
        if solution.sandwich.given:
            return df, gain, _given_f(solution, term, kept, int(df))
        own = solution.solver(
            solution.model, solution.response, design.with_terms(kept, design.intercept), rows
        )
        own = cast(GeneralisedSolution, with_sandwich(own, solution.sandwich.kind))
        return df, gain, robust_f(own, np.isin(own.names, names[term].columns))

    columns: dict[str, Any] = {"term": [term.name for term in names]}
    places = range(len(names))
    in_order = [tuple(j <= term for j in places) for term in places]
    beside = [tuple(not term.variables < other.variables for other in names) for term in names]
    for prefix, models in (("", in_order), ("drop_", beside)):
        df, gain, f = np.reshape(list(map(added, places, models)), (-1, 3)).T
        columns |= {
            f"{prefix}df": df.astype(int),
            f"{prefix}deviance": gain if solution.family.has_deviance else gain * np.nan,
            f"{prefix}f": f,
            f"{prefix}p_value": distributions.f_p_value(f, df, solution.df[0]),
        }
    return columns
