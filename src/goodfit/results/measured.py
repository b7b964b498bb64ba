"""The metrics as attributes: a number for one fit, an array for groups or columns."""

from typing import Any, Generic, TypeVar

import numpy as np

from goodfit.kernels.compiled import Floats
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.metrics.moments import METRICS, Totals
from goodfit.results.base import Result

Number = TypeVar("Number", float, Floats)

SCORE_METRICS = (
    *("r2", "rmse", "mae", "max_error", "bias", "r2_adjusted", "r2_baseline", "r2_uncentered"),
    *("tss", "rss", "ess", "cross_term", "fvu", "pearson_r", "scale_loss", "bias_loss"),
    *("ess_ratio", "pearson_r2", "explained_variance", "ess_ratio_uncentered"),
    *("residual_dot_fit", "residual_sum", "decomposes"),
)
FIT_METRICS = ("rank", "df_resid", "sigma", "k", "loglik", "aic", "aicc", "bic")


def values_of(name: str, totals: Totals) -> Any:
    if name in METRICS:
        return METRICS[name](totals)
    if name == "decomposes":
        return metrics.decomposes(totals)
    counts = {"n": totals.n, "rank": totals.p, "df_resid": likelihood.df_resid(totals)}[name]
    return counts if np.isnan(counts).any() else counts.astype(np.int64)


class _Metric:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: "Measured[Number]", owner: type | None = None) -> Number:
        if result is None:
            return self
        return result._unwrap(values_of(self._name, result._totals))


class Measured(Result, Generic[Number]):
    """`goodfit explain NAME` says what each of these is."""

    _totals: Totals

    def _unwrap(self, values: Any) -> Number:
        return values.item()  # type: ignore[no-any-return]

    n = _Metric()
    tss, rss, ess, cross_term, cross_share = _Metric(), _Metric(), _Metric(), _Metric(), _Metric()
    fvu, r2, r2_uncentered, r2_adjusted = _Metric(), _Metric(), _Metric(), _Metric()
    r2_baseline, pearson_r, scale_loss, bias_loss = _Metric(), _Metric(), _Metric(), _Metric()
    rmse, mae, max_error, bias = _Metric(), _Metric(), _Metric(), _Metric()
    ess_ratio, pearson_r2, explained_variance = _Metric(), _Metric(), _Metric()
    ess_ratio_uncentered, residual_dot_fit, residual_sum = _Metric(), _Metric(), _Metric()
    decomposes = _Metric()

    def _metric_columns(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: values_of(name, self._totals) for name in names}


class Modelled(Measured[Number]):
    """The further metrics of a model whose number of parameters is known."""

    rank, df_resid, sigma, k = _Metric(), _Metric(), _Metric(), _Metric()
    loglik, aic, aicc, bic = _Metric(), _Metric(), _Metric(), _Metric()
