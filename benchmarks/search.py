"""Simulate how often the start search reaches the minimum, and time it on many peaks.

    python benchmarks/search.py [tuned] [unseen] [functions] [peaks] [groups] [--runs 5]

A fit has reached the minimum if it is as good as SciPy's from the true values, which goodfit is
not given. Every data set is seeded by its equation and its number.
"""

import argparse
import re
import time
import zlib

import numpy as np
from scipy import optimize, special
from search_equations import FUNCTIONS, TUNED, UNSEEN

import goodfit as gf

NAMES = vars(np) | {"min": np.minimum, "max": np.maximum, "erf": special.erf, "erfc": special.erfc}
NAMES |= {"special": special}
ROWS, NOISE = 60, 0.02


def as_function(text, names):
    return eval(f"lambda x, {', '.join(names)}: {text.replace('^', '**')}", dict(NAMES))


@np.errstate(all="ignore")
def reaches_minimum(line, run, typed):
    text, truth, span = (part.strip() for part in line.split("|"))
    rng = np.random.default_rng([zlib.crc32(text.encode()), run])
    values = {name: float(value) for name, value in re.findall(r"(\w+)=(\S+)", truth)}
    low, high, *logarithmic = span.split()
    x = (np.geomspace if logarithmic else np.linspace)(float(low), float(high), ROWS)
    function = as_function(text, values)
    mean = function(x, *values.values())
    y = mean + rng.normal(0, NOISE * mean.std(), ROWS)
    true = np.array(list(values.values()))
    found = optimize.least_squares(lambda p: (function(x, *p * true) - y) / y.std(), true / true)
    fit = gf.fit(f"y = {text}", {"x": x, "y": y}) if typed else gf.fit(function, (x, y))
    return fit.rss <= 2 * found.cost * y.var() * 1.001, {f.code for f in fit.findings}


def equations(title, lines, runs, typed=True):
    lines, misses, began = lines.strip().splitlines(), [], time.process_time()
    for line in lines:
        for run in range(runs):
            reached, codes = reaches_minimum(line, run, typed)
            if not reached:
                misses.append(f"  missed {line.split('|')[0]} (run {run}): {sorted(codes)}")
    total, seconds = len(lines) * runs, time.process_time() - began
    print(f"{title}: {total - len(misses)} of {total}, {len(lines)} equations, {seconds:.0f} s")
    print(*misses, sep="\n")


def gaussians(x, heights, centers, widths):
    return (heights * np.exp(-(((x[:, None] - centers) / widths) ** 2) / 2)).sum(axis=1)


def peaks(runs, count=20, rows=2000):
    x, model = np.linspace(0, 1000, rows), "y = c" + " + gaussian(x)" * count
    for run in range(runs):
        rng = np.random.default_rng(run)
        centers = (np.arange(count) + rng.uniform(0.3, 0.7, count)) * 1000 / count
        noise = rng.normal(0, 0.05, rows)
        y = gaussians(x, rng.uniform(0.5, 5, count), centers, rng.uniform(2, 7, count)) + 1 + noise
        began = time.process_time()
        reached = gf.fit(model, {"x": x, "y": y}).rss <= noise @ noise
        print(f"{count} peaks: {time.process_time() - began:.1f} s, reached: {reached}")


def groups(runs, count=120):
    x, model, worse = np.linspace(0, 10, ROWS), "y = gaussian(x) + gaussian(x) + c", 0
    for run in range(runs):
        rng = np.random.default_rng(run)
        ranges = (0.2, 2), (1, 9), (0.15, 1)
        y = [gaussians(x, *(rng.uniform(*ends, 2) for ends in ranges)) for _ in range(count)]
        y += rng.normal(0, 0.05, (count, ROWS))
        data = {"x": np.tile(x, count), "y": y.ravel(), "well": np.repeat(range(count), ROWS)}
        alone = np.array([gf.fit(model, {"x": x, "y": own}).rss for own in y])
        together = gf.fit(model, data, by="well").rss
        worse += np.sum(~(together <= alone * 1.001) & np.isfinite(alone))
    print(f"groups of two peaks that fit worse than alone: {worse} of {count * runs}")


STUDIES = {
    "tuned": lambda runs: equations("tuned", TUNED, runs),
    "unseen": lambda runs: equations("unseen", UNSEEN, runs),
    "functions": lambda runs: equations("functions", FUNCTIONS, runs, typed=False),
    "peaks": peaks,
    "groups": groups,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    for study in options.studies:
        STUDIES[study](options.runs)
