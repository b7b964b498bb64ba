"""Are the families' intervals, warnings and start search right? All data are simulated.

python benchmarks/families_study.py [coverage] [power] [search] [--runs N]
"""

import argparse
import runpy
from pathlib import Path

import numpy as np
from scipy import optimize, stats

import goodfit as gf

# For each family: its options, a draw about the mean, and the scale of a curve that suits it.
DRAWS = {
    "known errors": ({"sigma": "dy"}, lambda rng, mu: rng.normal(mu, 0.5 + mu / 20), 20),
    "1/fitted^2": ({"weights": "1/fitted^2"}, lambda rng, mu: rng.normal(mu, mu / 8), 20),
    "poisson": ({"family": "poisson"}, lambda rng, mu: rng.poisson(mu), 20),
    "negative-binomial": (
        {"family": "negative-binomial"},
        lambda rng, mu: rng.negative_binomial(4, 4 / (4 + mu)),
        20,
    ),
    "binomial, 0/1": ({"family": "binomial"}, lambda rng, mu: rng.binomial(1, mu), 0.8),
    "binomial, 10 trials": (
        {"family": "binomial", "trials": 10},
        lambda rng, mu: rng.binomial(10, mu),
        0.8,
    ),
    "gamma": ({"family": "gamma"}, lambda rng, mu: rng.gamma(6, mu / 6), 20),
    "student-t": ({"family": "student-t"}, lambda rng, mu: mu + rng.standard_t(4, len(mu)), 20),
}


def truth(family, kind, x):
    """Return the model, the true value of its parameter of interest, and the means."""
    options, _, size = DRAWS[family]
    if kind == "equation":
        return "y = a*exp(-k*x)", ("k", 0.8), size * np.exp(-0.8 * x)
    if size < 1:
        return "y ~ x", ("x", 1.2), 1 / (1 + np.exp(1.2 - 1.2 * x))
    if options.get("family") in (None, "student-t"):
        return "y ~ x", ("x", 6), 4 + 6 * x
    return "y ~ x", ("x", 0.8), np.exp(1 + 0.8 * x)


def codes(fit):
    found = (*fit.findings, *fit.diagnose().findings)
    return {finding.code for finding in found if finding.severity != "note"}


def calibration(family, kind, n, runs):
    """Return how often the interval and the two bands cover, and how often there is a warning."""
    rng, x, found = np.random.default_rng(n), np.linspace(0, 2, n), []
    options, draw, _ = DRAWS[family]
    model, (name, value), mu = truth(family, kind, x)
    for _ in range(runs):
        data = {"x": x, "y": draw(rng, mu), "dy": 0.5 + mu / 20}
        fit = gf.fit(model, data, **options)
        low, high = fit.intervals()[name]
        bands, new = fit.band_columns(data), draw(rng, mu) / options.get("trials", 1)
        found.append(
            (
                low <= value <= high,
                np.mean((bands["low"] <= mu) & (mu <= bands["high"])),
                np.mean((bands["prediction_low"] <= new) & (new <= bands["prediction_high"])),
                # Weak data rightly get no-effect: that is no false alarm about the model.
                bool(codes(fit) - {"no-effect", "unbounded"}),
            )
        )
    return np.mean(found, axis=0)


def power(family, runs, n=100):
    """Return how often a doubled variance is found."""
    rng, x, found = np.random.default_rng(2), np.linspace(0, 2, n), 0
    model, _, mu = truth(family, "formula", x)
    for _ in range(runs):
        dy = 0.5 + mu / 20
        if family == "poisson":
            y = rng.negative_binomial(mu, 0.5)
        elif family == "known errors":
            y = rng.normal(mu, dy * 2**0.5)
        else:
            y = rng.binomial(10, rng.beta(8 * mu, 8 * (1 - mu)))
        fit = gf.fit(model, {"x": x, "y": y, "dy": dy}, **DRAWS[family][0])
        found += bool({"overdispersion", "chi-square"} & {f.code for f in fit.findings})
    return found / runs


def reaches_maximum(curves, place, family, seed):
    """Return whether a fit with no start is as likely as the one that SciPy finds from the truth."""
    equation, (low, high), ranges = curves["FAMILIES"][place]
    rng = np.random.default_rng([place, seed, 13])
    columns = {"x": np.sort(rng.uniform(low, high, 80)), "z": rng.uniform(low, high, 80)}
    code = compile(equation.replace("^", "**"), "family", "eval")

    def curve(values):
        return eval(code, curves["_NUMPY"] | columns | dict(zip(ranges, values, strict=True)))

    start = np.array([rng.uniform(*limits) for limits in ranges.values()])
    mu = curve(start)
    if family == "poisson":
        # A known gain and background turn any curve into counts.
        gain = 300 / np.ptp(mu)
        base = max(0.0, 5 - gain * mu.min()) if mu.min() <= 0 else 0.0
        model, y = f"y = {gain}*({equation}) + {base}", rng.poisson(gain * mu + base)

        def loss(values):
            return -stats.poisson.logpmf(y, gain * curve(values) + base).sum()
    else:
        scale = 0.04 * mu.std()
        model, y = f"y = {equation}", mu + scale * rng.standard_t(4, 80)
        y[rng.choice(80, 4, replace=False)] += scale * 20 * rng.choice([-1, 1], 4)
        start = np.append(start, scale)

        def loss(values):
            return -stats.t.logpdf(y, 4, curve(values[:-1]), values[-1]).sum()

    with np.errstate(all="ignore"):
        best = optimize.minimize(lambda v: np.nan_to_num(loss(v * start), nan=1e9), start * 0 + 1)
    return gf.fit(model, {**columns, "y": y}, family=family).loglik >= -best.fun - 1e-4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["coverage", "power", "search"])
    parser.add_argument("--runs", type=int, default=1000)
    arguments = parser.parse_args()
    if "coverage" in arguments.parts:
        print("| family | model | rows | interval | curve's band | new row's band | warned |")
        for family in DRAWS:
            for kind, n in (("formula", 24), ("equation", 24), ("formula", 200)):
                found = calibration(family, kind, n, arguments.runs)
                print(f"| {family} | {kind} | {n} |", *(f"{v:.1%} |" for v in found), flush=True)
    if "power" in arguments.parts:
        for family in ("poisson", "binomial, 10 trials", "known errors"):
            print(f"doubled variance, {family}: {power(family, arguments.runs):.1%}")
    if "search" in arguments.parts:
        curves = runpy.run_path(str(Path(__file__).parent.parent / "tests/simulated_curves.py"))
        seeds = range(max(arguments.runs // 200, 1))
        for family in ("poisson", "student-t"):
            cases = [(place, seed) for place in range(len(curves["FAMILIES"])) for seed in seeds]
            missed = [c for c in cases if not reaches_maximum(curves, c[0], family, c[1])]
            print(f"{family}: {len(cases) - len(missed)} of {len(cases)} reached; missed {missed}")


if __name__ == "__main__":
    main()
