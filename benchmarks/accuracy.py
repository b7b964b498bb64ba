"""Correct digits on NIST's problems, and success on simulated families, beside the peers.

python benchmarks/accuracy.py    (NIST's data are in ../shared/reference, or GOODFIT_REFERENCE)
"""

import json
import os
import sys
import time
import warnings
from pathlib import Path

import lmfit
import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.optimize import curve_fit
from sklearn.linear_model import LinearRegression

import goodfit as gf

ROOT = Path(__file__).parent.parent
NIST = Path(os.environ.get("GOODFIT_REFERENCE", ROOT.parent / "shared" / "reference")) / "nist"
sys.path.insert(0, str(ROOT / "tests"))
from oracles import digits  # noqa: E402
from simulated_curves import FAMILIES, simulate  # noqa: E402


def problems(kind):
    for name, case in json.loads((NIST / kind / "certified.json").read_text()).items():
        yield (
            name,
            case,
            pd.read_csv(NIST / kind / f"{name}.csv", float_precision="round_trip").astype(float),
        )


def row(*cells):
    print(
        "| "
        + " | ".join(f"{max(c, 0):.1f}" if isinstance(c, float) else str(c) for c in cells)
        + " |"
    )


def linear():
    print(
        "| problem | float64 allows | goodfit | statsmodels | scikit-learn | goodfit's R² |\n|---|--:|--:|--:|--:|--:|"
    )
    for name, case, data in problems("linear"):
        powers = range(1, case.get("degree", 0) + 1)
        terms = case.get("predictors") or [f"I(x^{power})" for power in powers]
        X = (
            np.column_stack([data.x**power for power in powers])
            if powers
            else data[terms].to_numpy()
        )
        fit = gf.fit(f"y ~ {int(case['intercept'])} + {' + '.join(terms)}", data)
        peer = LinearRegression(fit_intercept=case["intercept"]).fit(X, data.y)
        found = (
            list(fit.params.values()),
            sm.OLS(data.y, sm.add_constant(X) if case["intercept"] else X).fit().params,
            [peer.intercept_] * case["intercept"] + list(peer.coef_),
        )
        r2 = digits([fit.r2 if case["intercept"] else fit.r2_uncentered], [case["r2"]])
        row(
            name,
            float(case["float64_ceiling"]["float64_powers"]),
            *(digits(f, case["params"]) for f in found),
            r2,
        )


def with_peers(case, data, start):
    """Return each peer's parameters and residual sum; NaN where it reports a failure."""
    names, y = list(case["params"]), np.log(data.y) if case["response"] != "y" else data.y
    known = {name: getattr(np, name) for name in ("exp", "sin", "cos", "arctan", "pi")}
    known |= {name: column.to_numpy() for name, column in data.items()}

    def model(values):
        return eval(case["model"], known | dict(zip(names, values, strict=True)))

    def scipy():
        return curve_fit(lambda _, *values: model(values), y, y, [start[n] for n in names])[0]

    def with_lmfit():
        result = lmfit.minimize(
            lambda p: model([p[n].value for n in names]) - y.to_numpy(),
            lmfit.create_params(**start),
        )
        return [result.params[n].value if result.success else np.nan for n in names]

    for peer in (scipy, with_lmfit):
        try:
            values = peer()
        except (RuntimeError, ValueError, ArithmeticError):
            values = [np.nan] * len(names)
        yield values, np.sum((model(values) - y.to_numpy()) ** 2)


def curves():
    tally = {name: np.zeros(4, int) for name in ("goodfit", "SciPy", "lmfit")}
    least, slowest = [15, 15], 0
    for name, case, data in problems("nonlinear"):
        model, rss = f"{case['response']} = {case['model']}", float(case["rss"])
        for start in (case["start1"], case["start2"], None):
            began = time.perf_counter()
            fit = gf.fit(model, data, start=start)
            slowest = max(slowest, (time.perf_counter() - began) * (start is None))
            ours = [fit.params[n] for n in case["params"]], fit.rss
            theirs = with_peers(case, data, start or dict.fromkeys(case["params"], 1.0))
            for counts, (values, found) in zip(tally.values(), [ours, *theirs], strict=True):
                correct = digits(values, list(case["params"].values()))
                at_minimum = found <= rss * (1 + 1e-6) + 1e-24
                wrong = np.isfinite(found) and found > rss * 1.01 + 1e-20
                counts += [correct >= 6, correct >= 8, wrong, 0] if start else [0, 0, 0, at_minimum]
            if start:
                errors = digits(
                    [fit.std_errors[n] for n in case["params"]], list(case["std_errors"].values())
                )
                least = np.minimum(
                    least,
                    [
                        digits(ours[0], list(case["params"].values())),
                        15 if name == "Lanczos1" else errors,
                    ],
                )
    print(
        "\n| | 6 digits, of 54 | 8 digits, of 54 | wrong but reported as converged | minimum with no start, of 27 |\n|---|--:|--:|--:|--:|"
    )
    for name, counts in tally.items():
        row(name, *counts)
    print(
        f"\nFewest digits: {least[0]:.1f} in parameters, {least[1]:.1f} in errors. Slowest search: {slowest:.2f} s."
    )


def families(seeds=range(1000, 1050)):
    cases = [simulate(family, seed) for family in range(len(FAMILIES)) for seed in seeds]
    reached = sum(gf.fit(case.model, case.data).rss <= case.rss * (1 + 1e-6) for case in cases)
    print(f"Simulated families: {reached} of {len(cases)} reach the minimum.")


def noise(wells=5000):
    x = np.repeat(np.geomspace(0.01, 100, 12), 2)
    scatter = np.random.default_rng(0).normal(0, 5, (wells, len(x)))
    for name, y in (("pure-noise", scatter + 50), ("clear", scatter + 50 / (1 + 1 / x))):
        data = {"x": np.tile(x, wells), "y": y.ravel(), "well": np.repeat(np.arange(wells), len(x))}
        flat = (
            gf.fit("y = logistic4(x)", data, by="well")
            .table()["findings"]
            .str.contains("no-effect")
        )
        print(f"Simulated {name} wells with no-effect: {flat.mean():.1%}.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (linear, curves, families, noise):
        part()
