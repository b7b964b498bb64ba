"""Whether a curve shows an effect; and if that is not shown, whether the data look flat."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from goodfit.arrays import Bools, Floats, Ints, anywhere, where
from goodfit.data.rows import Rows
from goodfit.families import distributions
from goodfit.families.normal import GAUSSIAN
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.metrics.metric import Metric
from goodfit.metrics.moments import Moments
from goodfit.models.curve import Curve
from goodfit.models.quantity import Quantity
from goodfit.solvers.nonlinear.plateaus import Plateaus
from goodfit.solvers.nonlinear.searches import Search, search_of
from goodfit.solvers.nonlinear.survey import survey

LEVEL = 0.05
# Of the second chance that data get to show that they are not flat. It adds to the false effects.
_PATTERN_LEVEL = 0.01
# The most that one more degree of freedom multiplies a p-value by, where that could matter.
_PER_DEGREE = 30.0


class Verdict(IntEnum):
    EFFECT = 0  # or there is no test
    FLAT = 1
    TOO_FEW_ROWS = 2
    WRONG_SHAPE = 3
    FULL_EFFECT = 4


class Effects(NamedTuple):
    """One entry per group. Where the effect is beyond doubt, the numbers are NaN."""

    verdict: Ints
    p_value: Floats  # against a constant, allowing for the search
    looks: Floats
    flat_p_value: Floats


def _f_test(t: Moments, added: Any) -> Any:
    """The F test of the curve against a constant, with further degrees of freedom charged."""
    fvu, df = metrics.fvu(t), where(t.p > 2, t.p - 1, 1.0) + added
    if t.family == GAUSSIAN:
        found = distributions.f_test(1 - fvu, df, fvu, t.n - t.p)[1]
    else:
        gain = np.maximum(likelihood.null_test(t), 0) + 0 * t.weight
        found = distributions.f_p_value(gain / df, df, likelihood.test_df(t))
    return where((t.yy == 0) & (t.n > 1) & (t.weight > 0), 1.0, found)


@Metric
def _plain_p_value(t: Moments) -> Any:
    return _f_test(t, 0)


@Metric
def mean_response(t: Moments) -> Any:
    return t.in_units(t.mean_y, 1, 0)


def _uncounted_jumps(curve: Curve, search: Search, rank: Any) -> Any:
    """The place of a jump has no derivative, so a rank can miss it."""
    return np.clip(curve.free_count - rank, 0, search.jumps)


@np.errstate(all="ignore")
def effects_of(curve: Curve, response: Quantity, rows: Rows, params: Floats, t: Moments) -> Effects:
    """Read only the rows of the groups that the widest search would leave in doubt."""
    plain, search = _plain_p_value(t), search_of(curve)
    found = Effects(np.zeros(len(plain), np.int64), *np.full((3, len(plain)), np.nan))
    if not curve.form.columns:
        return found
    slack = search.most_looks(int(rows.n.max())) * _PER_DEGREE ** (1 + search.jumps)
    if not anywhere(plain > LEVEL / slack):
        return found
    error = np.sqrt(t.yy / t.weight / (t.n - 1))  # of the mean of y
    # A curve with no constant of its own spends every parameter on noise that lies about zero.
    about_zero = (np.abs(t.mean_y) < 3 * error) & (np.abs(t.mean_e) > 1e-4 * error)
    added = (about_zero & (t.p > 1)) * (t.family.is_least_squares and curve.needs_search)
    p_value = _f_test(t, added + _uncounted_jumps(curve, search, t.p))
    asked = p_value * search.looks(t.n) > LEVEL
    if not anywhere(asked):
        return found
    seen = survey(curve, response, rows, params, asked)
    found.looks[asked], found.flat_p_value[asked] = seen.looks, seen.flat_p_value
    found.p_value[asked] = np.minimum(p_value[asked] * seen.looks, 1)
    r2, df = 1 - metrics.fvu(t)[asked], likelihood.test_df(t)[asked]
    patterned = seen.flat_p_value < _PATTERN_LEVEL
    cases: list[tuple[Bools, Verdict]] = [
        (found.p_value[asked] <= LEVEL, Verdict.EFFECT),
        (np.isfinite(df) & (r2 > np.where(df <= 2, 0.8, 0.9)), Verdict.TOO_FEW_ROWS),
        (patterned & (r2 < seen.pattern * 2 / 3), Verdict.WRONG_SHAPE),
        (patterned, Verdict.EFFECT),
    ]
    if plateaus := Plateaus.of(curve):
        margin = t.in_units(error, 1, 0) * distributions.t_critical(t.n - 1, 1 - _PATTERN_LEVEL)
        left = plateaus.are_left(mean_response(t), margin)[asked]
        cases.append((left & ~seen.has_zero, Verdict.FULL_EFFECT))
    flags, verdicts = zip(*cases, strict=True)
    found.verdict[asked] = np.select(flags, verdicts, Verdict.FLAT)
    return found
