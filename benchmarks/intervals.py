"""Simulate whether curves' intervals hold what passes their test, and how often they cover.

    python benchmarks/intervals.py [limits] [coverage] [screen] [--runs 100]

Prints Markdown tables. Every data set is seeded by its equation and its number.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import numpy as np

import goodfit as gf

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from weak_curves import EQUATIONS, faults, simulate


def limits(runs):
    print("| equation | ends judged | faults |\n|---|---|---|")
    for equation in EQUATIONS:
        ends, kinds = 0, Counter()
        for run in range(runs):
            family = "poisson" if run % 4 == 3 else "gaussian"
            data = simulate(equation, run, 0.15, family=family)[0]
            count, found = faults(equation, data, family=family)
            ends += count
            kinds.update(kind for kind, *_ in found)
        print(f"| `{equation}` | {ends} | {dict(kinds) or 0} |", flush=True)


def coverage(runs):
    print("| equation | worst parameter | band: first x | middle | last |\n|---|---|---|---|---|")
    for equation, (_, truth, *_) in EQUATIONS.items():
        held, covered = [], []
        for run in range(runs):
            data, mean = simulate(equation, run, 0.05)
            fit = gf.fit(f"y = {equation}", data)
            # A fit that reports no limits claims nothing.
            if np.isnan(ends := np.array([fit.intervals()[name] for name in truth])).any():
                continue
            held.append((ends[:, 0] <= list(truth.values())) & (list(truth.values()) <= ends[:, 1]))
            band = fit.band_columns(data["x"])
            covered.append(
                ((band["low"] <= mean) & (mean <= band["high"]))[[0, len(mean) // 2, -1]]
            )
        shares = np.mean(held, axis=0).min(), *np.mean(covered, axis=0)
        print(f"| `{equation}` | " + " | ".join(f"{s:.1%}" for s in shares) + " |", flush=True)


def screen(runs):
    print("| equation | open alone | missed in a table of groups |\n|---|---|---|")
    for equation in EQUATIONS:
        sets = [simulate(equation, run, 0.1)[0] for run in range(runs)]
        table = {name: np.concatenate([data[name] for data in sets]) for name in "xy"}
        table["run"] = np.repeat(np.arange(runs), [len(data["x"]) for data in sets])
        fits = gf.fit(f"y = {equation}", table, by="run")
        alone = {run for run in fits if any(f.code == "unbounded" for f in fits[run].findings)}
        print(f"| `{equation}` | {len(alone)} | {len(alone - set(fits.open_intervals))} |")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (limits, coverage, screen)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    for name in arguments.studies:
        studies[name](arguments.runs)
