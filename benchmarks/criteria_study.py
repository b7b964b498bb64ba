"""Which measure picks the true sigmoid from a family of rivals?

    python benchmarks/criteria_study.py [--runs 2000]

Simulates plates from a four-parameter logistic curve, fits every model to each, and prints
Markdown tables.
"""

import argparse

import numpy as np

import goodfit as gf

TRUE = "4PL"
MODELS = {
    "3PL": "y = logistic3(x)",
    "4PL": "y = logistic4(x)",
    "5PL": "y = logistic5(x)",
    "Weibull": "y = weibull(x)",
    "4PL + drift": "y = logistic4(x) + drift*log(x)",
}
LARGER = ("5PL", "4PL + drift")
# The sign makes the best value the lowest.
MEASURES = {"r2": -1, "r2_adjusted": -1, "aic": 1, "aicc": 1, "bic": 1}
NOISE = (0.5, 1, 2, 5, 10)
DOSES = np.repeat(np.geomspace(0.01, 100, 12), 2)


def study(noise, runs, seed=0):
    """Return each measure as (run, model); NaN where a fit failed. The response spans 100."""
    x, run = np.tile(DOSES, runs), np.repeat(np.arange(runs), len(DOSES))
    y = 5 + 100 / (1 + x**-1.2) + np.random.default_rng(seed).normal(0, noise, len(x))
    fits = gf.compare(MODELS, {"x": x, "y": y, "run": run}, by="run").fits.values()
    return {name: np.column_stack([getattr(fit, name) for fit in fits]) for name in MEASURES}


def picks(values, measure, models):
    """Return the share of runs in which the measure picks one of these models."""
    winners = np.nanargmin(MEASURES[measure] * values[measure], axis=1)
    return np.isin(np.array(list(MODELS))[winners], models).mean()


def main(runs):
    results = {noise: study(noise, runs, seed) for seed, noise in enumerate(NOISE)}
    for title, models in (("the true model", [TRUE]), ("a larger model", LARGER)):
        print(f"\nPicks {title}, %\n\n| σ | {' | '.join(MEASURES)} |\n|{'---|' * 6}")
        for noise, values in results.items():
            shares = " | ".join(f"{100 * picks(values, name, models):.1f}" for name in MEASURES)
            print(f"| {noise} | {shares} |")
    print(f"\nMedian R²\n\n| σ | {' | '.join(MODELS)} | failed fits |\n|{'---|' * 7}")
    for noise, values in results.items():
        medians = " | ".join(f"{r2:.5f}" for r2 in np.nanmedian(values["r2"], axis=0))
        print(f"| {noise} | {medians} | {np.isnan(values['r2']).mean():.2%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    main(parser.parse_args().runs)
