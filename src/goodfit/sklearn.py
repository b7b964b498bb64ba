"""goodfit in scikit-learn's terms: `r2_score`, `r2_scorer` and `Regressor`.

Only the last two import scikit-learn.
"""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from goodfit.api.scoring import r2, score
from goodfit.data.containers import as_array
from goodfit.errors import GoodfitError, UndefinedWarning, unknown

if TYPE_CHECKING:
    from goodfit.api.regressor import Regressor

    r2_scorer: Any

__all__ = ["Regressor", "r2_score", "r2_scorer"]
_AVERAGES = "raw_values", "uniform_average", "variance_weighted"


def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    force_finite: bool = False,
) -> Any:
    """Return R² as `sklearn.metrics.r2_score` does, but NaN with a warning where it is undefined.

    With `force_finite`, a constant target scores 1 if it is predicted exactly and otherwise 0.
    """
    average = "uniform_average" if multioutput is None else multioutput
    named = isinstance(average, str)
    if named and average not in _AVERAGES:
        raise unknown("multioutput", average, _AVERAGES)
    if force_finite or (named and average == "variance_weighted"):
        values, shares = _with_shares(y_true, y_pred, sample_weight, force_finite, average)
    else:
        values, shares = r2(y_true, y_pred, weights=sample_weight), None
        if isinstance(values, float) and named and average == "uniform_average":
            return values
    values = np.atleast_1d(values)
    if named and average == "raw_values":
        return values
    if not named:
        shares = _output_weights(average, len(values))
    if shares is None or not shares.any():
        return float(values.mean())
    return float(np.average(values[shares > 0], weights=shares[shares > 0]))


def _with_shares(y: Any, f: Any, weights: Any, force_finite: bool, average: Any) -> tuple[Any, Any]:
    """Return each output's R², and its share of the variance if that is the average wanted."""
    result = score(y, f, weights=weights)
    values, n = np.array(result.r2, ndmin=1), np.max(result.n)
    undefined = np.isnan(values)
    shares = np.where(undefined, 0.0, np.atleast_1d(result.tss))
    if force_finite and n > 1:
        values[undefined] = np.atleast_1d(result.max_error)[undefined] == 0
    elif undefined.any():
        reason = "a target is constant" if n > 1 else "there is only one row"
        warnings.warn(f"R² is undefined: {reason}.", UndefinedWarning, stacklevel=3)
        shares = np.ones(len(values))
    return values, shares if isinstance(average, str) and average == "variance_weighted" else None


def _output_weights(given: Any, count: int) -> Any:
    weights = as_array(given)
    usable = weights.shape == (count,) and weights.dtype.kind in "biuf"
    if not (usable and np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise GoodfitError(
            f"multioutput is {given!r}. Give a weight for each of the {count} outputs: none "
            "negative, and not all zero."
        )
    return weights


def __getattr__(name: str) -> Any:
    if name not in ("Regressor", "r2_scorer"):
        raise AttributeError(f"module 'goodfit.sklearn' has no attribute {name!r}")
    try:
        from sklearn.metrics import make_scorer
    except ImportError as error:
        raise ImportError(f"{name} needs scikit-learn: install goodfit[sklearn].") from error
    from goodfit.api.regressor import Regressor

    globals().update(Regressor=Regressor, r2_scorer=make_scorer(r2_score))
    return globals()[name]
