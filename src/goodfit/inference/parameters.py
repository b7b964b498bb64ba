"""Tests and intervals for the parameters of a solution with one group."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from goodfit.errors import GoodfitError, unknown
from goodfit.families import distributions
from goodfit.inference.anova import TermSums
from goodfit.inference.profiles import can_profile, profile_intervals
from goodfit.kernels.compiled import Floats
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.models.equation import Equation
from goodfit.solvers.linear.solve import LinearSolution
from goodfit.solvers.nonlinear.solve import CurveSolution
from goodfit.solvers.solution import Solution, lengths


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
        root = solution.covariance_root[0] if solution.errors else solution.spread[0]
        units = root / np.where(solution.estimated[0], lengths(root, 0), np.nan)
    return np.asarray(np.clip(units.T @ units, -1, 1))


def covariance(solution: Solution) -> Floats:
    return np.asarray(
        correlation(solution) * np.outer(solution.std_errors[0], solution.std_errors[0])
    )


def default_method(solution: Solution) -> str:
    return "profile" if isinstance(solution, CurveSolution) and can_profile(solution) else "wald"


def intervals(solution: Solution, level: float, method: str) -> Floats:
    if method == "wald":
        return _around(solution.estimates[0], solution.std_errors[0], solution, level)
    if method != "profile":
        raise unknown("interval method", method, ["profile", "wald"])
    if isinstance(solution, LinearSolution) and not solution.errors:
        return intervals(solution, level, "wald")
    if not (isinstance(solution, CurveSolution) and can_profile(solution)):
        raise GoodfitError(
            "Profile intervals need a curve with classical errors, residual scatter, no shared "
            "parameters and its rows in memory. Use method='wald'."
        )
    return profile_intervals(solution, level)


def _around(values: Floats, errors: Floats, solution: Solution, level: float) -> Floats:
    half = distributions.t_critical(solution.df[0], level) * errors
    return np.column_stack([values - half, values + half])


def derived(
    solution: CurveSolution, limits: Mapping[str, tuple[float, float]], level: float
) -> dict[str, tuple[float, float, float, float]]:
    """A function of one parameter inherits its interval. Others use the delta method."""
    form, found = solution.curve.form, {}
    assert isinstance(form, Equation)
    for name, (values, errors) in solution.derived.items():
        free = [
            j
            for j, n in enumerate(solution.names)
            if n in form.derived[name].params and solution.free[j]
        ]
        low, high = _around(values, errors, solution, level)[0]
        if len(free) == 1 and np.isfinite(values[0]):
            ends, estimate = np.array(limits[solution.names[free[0]]]), solution.params[0, free[0]]
            # Past zero a half-life is not merely long: the limit is where the rate reaches zero.
            ends = (
                np.where(ends * estimate < 0, np.copysign(0.0, estimate), ends)
                if _breaks_at_zero(form, name, solution, free[0])
                else ends
            )
            points = solution.params.repeat(2, axis=0)
            points[:, free[0]] = ends
            low, high = np.sort(form.derive(name, points)[0])
        elif form.derived[name].items[-1].op in ("*", "/", "sqrt") and abs(values[0]) > 0:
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
                reached = form.derive(name, points)[0][np.isinf(points[:, j])]
                reached = reached[~np.isnan(reached)]
                low, high = reached.min(initial=low), reached.max(initial=high)
        found[name] = float(values[0]), float(errors[0]), float(low), float(high)
    return found


def _breaks_at_zero(form: Equation, name: str, solution: Solution, j: int) -> bool:
    point = solution.params.copy()
    point[0, j] = 0.0
    value = form.derive(name, point)[0, 0]
    return not np.isfinite(value) or value == 0


def overall_f(solution: Solution) -> FTest:
    totals = solution.totals
    against_mean = not isinstance(solution, LinearSolution) or bool(solution.has_constant[0])
    df_effect, df_error = float(totals.p[0] - against_mean), float(solution.df[0])
    left = metrics.unexplained(totals)[0]
    if isinstance(solution, LinearSolution):
        gain = totals.ff[0] + (not against_mean) * totals.weight[0] * totals.mean_f[0] ** 2
    else:
        gain = totals.yy[0] - left
    f = distributions.f_test(gain, df_effect, left, likelihood.df_resid(totals)[0])[0]
    if solution.errors and isinstance(solution, LinearSolution) and df_effect > 0:
        f = TermSums(solution).robust_f(np.zeros(len(solution.design.terms), bool), None, df_effect)
    p_value = distributions.f_p_value(f, df_effect, df_error)
    return FTest(float(f), df_effect, df_error, float(p_value), "mean" if against_mean else "zero")
