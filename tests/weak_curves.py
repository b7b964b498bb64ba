"""Simulated weak data for many equations, and a judge of intervals that refits with `fixed`."""

import zlib

import numpy as np
from scipy import stats

import goodfit as gf

LINEAR, DOSES = (lambda n: np.linspace(0.5, 10, n)), (lambda n: np.geomspace(0.05, 20, n))

# The right side; the design; the true parameters; those with no mirror image, if not all.
EQUATIONS = {
    "V*x/(K + x)": (LINEAR, {"V": 10, "K": 8}),
    "michaelis_menten(x)": (LINEAR, {"Vmax": 10, "Km": 5}),
    "a*exp(-k*x) + c": (LINEAR, {"a": 5, "k": 0.3, "c": 1}),
    "exponential_rise(x)": (LINEAR, {"plateau": 5, "rate": 0.2}),
    "a*x^b + c": (LINEAR, {"a": 2, "b": 0.6, "c": 1}),
    "hill(x)": (DOSES, {"Vmax": 10, "ec50": 3, "hill": 1.2}),
    "logistic4(x)": (DOSES, {"bottom": 1, "top": 10, "ec50": 2, "hill": 1.2}, ["ec50"]),
    "gompertz(x)": (LINEAR, {"capacity": 10, "rate": 0.6, "inflection": 5}),
    "logistic_growth(x)": (LINEAR, {"capacity": 10, "rate": 0.8, "midpoint": 6}),
    "gaussian(x)": (LINEAR, {"height": 5, "center": 5, "width": 2}, ["height", "center"]),
    "a + b*(x > c)": (LINEAR, {"a": 1, "b": 2, "c": 5.1}),
    "a + b*max(x - c, 0)": (LINEAR, {"a": 1, "b": 1, "c": 4}),
}


def simulate(equation, run, noise, n=None, family="gaussian"):
    """Return the data, and the true curve. `noise` is a share of the curve's range."""
    design, truth = EQUATIONS[equation][:2]
    rng = np.random.default_rng([zlib.crc32(equation.encode()), run])
    x = design(n or int(rng.integers(6, 17)))
    mean = gf.fit(f"y = {equation}", {"x": x, "y": x}, fixed=truth).predict(x)
    if family == "poisson":
        return {"x": x, "y": rng.poisson(3 * mean) * 1.0}, 3 * mean
    return {"x": x, "y": mean + rng.normal(0, noise * np.ptp(mean), len(x))}, mean


def share(fit, data, name, value, **options):
    """Return the statistic of the test of this value, over its 95% threshold."""
    held = gf.fit(fit.model, data, fixed={name: value}, **options)
    if fit.family == "poisson":
        return (held.deviance - fit.deviance) / stats.chi2.ppf(0.95, 1)
    df = fit.n - len(fit.params)
    return (held.rss - fit.rss) / (fit.rss / df) / stats.f.ppf(0.95, 1, df)


def faults(equation, data, **options):
    """Return how many ends were judged, and the kind, parameter and value of each fault."""
    fit, found, ends = gf.fit(f"y = {equation}", data, **options), [], 0
    codes = {finding.code for finding in fit.findings}
    if codes & {"no-effect", "not-converged"}:
        return 0, []
    for name in (*EQUATIONS[equation][2:], fit.params)[0]:
        estimate, floor = fit.params[name], 0 if name in ("Km", "ec50") else -np.inf
        for side, limit in zip((-1, 1), fit.intervals()[name], strict=True):
            ends += 1

            def at(value, name=name):
                return share(fit, data, name, value, **options)

            if np.isinf(limit) or limit == floor:
                far = estimate / 1e3 if limit == 0 else side * 1e2 * (abs(estimate) + 1)
                found += [("open end fails", name, far)] * bool(at(far) > 1.001)
                found += [("no finding", name, limit)] * ("unbounded" not in codes)
                continue
            width = min(abs(limit - estimate), abs(limit) or np.inf) or 1.0
            # Where the profile jumps, the limit lies between a value that passes and one that fails.
            if abs(at(limit) - 1) > 0.01 and at(limit - side * width * 1e-4) > 1:
                found.append(("off the threshold", name, limit))
            beyond = limit + side * width * np.array([0.02, 0.6, 4, 40, 2000])
            found += [("passes outside", name, v) for v in beyond if v > floor and at(v) < 0.999][
                :1
            ]
    return ends, found
