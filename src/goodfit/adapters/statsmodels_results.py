"""Results of statsmodels, with everything that they were fitted with."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.adapters import mixed
from goodfit.adapters.covariance import Covariance
from goodfit.adapters.foreign import NOT_AN_OPTIMUM, Foreign
from goodfit.adapters.statsmodels_designs import from_design, from_formula, respelt
from goodfit.adapters.statsmodels_families import is_whole, with_family
from goodfit.adapters.statsmodels_rows import FittedRows, is_series_model, offset_in, predict
from goodfit.errors import GoodfitError, counted
from goodfit.families.links import IDENTITY
from goodfit.inference import sandwich

_NOT_A_MAXIMUM = (
    "it is not the maximum-likelihood fit of these rows; refit it with no penalty or constraint, "
    "and with more iterations if it stopped early"
)
# Rows with a frequency are repeated, as long as their design stays within this many values.
_MOST_CELLS = 20_000_000


def describe(result: Any) -> Foreign:
    model: Any = getattr(result, "model", None)
    if getattr(model, "endog", None) is None:
        raise GoodfitError(
            f"This {type(result).__name__} holds no fitted rows. Pass what the model's fit() "
            "returned, before any remove_data()."
        )
    if type(model).__name__ == "MixedLM":
        fitted, with_random = mixed.fitted(result)
        return mixed.describe(
            _as_predictions(result, FittedRows(model), fitted), result, with_random
        )
    fitted = _fitted(result)
    if is_series_model(model):
        return _of_series(result, fitted)
    rows, frequencies = _repeated(model)
    foreign = _as_predictions(result, rows, fitted)
    if frequencies is not None:
        weights = frequencies * (1 if foreign.weights is None else foreign.weights)
        foreign = replace(foreign, weights=weights)
    elif rows.places is not None:
        foreign = foreign.noting(
            f"Each row counts as often as its freq_weights say, so n is {len(rows.places):,}."
        )
    foreign, reason = with_family(foreign, result, rows)
    if frequencies is not None:
        reason = "its freq_weights are fractions, or too many rows; give them as var_weights"
    if reason:
        return replace(foreign, reason=reason)
    plain = foreign.family.is_least_squares and foreign.link is IDENTITY
    foreign = replace(
        foreign,
        name=_title(model) if plain else foreign.name,
        rebuilds=(partial(from_formula, rows), partial(from_design, rows)),
        reason=NOT_AN_OPTIMUM if plain else _NOT_A_MAXIMUM,
    )
    return _with_covariance(foreign, result, rows)


def _response(model: Any) -> str:
    names = model.endog_names
    if isinstance(names, str):
        return names
    # Of successes and failures, the first is modelled.
    return str(names[0]) if names and np.ndim(model.endog) == 1 else "y"


def _title(model: Any) -> str:
    formula = getattr(model, "formula", None)
    return formula if isinstance(formula, str) else f"{_response(model)} ~ X"


def _as_predictions(result: Any, rows: FittedRows, fitted: Any) -> Foreign:
    model, response = result.model, _response(result.model)
    y, offsets = model.endog, rows.offsets(response)
    offset_of = partial(offset_in, offsets) if offsets else None
    has_formula = isinstance(getattr(model, "formula", None), str)
    if np.ndim(fitted) > np.ndim(y):
        raise GoodfitError(
            f"A {type(model).__name__} predicts several categories, and R² is for one response. "
            "Score one category's probabilities against its 0/1 column, with family='binomial'."
        )
    return Foreign(
        f"{type(model).__name__}({_title(model)})",
        response,
        rows.labelled(y[:, 0] if np.shape(y)[1:] == (1,) else y),
        rows.take(fitted),
        rows.take(_weights(model)),
        partial(predict, result, offset_of),
        params=_params(result),
        transformed=has_formula and respelt(response).strip("`") not in model.data.frame,
        notes=_dropped(len(rows.missing)),
        offsets=offsets,
        offset_of=offset_of,
    )


def _of_series(result: Any, fitted: Any) -> Foreign:
    """The first rows have no past to be predicted from, and the likelihood leaves them out too."""
    burn_in = max(
        int(getattr(result, "loglikelihood_burn", 0)),
        int(getattr(result, "nobs_diffuse", 0)),
        int(np.isfinite(fitted).reshape(len(fitted), -1).all(axis=1).argmax()),
    )
    rows = FittedRows(result.model, np.arange(burn_in, len(fitted)))
    foreign = replace(
        _as_predictions(result, rows, fitted),
        reason="its rows are not independent; take those from the statsmodels result",
    )
    message = f"Left out: {counted(burn_in, 'row')} of burn-in, with no past to predict from."
    return foreign.noting(message, burn_in=burn_in) if burn_in else foreign


def _repeated(model: Any) -> tuple[FittedRows, Any]:
    """Return the rows as often as they count, and their frequencies if that cannot be done."""
    counts = getattr(model, "freq_weights", None)
    if counts is None or (counts == 1).all():
        return FittedRows(model), None
    if not is_whole(counts) or counts.sum() * model.exog.shape[1] > _MOST_CELLS:
        return FittedRows(model), counts
    return FittedRows(model, np.arange(len(counts)).repeat(np.rint(counts).astype(int))), None


def _weights(model: Any) -> Any:
    # RLM has weights too, but they are a result of its fit, not precisions.
    name = "weights" if type(model).__name__ in ("WLS", "GEE") else "var_weights"
    weights = getattr(model, name, None)
    if weights is None or np.all(weights == 1):
        return None
    return np.broadcast_to(weights, len(model.endog))


def _fitted(result: Any) -> Any:
    """`fittedvalues` are on a discrete model's link scale, and skip an autoregression's lags."""
    discrete = type(result.model).__module__.startswith("statsmodels.discrete")
    usable = not discrete and len(getattr(result, "fittedvalues", ())) == len(result.model.endog)
    return np.asarray(result.fittedvalues if usable else result.predict())


def _params(result: Any) -> dict[str, float]:
    names, values = result.model.exog_names or (), np.ravel(result.params).tolist()
    return dict(zip(names, values, strict=True)) if len(names) == len(values) else {}


def _dropped(dropped: int) -> tuple[kinds.Finding, ...]:
    if not dropped:
        return ()
    message = f"statsmodels left out {counted(dropped, 'row')} for a missing value."
    return (kinds.ROWS_DROPPED.found(message, dropped=dropped),)


def _with_covariance(foreign: Foreign, result: Any, rows: FittedRows) -> Foreign:
    kind, options = getattr(result, "cov_type", "nonrobust"), getattr(result, "cov_kwds", {})
    if kind in ("nonrobust", "fixed scale", "fixed_scale"):
        return foreign
    if kind.upper() in (*sandwich.COVARIANCES, "HAC"):
        kind = kind.upper()
        foreign = replace(foreign, cov="classical" if kind == "HAC" else kind)
    elif kind == "cluster" and np.shape(options.get("groups", ())) == (len(rows.model.endog),):
        foreign = replace(foreign, cov=kind, cluster=rows.take(np.asarray(options["groups"])))
    elif kind == "cluster":
        kind = "two-way cluster"
    design = rows.take(rows.model.exog)
    design = design if foreign.weights is None else design[foreign.weights > 0]
    p = design.shape[1]
    df = getattr(result, "df_resid_inference", result.df_resid) if result.use_t else np.inf
    matrix = np.asarray(result.cov_params())[:p, :p]
    return replace(foreign, covariance=Covariance(kind, matrix, design, float(df)))
