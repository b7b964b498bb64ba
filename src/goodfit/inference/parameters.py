"""Tests and intervals for the parameters of a solution with one group."""

from collections.abc import Mapping
from typing import NamedTuple, cast

import numpy as np

from goodfit.arrays import Bools, Floats, lengths
from goodfit.errors import GoodfitError, unknown
from goodfit.families import distributions
from goodfit.inference.anova import TermSums
from goodfit.inference.deviance_table import robust_f
from goodfit.inference.profiles import can_profile, is_quick_to_profile, profile_intervals
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.models.curve import Curve
from goodfit.solvers.linear.generalised import GeneralisedSolution
from goodfit.solvers.linear.solution import LinearSolution
from goodfit.solvers.solution import Solution


class FTest(NamedTuple):
    f: float
    df_effect: float
    df_error: float
    p_value: float
    against: str


def t_tests(solution: Solution) -> tuple[Floats, Floats]:
    with np.errstate(all="ignore"):
        t = solution.estimates[0] / solution.std_errors[0]
    return t, distributions.t_p_value(t, solution.df[0])


def correlation(solution: Solution) -> Floats:
    with np.errstate(all="ignore"):
        root = solution.covariance_root[0] if solution.sandwich else solution.covariance_factor[0]
        units = root / np.where(solution.estimated[0], lengths(root, 0), np.nan)
    return np.asarray(np.clip(units.T @ units, -1, 1))


def covariance(solution: Solution) -> Floats:
    return np.asarray(
        correlation(solution) * np.outer(solution.std_errors[0], solution.std_errors[0])
    )


def default_method(solution: Solution) -> str:
    return "profile" if can_profile(solution) and is_quick_to_profile(solution) else "wald"


def intervals(solution: Solution, level: float, method: str) -> Floats:
    if method == "wald":
        return _wald(solution, level)
    if method != "profile":
        raise unknown("interval method", method, ["profile", "wald"])
    if solution.is_linear and not solution.sandwich:
        return intervals(solution, level, "wald")
    if not can_profile(solution):
        raise GoodfitError(
            "Profile intervals need classical errors, residual scatter, no shared "
            "parameters and its rows in memory. Use method='wald'."
        )
    return profile_intervals(solution, level)


def _wald(solution: Solution, level: float) -> Floats:
    """A curve's limits keep to its bounds, and a positive quantity's are found on a log scale."""
    values, curve = solution.estimates[0], solution.mean
    limits = _around(values, solution.std_errors[0], solution, level)
    if not isinstance(curve, Curve):
        return limits
    logged = positive(curve) & (values > 0)
    with np.errstate(all="ignore"):
        limits[logged] = values[logged, None] * np.exp(limits[logged] / values[logged, None] - 1)
    return np.clip(limits, curve.lower[curve.places, None], curve.upper[curve.places, None])


def positive(curve: Curve) -> Bools:
    """Return the parameters that the library knows to be positive, such as an EC50."""
    names = [part.names[name] for part in curve.form.components for name in part.entry.positive]
    return np.asarray(np.isin(curve.params, names) & (curve.lower[curve.places] >= 0))


def _around(values: Floats, errors: Floats, solution: Solution, level: float) -> Floats:
    half = distributions.t_critical(solution.df[0], level) * errors
    return np.column_stack([values - half, values + half])


def derived(
    solution: Solution, limits: Mapping[str, tuple[float, float]], level: float
) -> dict[str, tuple[float, float, float, float]]:
    """A function of one parameter inherits its interval. Others use the delta method."""
    curve, found = cast(Curve, solution.mean), {}
    for name, (values, errors) in solution.derived.items():
        free = [
            j
            for j, n in enumerate(solution.names)
            if n in curve.form.derived[name].params and n not in solution.fixed
        ]
        low, high = _around(values, errors, solution, level)[0]
        if len(free) == 1 and np.isfinite(values[0]):
            ends, estimate = np.array(limits[solution.names[free[0]]]), solution.params[0, free[0]]
            # Past zero a half-life is not merely long: the limit is where the rate reaches zero.
            ends = (
                np.where(ends * estimate < 0, np.copysign(0.0, estimate), ends)
                if _breaks_at_zero(curve, name, solution, free[0])
                else ends
            )
            points = solution.params.repeat(2, axis=0)
            points[:, free[0]] = ends
            low, high = np.sort(curve.derive(name, points)[0])
        elif curve.form.derived[name].items[-1].op in ("*", "/", "sqrt") and abs(values[0]) > 0:
            # A product or ratio is nearer to normal on a log scale, and keeps its sign there.
            with np.errstate(all="ignore"):
                low, high = np.sort(
                    values[0] * np.exp((np.array([low, high]) - values[0]) / values[0])
                )
        if len(free) > 1 and np.isfinite(values[0]):
            # The delta method cannot see that the data set no limit to one of the parameters.
            for j in free:
                points = solution.params.repeat(2, axis=0)
                points[:, j] = limits[solution.names[j]]
                reached = curve.derive(name, points)[0][np.isinf(points[:, j])]
                reached = reached[~np.isnan(reached)]
                low, high = reached.min(initial=low), reached.max(initial=high)
        found[name] = float(values[0]), float(errors[0]), float(low), float(high)
    return found


def _breaks_at_zero(curve: Curve, name: str, solution: Solution, j: int) -> bool:
    point = solution.params.copy()
    point[0, j] = 0.0
    value = curve.derive(name, point)[0, 0]
    return not np.isfinite(value) or value == 0


def overall_f(solution: Solution) -> FTest:
    moments = solution.moments
    gain, against_mean = solution.gain_over_null()
    df_effect, df_error = float(moments.p[0] - against_mean), float(solution.df[0])
    left = metrics.unexplained(moments)[0]
    f = distributions.f_test(gain, df_effect, left, likelihood.df_resid(moments)[0])[0]
    if moments.deviances:
        nested = not isinstance(solution, LinearSolution) or solution.solved.has_constant[0]
        f = likelihood.null_test(moments)[0] / df_effect if nested and df_effect > 0 else np.nan
    elif solution.family.known_dispersion and df_effect > 0:
        f = moments.in_units(np.array([gain]), 2)[0] / df_effect
    if solution.sandwich and isinstance(solution, GeneralisedSolution) and df_effect > 0:
        f = (
            robust_f(solution, np.arange(len(solution.names)) > 0)
            if solution.mean.intercept
            else np.nan
        )
    elif solution.sandwich and isinstance(solution, LinearSolution) and df_effect > 0:
        f = TermSums(solution).robust_f(np.zeros(len(solution.mean.terms), bool), None, df_effect)
    p_value = distributions.f_p_value(f, df_effect, df_error)
    return FTest(float(f), df_effect, df_error, float(p_value), "mean" if against_mean else "zero")
