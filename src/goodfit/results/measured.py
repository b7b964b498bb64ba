"""The metrics as attributes: a number for one fit, an array for groups or columns."""

from typing import Any, ClassVar, Generic, TypeVar

from goodfit.arrays import Bools, Floats, Ints, read_only
from goodfit.metrics import likelihood  # noqa: F401  (importing it publishes the metrics)
from goodfit.metrics.metric import METRICS, Metric, listed_metrics
from goodfit.metrics.moments import Moments
from goodfit.results.base import Result

Number = TypeVar("Number", float, Floats)
Count = TypeVar("Count", int, Ints)
Truth = TypeVar("Truth", bool, Bools)

SCORE_METRICS, FIT_METRICS = listed_metrics(modelled=False), listed_metrics(modelled=True)


class Measured(Result, Generic[Number, Count, Truth]):
    """Every `Metric` is an attribute. `goodfit explain NAME` says what it means."""

    moments: Moments
    _is_single: ClassVar[bool] = True

    # For type checkers; the attributes themselves are added below.
    n: Count
    r2: Number
    rmse: Number
    mae: Number
    max_error: Number
    bias: Number
    r2_adjusted: Number
    r2_baseline: Number
    r2_uncentered: Number
    tss: Number
    rss: Number
    ess: Number
    cross_term: Number
    cross_share: Number
    fvu: Number
    pearson_r: Number
    scale_loss: Number
    bias_loss: Number
    ess_ratio: Number
    pearson_r2: Number
    explained_variance: Number
    ess_ratio_uncentered: Number
    residual_dot_fit: Number
    residual_sum: Number
    decomposes: Truth

    def _metric_columns(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: METRICS[name].column(self.moments) for name in names}


class Modelled(Measured[Number, Count, Truth]):
    """The further metrics of a model whose number of parameters is known."""

    rank: Count
    df_resid: Count
    sigma: Number
    k: Number
    loglik: Number
    aic: Number
    aicc: Number
    bic: Number


def _attribute(metric: Metric) -> property:
    def read(result: Measured[Any, Any, Any]) -> Any:
        if result._is_single:
            return metric.value(result.moments)
        return read_only(metric.column(result.moments))

    return property(read, doc=metric.meaning)


for _metric in METRICS.values():
    setattr(Modelled if _metric.modelled else Measured, _metric.name, _attribute(_metric))
