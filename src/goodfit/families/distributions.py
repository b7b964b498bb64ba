"""Tail areas and quantiles. scipy.special is loaded on first use, and scipy.stats never."""

from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from goodfit.arrays import anywhere, where
from goodfit.errors import GoodfitError


def check_level(level: float) -> None:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise GoodfitError(f"level is {level!r}. Give a number between 0 and 1, such as 0.95.")


@cache
def special() -> Any:
    from scipy import special

    return special


def _usable(df: Any) -> Any:
    return where(df > 0, df, np.nan)


def t_critical(df: Any, level: float) -> Any:
    """Return the t for a two-sided interval. NaN without degrees of freedom."""
    check_level(level)
    tail = (1 - level) / 2
    if anywhere(df == np.inf):
        return -special().ndtri(np.full(np.shape(df), tail))
    return -special().stdtrit(_usable(df), tail)


def t_p_value(t: Any, df: Any) -> Any:
    if anywhere(df == np.inf):
        return normal_p_value(t)
    return 2 * special().stdtr(_usable(df), -np.abs(t))


def f_p_value(f: Any, df_effect: Any, df_error: Any) -> Any:
    """With infinite `df_error`, it is the χ² test of f·df_effect."""
    f = where(f < 0, 0.0, f)
    if anywhere(df_error == np.inf):
        return chi2_p_value(f * df_effect, df_effect)
    return special().fdtrc(df_effect, _usable(df_error), f)


@np.errstate(all="ignore")
def f_test(gain: Any, df_effect: Any, loss: Any, df_error: Any) -> tuple[Any, Any]:
    """Return F and its p-value, for a sum of squares `gain` against the residual `loss`."""
    df_effect, df_error = (
        where(df_effect > 0, df_effect, np.nan),
        where(df_error > 0, df_error, np.nan),
    )
    f = np.divide(gain / df_effect, loss / df_error)
    return f, f_p_value(f, df_effect, df_error)


def chi2_p_value(statistic: Any, df: Any) -> Any:
    return special().chdtrc(df, statistic)


def normal_p_value(z: Any) -> Any:
    return 2 * special().ndtr(-np.abs(z))


def normal_quantile(probability: Any) -> Any:
    return special().ndtri(probability)
