"""Simulate how often intervals cover, ties are rejected, and the residual checks warn.

    python benchmarks/calibration.py [intervals] [ties] [alarms] [power] [--runs 2000]

Prints Markdown tables. Every data set is seeded by its scenario and its number.
"""

import argparse
import zlib
from collections import Counter

import numpy as np

import goodfit as gf

ERRORS = ("normal", "unequal", "gamma(4)", "clustered", "weighted", "lognormal")


def generators(scenario, runs):
    return (np.random.default_rng([zlib.crc32(scenario.encode()), run]) for run in range(runs))


def sample(rng, errors, n):
    """Return x and errors, both of mean 0 and (weighted) variance 1, and the verbs' options."""
    x, e, options = rng.normal(size=n), rng.normal(size=n), {}
    if errors == "unequal":
        e *= np.sqrt((1 + x**2) / 2)
    elif errors == "gamma(4)":
        e = (rng.gamma(4, size=n) - 4) / 2
    elif errors == "lognormal":
        e = (np.exp(e) - np.exp(0.5)) / np.sqrt(np.e * (np.e - 1))
    elif errors == "clustered":
        cluster = np.arange(n) // 5
        x, e = ((v + rng.normal(size=n)[cluster]) / np.sqrt(2) for v in (x, e))
        options = {"cluster": cluster}
    elif errors == "weighted":
        weights = rng.uniform(0.2, 1.8, n)
        e, options = e / np.sqrt(weights), {"weights": weights}
    return x, e, options


def coverage(errors, n, r2, runs, fitted, **method):
    """Return the share of 95% intervals that hold the population's R²."""
    covered = 0
    for rng in generators(f"interval {errors} {n} {r2}", runs):
        x, e, options = sample(rng, errors, n)
        f = np.sqrt(r2) * x
        y = f + np.sqrt(1 - r2) * e
        result = (
            gf.fit("y ~ x", {"x": x, "y": y}, **options) if fitted else gf.score(y, f, **options)
        )
        low, high = result.r2_interval(**method)
        covered += low <= r2 <= high
    return covered / runs


def tie_rejections(errors, n, runs, models=2, metric="r2"):
    """Return how often some pair of equally good predictions differs at the 5% level."""
    rejected = 0
    for rng in generators(f"tie {errors} {n} {models}", runs):
        x, e, options = sample(rng, errors, n)
        predicted = {f"m{j}": 2 * x + 0.7 * sample(rng, errors, n)[1] for j in range(models)}
        columns = gf.compare_predictions(2 * x + e, predicted, **options).columns("differences")
        rejected += columns[f"{metric}_p_value"].min() < 0.05
    return rejected / runs


def line(rng, n, errors=None, x=None):
    x = rng.uniform(1, 10, n) if x is None else x
    errors = rng.normal(size=n) if errors is None else errors
    return {"x": x, "y": 1 + 2 * x + errors, "t": np.arange(n)}


def fit_line(data, **options):
    return gf.fit("y ~ x", data, **options)


def curve(rng, model, x, f, sd):
    return gf.fit(
        model, {"x": x, "y": f + sd * rng.normal(size=len(x)), "t": rng.permutation(len(x))}
    )


def sigmoid(rng, replicates, model="y = logistic4(x)"):
    x = np.repeat(np.geomspace(0.01, 100, 8), replicates)
    return curve(rng, model, x, 5 + 90 / (1 + x**-1.6), 3)


def saturation(rng):
    x = np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2)
    return curve(rng, "y = michaelis_menten(x)", x, 210 * x / (0.064 + x), 10)


def several(rng):
    columns = {f"x{j}": rng.normal(size=100) for j in range(5)}
    data = {**columns, "y": sum(columns.values()) + rng.normal(size=100), "t": np.arange(100)}
    return gf.fit("y ~ x0 + x1 + x2 + x3 + x4", data)


def standards(rng, **options):
    x = np.repeat([1.0, 2, 5, 10, 20, 50, 100, 200], 3)
    return fit_line(line(rng, 24, 0.1 * x * rng.normal(size=24), x), **options)


def predictions(data):
    return gf.score("y", "f", {**data, "f": 1 + 2 * data["x"]})


def bent(rng, n):
    x = rng.uniform(1, 10, n)
    return line(rng, n, 0.2 * (x - 5.5) ** 2 + rng.normal(size=n), x)


def fanned(rng):
    x = rng.uniform(1, 10, 100)
    return fit_line(line(rng, 100, 0.3 * x * rng.normal(size=100), x))


def drifting(rng):
    e = rng.normal(size=100)
    for i in range(1, 100):
        e[i] += 0.6 * e[i - 1]
    return fit_line(line(rng, 100, e))


def spiked(rng, count):
    return fit_line(line(rng, 30, rng.normal(size=30) + 8 * (np.arange(30) < count)))


