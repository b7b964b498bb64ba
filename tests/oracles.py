"""Independent answers to check goodfit against."""

import math
from fractions import Fraction

import numpy as np

# The small cases that other tools get wrong.
A = {"x": [1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 6], "f": [1, 2, 3, 4, 6]}
D = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 7]}


def fractions(values):
    return [Fraction(*v.as_integer_ratio()) for v in np.asarray(values).astype(object).ravel()]


def exact_score(y, f, w=None):
    """Return the sums of squares and their ratios, in exact fractions, from their definitions."""
    y, f = fractions(y), fractions(f)
    w = [Fraction(1)] * len(y) if w is None else fractions(w)

    def total(term):
        return sum(wi * term(yi, fi) for yi, fi, wi in zip(y, f, w, strict=True))

    weight = sum(w)
    mean, mean_f = total(lambda a, b: a) / weight, total(lambda a, b: b) / weight
    tss, rss = total(lambda a, b: (a - mean) ** 2), total(lambda a, b: (a - b) ** 2)
    ess, about_zero = total(lambda a, b: (b - mean) ** 2), total(lambda a, b: a * a)
    spread_f = total(lambda a, b: (b - mean_f) ** 2)
    return {
        "tss": tss,
        "rss": rss,
        "ess": ess,
        "cross_term": 2 * total(lambda a, b: (a - b) * (b - mean)),
        "fvu": rss / tss,
        "r2": 1 - rss / tss,
        "r2_uncentered": 1 - rss / about_zero,
        "pearson_r2": total(lambda a, b: (a - mean) * (b - mean_f)) ** 2 / tss / spread_f,
        "ess_ratio": ess / tss,
        "ess_ratio_uncentered": total(lambda a, b: b * b) / about_zero,
        "explained_variance": 1 - total(lambda a, b: (a - b - mean + mean_f) ** 2) / tss,
        "mae": total(lambda a, b: abs(a - b)) / weight,
        "max_error": max(abs(a - b) for a, b, wi in zip(y, f, w, strict=True) if wi),
        "bias": mean_f - mean,
        "bias_loss": (mean_f - mean) ** 2 * weight / tss,
        "residual_sum": total(lambda a, b: a - b),
        "residual_dot_fit": total(lambda a, b: (a - b) * b),
    }


def exact_least_squares(columns, y):
    """Solve the normal equations in fractions, by Gauss-Jordan elimination."""
    columns = [fractions(column) for column in (*columns, y)]
    rows = [[sum(map(Fraction.__mul__, a, b)) for b in columns] for a in columns[:-1]]
    for j in range(len(rows)):
        pivot = [value / rows[j][j] for value in rows[j]]
        rows = [[a - row[j] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[j] = pivot
    return [float(row[-1]) for row in rows]


def digits(values, certified):
    """Return the fewest correct digits, as NIST counts them."""
    values, certified = np.array(values, float), np.array(certified, float)
    errors = np.abs(values - certified) / np.where(certified == 0, 1, np.abs(certified))
    return float(-np.log10(np.maximum(np.nan_to_num(errors, nan=1.0), 1e-15).max()))


def codes(result):
    return {finding.code for finding in result.findings}


def slack(share, runs):
    """Return three standard errors of a share that is estimated from so many runs."""
    return 3 * math.sqrt(share * (1 - share) / runs)


def assert_close(found, expected):
    found = list(found.values()) if isinstance(found, dict) else found
    np.testing.assert_allclose(
        np.asarray(found, float), np.asarray(expected, float), rtol=1e-9, atol=1e-12
    )
