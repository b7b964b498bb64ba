"""F and likelihood-ratio tests, where one model is a special case of another.

Fitting the one to the other shows whether it is.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.families import distributions
from goodfit.families.normal import GAUSSIAN
from goodfit.inference.sandwich import wald_f
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood, pseudo_r2
from goodfit.metrics.moments import Moments
from goodfit.models.quantity import column_quantity
from goodfit.selection.comparability import in_step
from goodfit.selection.searched import Searched
from goodfit.solvers.nonlinear.solution import CurveSolution
from goodfit.solvers.solution import Solution

_TARGET = "(target)"


class NestedTest(NamedTuple):
    smaller: str
    larger: str
    f: float
    df_effect: int
    df_error: float  # infinite where the dispersion is known
    p_value: float
    approximate: bool  # a curve, a link or a family is involved
    cov: str  # the larger model's errors; with robust ones, this is a Wald test

    @property
    def chi2(self) -> float:
        """The likelihood ratio's statistic, where the dispersion is known."""
        return self.f * self.df_effect if self.df_error == math.inf else math.nan


class Candidate(NamedTuple):
    name: str
    solution: Solution
    moments: Moments  # as one model of all its rows
    searched: Searched


def nested_test(small: Candidate, large: Candidate) -> NestedTest | None:
    a, b, errors, family = (
        small.moments,
        large.moments,
        large.solution.sandwich,
        large.moments.family,
    )
    df_effect, df_error = b.p[0] - a.p[0], likelihood.test_df(b)[0]
    exact = metrics.is_exact(a)[0] and not family.known_dispersion
    if not (df_effect > 0 and df_error > 0) or exact or a.family != family:
        return None
    if not (_holds_alike(a, b) and _is_nested(small.solution, large.solution)):
        return None
    ratio = max(2 * (likelihood.loglik(b)[0] - likelihood.loglik(a)[0]), 0)
    if errors:
        f, df_error = _robust_f(small.solution, large.solution, int(df_effect)), errors.df[0]
    elif family.known_dispersion:
        f = ratio / likelihood.scale(b)[0] ** 2 / df_effect
    elif not family.has_deviance:
        # As for normal errors, of which this is the F test.
        f = np.expm1(ratio / b.n[0]) * df_error / df_effect
    elif family.is_least_squares:
        left = metrics.fvu(b)[0]
        f = distributions.f_test(max(metrics.fvu(a)[0] - left, 0), df_effect, left, df_error)[0]
    else:
        gain = max(pseudo_r2.deviance(a)[0] - pseudo_r2.deviance(b)[0], 0)
        f = gain / likelihood.scale(b)[0] ** 2 / df_effect
    plain = distributions.f_p_value(f, df_effect, df_error)
    p_value = float(large.searched.allow_for(plain, small.searched)[0])
    approximate = not (small.solution.is_linear and large.solution.is_linear)
    test = float(f), int(df_effect), int(df_error) if df_error < math.inf else math.inf, p_value
    return NestedTest(
        small.name, large.name, *test, approximate, errors.kind if errors else "classical"
    )


def _holds_alike(a: Moments, b: Moments) -> bool:
    """Return whether both estimate the family's further parameter, or hold it at one value."""
    if not (a.deviances and b.deviances and a.family.further):
        return True
    held = [t.further[0] if t.further_count[0] == 0 else None for t in (a.deviances, b.deviances)]
    return bool(held[0] == held[1])


def _robust_f(small: Solution, large: Solution, df: int) -> float:
    if not (small.rows.quick and large.rows.quick) or large.sandwich is None or len(large) > 1:
        return np.nan
    own, rows = small.rows.gather(), large.rows.gather()
    q, inner = large.weighted_q(rows), small.weighted_q(own)
    overlap = q.T @ inner
    beyond = np.linalg.eigh(q.T @ q - overlap @ overlap.T)[1][:, -df:]
    residuals = large.weighted(
        large.predict(rows) - small.predict(own)
        if large.moments.deviances
        else small.residuals(own),
        rows,
    )
    return wald_f(large.sandwich, beyond, residuals @ q)


def _is_nested(small: Solution, large: Solution) -> bool:
    """Return whether `large` reproduces a typical member of `small`, at finite parameters."""
    if not all(solution.is_fitted and solution.converged.all() for solution in (small, large)):
        return False
    if len(small) > 1 or len(large) > 1:
        return _shares_more(small, large)
    member, rows = small.nearby(np.random.default_rng(0)), large.rows
    if small.rows is rows:
        with_target = partial(_with_predictions, member)
    elif in_step(small.rows, small.response, rows, large.response):
        with_target = partial(_with_values, member.predict(small.rows.gather()))
    else:
        return False
    copy = large.refit(rows.mapped(with_target), column_quantity(_TARGET), family=GAUSSIAN)
    moments = copy.moments
    exact = metrics.is_exact(moments)[0] or metrics.fvu(moments)[0] < 1e-20
    # A curve that only approaches the other, as a parameter runs off, does not contain it.
    ran_off = (
        isinstance(copy, CurveSolution) and (np.abs(copy.params) > 1e6 * np.abs(large.params)).any()
    )
    return bool(exact and not ran_off)


def _shares_more(small: Solution, large: Solution) -> bool:
    if not (isinstance(small, CurveSolution) and isinstance(large, CurveSolution)):
        return False
    a, b = small.mean, large.mean
    limits = [np.stack([c.lower[c.places], c.upper[c.places]]) for c in (a, b)]
    same = a.form == b.form and np.array_equal(limits[0], limits[1])
    same = same and small.rows.selection.by == large.rows.selection.by
    return same and set(large.shared) < set(small.shared)


def _with_predictions(solution: Solution, chunk: Chunk) -> Chunk:
    return _with_values(solution.predict(chunk), chunk)


def _with_values(values: np.ndarray, chunk: Chunk) -> Chunk:
    return chunk.with_values({_TARGET: values})
