"""exp and log on lanes, against the decimal module's correctly rounded 40 digits."""

import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from primitives import EDGES, assert_identical, exp_and_log

N = 1500
LN2 = math.log(2)


def with_neighbours(x):
    return np.concatenate([np.nextafter(x, -np.inf), x, np.nextafter(x, np.inf)])


EXP_ARGUMENTS = {
    "whole range": lambda rng: rng.uniform(-708, 709.78, N),
    "ordinary": lambda rng: rng.uniform(-3, 3, N),
    "near zero": lambda rng: rng.choice([-1, 1], N) * 10 ** rng.uniform(-20, 0, N),
    "subnormal results": lambda rng: rng.uniform(-746, -708, N),
    "ends of the reduced range": lambda rng: with_neighbours(
        (np.arange(-1074, 1024, 3) + 0.5) * LN2
    ),
}
LOG_ARGUMENTS = {
    "whole range": lambda rng: 2 ** rng.uniform(-1022, 1023.9, N),
    "ordinary": lambda rng: rng.uniform(0.25, 4, N),
    "near one": lambda rng: 1 + rng.choice([-1, 1], N) * 10 ** rng.uniform(-16, -1, N),
    "subnormal": lambda rng: 2 ** rng.uniform(-1074, -1022, N),
    "powers of two": lambda rng: with_neighbours(2.0 ** np.arange(-1022, 1024, 7)),
    "ends of the reduced range": lambda rng: with_neighbours(2**0.5 * 2.0 ** np.arange(-60, 60)),
    "edges": lambda rng: EDGES[np.isfinite(EDGES) & (EDGES > 0)],
}


def worst_error(found, function, x):
    """Return the largest error in units of the last place of the true value."""
    assert np.isfinite(found).all()
    with localcontext(prec=40):
        truths = [function(Decimal(value)) for value in x]
        pairs = zip(found, truths, strict=True)
        return float(max(abs(Decimal(f) - true) / Decimal(math.ulp(true)) for f, true in pairs))


@pytest.mark.parametrize("case", EXP_ARGUMENTS)
def test_exp_is_within_one_unit_in_the_last_place(case):
    x = EXP_ARGUMENTS[case](np.random.default_rng(4))
    assert worst_error(exp_and_log(x).exp, Decimal.exp, x) <= 1


@pytest.mark.parametrize("case", LOG_ARGUMENTS)
def test_log_is_within_one_unit_in_the_last_place(case):
    x = LOG_ARGUMENTS[case](np.random.default_rng(5))
    assert worst_error(exp_and_log(x).log, Decimal.ln, x) <= 1


def test_exp_at_the_edges():
    x = [
        0.0,
        -0.0,
        5e-324,
        -5e-324,
        -745.13,
        -745.14,
        -1e308,
        -np.inf,
        709.79,
        1e308,
        np.inf,
        np.nan,
    ]
    expected = [1, 1, 1, 1, 5e-324, 0, 0, 0, np.inf, np.inf, np.inf, np.nan]
    assert_identical(exp_and_log(x).exp, expected)


def test_exp_overflows_no_sooner_than_it_must():
    last = 709.782712893384
    found = exp_and_log([last, math.nextafter(last, math.inf)]).exp
    assert worst_error(found[:1], Decimal.exp, [last]) <= 1 and found[1] == math.inf


def test_log_at_the_edges():
    x = [1, 0.0, -0.0, np.inf, -5e-324, -1, -np.inf, np.nan, -np.nan]
    assert_identical(exp_and_log(x).log, [0, -np.inf, -np.inf, np.inf, *[np.nan] * 5])


def test_a_lane_does_not_depend_on_its_neighbours():
    x = np.random.default_rng(6).permutation(np.tile(EDGES, 4))
    together, alone = exp_and_log(x), [exp_and_log([value]) for value in x]
    assert_identical(together.exp, [one.exp for one in alone])
    assert_identical(together.log, [one.log for one in alone])
