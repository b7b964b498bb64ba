"""The metrics as attributes: a number for one fit, an array for groups or columns."""

from collections.abc import Mapping
from typing import Any, ClassVar, Generic, TypeVar

from goodfit.arrays import Bools, Floats, Ints, read_only
from goodfit.families.normal import GAUSSIAN
from goodfit.frozen import Frozen
from goodfit.metrics import likelihood, pseudo_r2  # noqa: F401  (importing them publishes the metrics)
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
    r2_deviance: Number
    deviance: Number
    null_deviance: Number
    deviance_cross_term: Number
    r2_mcfadden: Number
    r2_cox_snell: Number
    r2_nagelkerke: Number
    r2_tjur: Number
    r2_marginal: Number
    r2_conditional: Number

    @property
    def family(self) -> str:
        """The name of the assumption about the scatter, such as "gaussian" or "poisson"."""
        return self.moments.family.name

    def _further_metrics(self, always: bool = False) -> tuple[str, ...]:
        """Return the names of the metrics that only some families and models have."""
        moments: Moments = self.moments
        found: tuple[str, ...] = ()
        if always or moments.deviances or moments.family != GAUSSIAN:
            found = (
                *listed_metrics(False, "family"),
                *listed_metrics(True, "family") * isinstance(self, Modelled),
            )
        return (*found, *listed_metrics(False, "mixed") * bool(moments.variances))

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
    dispersion: Number
    chi2: Number
    chi2_reduced: Number
    chi2_p: Number

    @property
    def family_params(self) -> Mapping[str, Number]:
        """The family's own "theta", "shape" or "scale", by maximum likelihood."""
        family, values = self.moments.family, likelihood.further(self.moments)
        if family.is_least_squares or not family.further:
            return Frozen()
        return Frozen({family.further: values.item() if self._is_single else read_only(values)})


def _attribute(metric: Metric) -> property:
    def read(result: Measured[Any, Any, Any]) -> Any:
        if result._is_single:
            return metric.value(result.moments)
        return read_only(metric.column(result.moments))

    return property(read, doc=metric.meaning)


for _metric in METRICS.values():
    setattr(Modelled if _metric.modelled else Measured, _metric.name, _attribute(_metric))
