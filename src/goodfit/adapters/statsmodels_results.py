"""Results of statsmodels. Only least squares has a likelihood that goodfit can recompute."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.adapters import linear
from goodfit.adapters.foreign import Foreign
from goodfit.data.chunk import Columns
from goodfit.data.memory import Table
from goodfit.errors import GoodfitError, counted
from goodfit.inference import sandwich
from goodfit.models import plan, variables
from goodfit.models.quantity import Quantity
from goodfit.models.spec import Spec
from goodfit.models.syntax import parse_expression
from goodfit.solvers.solution import Solution

_CONSTANTS = "const", "Intercept"


def describe(result: Any) -> Foreign:
    model: Any = getattr(result, "model", None)
    if getattr(model, "endog", None) is None:
        raise GoodfitError(
            f"This {type(result).__name__} holds no fitted rows. Pass what the model's fit() "
            "returned, before any remove_data()."
        )
    response = model.endog_names if isinstance(model.endog_names, str) else "y"
    formula = getattr(model, "formula", None)
    name = formula if isinstance(formula, str) else f"{response} ~ X"
    least_squares = _is_least_squares(model)
    weights = _weights(model)
    foreign = Foreign(
        name if least_squares else f"{type(model).__name__}({name})",
        response,
        _labelled(model, model.endog),
        _fitted(result),
        weights,
        partial(_predict, result),
        params=_params(result),
        transformed=isinstance(formula, str)
        and _respelt(response).strip("`") not in model.data.frame,
        notes=_dropped(model),
    )
    if not least_squares:
        return replace(foreign, reason="it is not a Gaussian least-squares fit")
    rebuilds = partial(_from_formula, model), partial(_from_design, model)
    return _with_covariance(replace(foreign, rebuilds=rebuilds), result)


def _is_least_squares(model: Any) -> bool:
    if type(model).__name__ != "GLM":
        return type(model).__name__ in ("OLS", "WLS")
    family = type(model.family).__name__, type(model.family.link).__name__.lower()
    return family == ("Gaussian", "identity") and bool((model.freq_weights == 1).all())


def _weights(model: Any) -> Any:
    # RLM has weights too, but they are a result of its fit, not precisions.
    weights = getattr(model, {"WLS": "weights", "GLM": "iweights"}.get(type(model).__name__, ""), 1)
    return None if np.all(weights == 1) else np.broadcast_to(weights, len(model.endog))


def _fitted(result: Any) -> Any:
    """`fittedvalues` are on a discrete model's link scale, and skip an autoregression's lags."""
    discrete = type(result.model).__module__.startswith("statsmodels.discrete")
    usable = not discrete and len(result.fittedvalues) == len(result.model.endog)
    return np.asarray(result.fittedvalues if usable else result.predict())


def _predict(result: Any, X: Any) -> Any:
    """Without a formula statsmodels takes columns by position, whatever their names."""
    names = result.model.exog_names
    if not hasattr(result.model, "formula") and {*names} <= {*getattr(X, "columns", ())}:
        X = X[names]
    try:
        return np.asarray(result.predict(X))
    except Exception as error:  # each formula engine has errors of its own
        cause = str(error).partition("\n")[0]
        raise GoodfitError(
            f"statsmodels cannot predict: {cause}. Give X as it was given in the fit."
        ) from error


def _params(result: Any) -> dict[str, float]:
    names, values = result.model.exog_names or (), np.ravel(result.params).tolist()
    return dict(zip(names, values, strict=True)) if len(names) == len(values) else {}


def _labelled(model: Any, values: Any) -> Any:
    labels = model.data.row_labels
    if labels is None or np.ndim(values) != 1 or len(labels) != len(values):
        return values
    import pandas as pd

    return pd.Series(values, labels, copy=False)


def _missing_rows(model: Any) -> list[int]:
    return list(getattr(model.data, "missing_row_idx", ()))


def _dropped(model: Any) -> tuple[kinds.Finding, ...]:
    if not (dropped := len(_missing_rows(model))):
        return ()
    message = f"statsmodels left out {counted(dropped, 'row')} for a missing value."
    return (kinds.ROWS_DROPPED.found(message, dropped=dropped),)


def _with_covariance(foreign: Foreign, result: Any) -> Foreign:
    kind, options = getattr(result, "cov_type", "nonrobust"), getattr(result, "cov_kwds", {})
    if kind == "cluster" and np.shape(options.get("groups", ())) == np.shape(foreign.y):
        return replace(foreign, cov=kind, cluster=np.asarray(options["groups"]))
    if kind.upper() in sandwich.COVARIANCES:
        return replace(foreign, cov=kind.upper())
    note = kinds.READ_AS.found(
        f"The standard errors are classical, not statsmodels' {kind!r} ones.",
        advice="Take errors and tests from the statsmodels result.",
    )
    return foreign if kind == "nonrobust" else replace(foreign, notes=(*foreign.notes, note))


def _used_columns(model: Any) -> dict[str, Any]:
    """Return the columns of a formula's frame, in the rows that were fitted."""
    frame: Any = getattr(model.data, "frame", None)
    if not hasattr(frame, "iloc"):
        return {}
    if missing := _missing_rows(model):
        frame = frame.iloc[np.delete(np.arange(len(frame)), missing)]
    return {str(n): column for n, column in frame.items()} if len(frame) == len(model.endog) else {}


def _respelt(text: str) -> str:
    return re.sub(r"""\bQ\((["'])(.*?)\1\)""", r"`\2`", re.sub(r"\b(np|numpy)\.", "", text))


def _from_formula(model: Any, foreign: Foreign) -> Solution | None:
    """A formula that goodfit reads alike keeps its terms and factors, for bands and shares."""
    columns = _used_columns(model)
    if not (columns and isinstance(model.formula, str)):
        return None
    with suppress(GoodfitError):
        read = plan.plan_model(Spec("gf.fit", _respelt(model.formula)), Table(columns))
        solution = linear.if_same(foreign, read._replace(text=foreign.name), columns)
        # The same span is not enough: another reference level gives other coefficients.
        if solution and len(solution.names) == len(foreign.params):
            theirs = np.sort(list(foreign.params.values()))
            if np.allclose(np.sort(solution.estimates[0]), theirs, 1e-6, 1e-12 * abs(theirs).max()):
                return solution
    return None


def _from_design(model: Any, foreign: Foreign) -> Solution | None:
    if len(set(model.exog_names)) < len(model.exog_names):
        return None
    design = dict(zip(model.exog_names, model.exog.T, strict=True))
    constant = [name for name in _CONSTANTS if name in design and (design[name] == 1).all()][:1]
    design = {name: column for name, column in design.items() if name not in constant}
    return linear.from_design(foreign, design, bool(constant), *_response(model, foreign))


def _response(model: Any, foreign: Foreign) -> tuple[variables.Numeric | None, dict[str, Any]]:
    """Return a transformed response and its columns, so that `compare` can undo the transform."""
    columns = _used_columns(model)
    with suppress(GoodfitError):
        source = Table(columns)
        found = variables.numeric(parse_expression(_respelt(foreign.response)), source.find)
        if found.expression.columns and not found.statistics:
            chunk = next(source.chunks(Columns(found.expression.columns)))
            values = Quantity(found.name, found.expression)(chunk)
            if np.allclose(values, model.endog, 1e-12, 0):
                return found, {name: columns[name] for name in found.expression.columns}
    return None, {}
