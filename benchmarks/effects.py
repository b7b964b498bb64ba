"""Simulate how often a searched curve finds an effect: in noise, and where there is one.

    python benchmarks/effects.py [noise] [power] [doses] [comparisons] [--runs 200] [--rows 20 100]

Prints Markdown tables. The data sets of a scenario are seeded by its name, and fitted as groups;
with --alone, each is fitted by itself, which searches harder.
"""

import argparse
import zlib

import numpy as np

import goodfit as gf

SINE = "y = A*sin(2*pi*f*x + p) + c"
MODELS = {
    "sine": SINE,
    "damped sine": "y = damped_sine(x) + c",
    "peak": "y = gaussian(x) + c",
    "step": "y = base + jump*(x > when)",
    "broken line": "y = a + b*x + c*max(x - k, 0)",
    "4PL": "y = logistic4(x)",
}


def sets(scenario, runs, n, even, mean=lambda x: 0):
    rng = np.random.default_rng(zlib.crc32(f"{scenario} {n} {even}".encode()))
    x = np.tile(np.linspace(0.1, 10, n), (runs, 1)) if even else rng.uniform(0.1, 10, (runs, n))
    return x, mean(x) + rng.normal(size=x.shape)


def codes(model, x, y, alone):
    """Return the codes of the findings for each row of x and y."""
    if alone:
        fits = (gf.fit(model, {"x": a, "y": b}) for a, b in zip(x, y, strict=True))
        return [", ".join(finding.code for finding in fit.findings) for fit in fits]
    data = {"x": x.ravel(), "y": y.ravel(), "set": np.arange(len(x)).repeat(x.shape[1])}
    return [text or "" for text in gf.fit(model, data, by="set").table()["findings"]]


def share(code, found):
    return f"{np.mean([code in text for text in found]):.0%}"


def noise(options):
    designs = [(n, even) for n in options.rows for even in (True, False)]
    names = (f"{n} {'even' if even else 'uneven'}" for n, even in designs)
    print("| `no-effect` on noise |", " | ".join(names), "|\n|" + "---|" * (len(designs) + 1))
    for name, model in MODELS.items():
        found = (codes(model, *sets(name, options.runs, *d), options.alone) for d in designs)
        print(f"| {name} |", " | ".join(share("no-effect", f) for f in found), "|", flush=True)


def power(options):
    for even in (True, False):
        data = sets("power", options.runs, 70, even, lambda x: 1.3 * np.sin(4.6 * x + 1))
        missed = share("no-effect", codes(SINE, *data, options.alone))
        print(f"A sine of 1.3 sigma on 70 rows (even: {even}): no-effect in {missed}.")


def doses(options):
    rng, x = np.random.default_rng(0), np.tile(np.geomspace(0.01, 100, 5), (options.runs, 1))
    for name, mean in (("a 4PL", 100 / (1 + x)), ("noise", 50)):
        found = codes(MODELS["4PL"], x, mean + rng.normal(0, 5, x.shape), options.alone)
        warned = np.mean(["no-effect" in text or "too-few-rows" in text for text in found])
        flat = share("no-effect", found)
        print(f"Five doses of {name}: no-effect in {flat}, that or too-few-rows in {warned:.0%}.")


def comparisons(options):
    for name, term in (("sine", "A*sin(2*pi*f*x + p)"), ("peak", "gaussian(x)")):
        x, y = sets(name, options.runs, 100, True, lambda x: x)
        data = {"x": x.ravel(), "y": y.ravel(), "set": np.arange(len(x)).repeat(100)}
        models = {"line": "y ~ x", name: f"y = a + b*x + {term}"}
        table = gf.compare(models, data, by="set").table()
        wins = np.array([best == name for best in table["best"]])
        clear = np.array(["too-close" not in (text or "") for text in table["findings"]])
        print(
            f"On a line with noise, an added {name} leads in {wins.mean():.0%}, "
            f"and without too-close in {(wins & clear).mean():.0%}."
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (noise, power, doses, comparisons)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rows", type=int, nargs="+", default=[20, 100, 500])
    parser.add_argument("--alone", action="store_true")
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)