def levered(rng):
    x = np.append(rng.uniform(1, 10, 29), 30)
    return fit_line(line(rng, 30, rng.normal(size=30) + 12 * (x == 30), x))


def zigzag(rng):
    x = np.repeat(np.arange(1.0, 9), 3)
    return fit_line(line(rng, 24, rng.normal(size=24) + 1.5 * (-1) ** x, x))


def levels(rng, n, count, noisy=1):
    """The first level's errors are `noisy` times those of the others."""
    g = np.arange(n) % count
    data = line(rng, n, rng.normal(size=n) * np.where(g == 0, noisy, 1))
    return gf.fit("y ~ x + C(g)", {**data, "g": g})


SOUND = {
    **{f"line, n = {n:,}": lambda rng, n=n: fit_line(line(rng, n)) for n in (8, 12, 30, 100, 1000)},
    "line, 6 levels × 4": lambda rng: fit_line(line(rng, 24, x=np.repeat(np.arange(6.0), 4))),
    "line, 8 standards × 3, rightly weighted": lambda rng: standards(rng, weights="1/x^2"),
    "five predictors, n = 100": several,
    "a factor of 3 levels, n = 60": lambda rng: levels(rng, 60, 3),
    "a factor of 40 levels, n = 240": lambda rng: levels(rng, 240, 40),
    "Michaelis–Menten, 6 × 2": saturation,
    "4PL, 8 × 2": lambda rng: sigmoid(rng, 2),
    "4PL, 8 × 3": lambda rng: sigmoid(rng, 3),
    "predictions, n = 250": lambda rng: predictions(line(rng, 250)),
}
FAULTY = {
    "levels off by ±1.5σ, 8 × 3": ("lack-of-fit", zigzag),
    "parabola of 4σ, n = 50": ("curvature", lambda rng: fit_line(bent(rng, 50))),
    "the same in predictions": ("curvature", lambda rng: predictions(bent(rng, 50))),
    "σ ∝ x over one decade, n = 100": ("unequal-variance", fanned),
    "σ ∝ x, 8 standards × 3": ("unequal-variance", standards),
    "4σ in one of 3 levels, n = 90": ("unequal-variance", lambda rng: levels(rng, 90, 3, 4)),
    "AR(1) of 0.6, n = 100": ("autocorrelation", drifting),
    "one row off by 8σ, n = 30": ("outlier", lambda rng: spiked(rng, 1)),
    "three rows off by 8σ, n = 30": ("outlier", lambda rng: spiked(rng, 3)),
    "a far x, off by 12σ, n = 30": ("influential-point", levered),
    "exponential errors, n = 100": (
        "non-normal",
        lambda rng: fit_line(line(rng, 100, rng.exponential(size=100))),
    ),
    "t(3) errors, n = 250": (
        "non-normal",
        lambda rng: fit_line(line(rng, 250, rng.standard_t(3, 250))),
    ),
}


def warnings(scenario, make, runs):
    """Return the share of data sets with each finding, and with "any"."""
    counts = Counter()
    for rng in generators(scenario, runs):
        codes = [finding.code for finding in make(rng).diagnose(order="t").findings]
        counts.update([*codes, *["any"] * bool(codes)])
    return Counter({code: count / runs for code, count in counts.items()})


def table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = [f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |", flush=True)


def intervals(runs):
    cases = [(250, 0.3), (250, 0.8), (30, 0.8), (12, 0.8)]
    columns = [(n, r2, fitted) for n, r2 in cases for fitted in (True, False)]
    header = [f"{'fit' if fitted else 'score'}, n {n}, R² {r2}" for n, r2, fitted in columns]
    rows = ([e, *(coverage(e, n, r2, runs, fitted) for n, r2, fitted in columns)] for e in ERRORS)
    table(["errors", *header], rows)


def ties(runs):
    cases = [(250, 2, "r2"), (250, 2, "rmse"), (250, 4, "r2"), (30, 2, "r2")]
    rows = ([e, *(tie_rejections(e, n, runs, *rest) for n, *rest in cases)] for e in ERRORS)
    table(["errors", *(f"{metric}, {models} models, n {n}" for n, models, metric in cases)], rows)


def alarms(runs):
    codes = ["any", *dict.fromkeys(code for code, _ in FAULTY.values())]
    found = ((name, warnings(name, make, runs)) for name, make in SOUND.items())
    table(["sound data", *codes], ([name, *(float(s[c]) for c in codes)] for name, s in found))


def power(runs):
    rows = ([n, code, float(warnings(n, make, runs)[code])] for n, (code, make) in FAULTY.items())
    table(["fault", "check", "found"], rows)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (intervals, ties, alarms, power)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(studies)}; all by default")
    parser.add_argument("--runs", type=int, default=2000)
    arguments = parser.parse_args()
    for name in arguments.studies or studies:
        studies[name](arguments.runs)
