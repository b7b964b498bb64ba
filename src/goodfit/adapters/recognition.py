"""Telling other libraries' models apart, without importing those libraries."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from goodfit.adapters import estimators, lmfit_results, statsmodels_results
from goodfit.adapters.foreign import Foreign
from goodfit.data.chunk import Columns
from goodfit.data.containers import library_of
from goodfit.data.opening import open_source
from goodfit.data.pairing import check_pairing
from goodfit.errors import GoodfitError
from goodfit.models.expression import of_columns
from goodfit.models.quantity import Quantity
from goodfit.models.syntax import parse_expression
from goodfit.results.base import Result
from goodfit.results.fit import Fit

_READERS = {"statsmodels": statsmodels_results.describe, "lmfit": lmfit_results.describe}


def _package(model: Any) -> str | None:
    """Return the library of a result that holds its own rows."""
    packages = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    return next((package for package in packages if package in _READERS), None)


def is_foreign(model: Any) -> bool:
    if isinstance(model, str | Result):
        return False
    return hasattr(type(model), "predict") or _package(model) is not None


def predicts(model: Any) -> bool:
    return isinstance(model, Fit) or is_foreign(model)


def needs_rows(model: Any) -> bool:
    return is_foreign(model) and _package(model) is None


def describe(model: Any, data: Any = None, weights: Any = None) -> Foreign:
    if package := _package(model):
        if data is not None or weights is not None:
            raise GoodfitError(
                f"A result of {package} holds its own rows and weights: pass it alone. "
                "To judge it on other rows, use score(y, result, X)."
            )
        return _READERS[package](model)
    if not is_pair(data):
        raise GoodfitError(
            f"{estimators.title_of(model)} does not hold its rows. Pass them as (X, y) after it, "
            "or call score(y, estimator, X)."
        )
    X, y = data
    return estimators.describe(model, X, _values(X, y), _values(X, weights))


def assumptions(model: Any) -> Foreign | None:
    """Return what a result was fitted with, if its library keeps that."""
    return describe(model) if _package(model) else None


def is_pair(data: Any) -> bool:
    return isinstance(data, tuple) and len(data) == 2


def _values(X: Any, name: Any) -> Any:
    """Return the values themselves, or those of a column of X or of an expression of them."""
    if not isinstance(name, str):
        return name
    source = open_source(X)
    if name in source.names:
        return X[name]
    expression = of_columns(parse_expression(name), source.find)
    return Quantity(name, expression)(next(source.chunks(Columns(expression.columns))))


def adopt(
    model: Any, data: Any = None, weights: Any = None, cov: str = "classical", cluster: Any = None
) -> Fit:
    foreign = describe(model, data, weights)
    if cov != "classical":
        foreign = replace(
            foreign, cov=cov, cluster=_values(data and data[0], cluster), covariance=None
        )
    return foreign.as_fit()


def predictions(model: Any, X: Any, beside: Mapping[str, Any]) -> Any:
    """Return a model's predictions for the rows of X, which the arrays `beside` it share."""
    if X is None:
        raise GoodfitError("A model needs rows to predict: score(y, model, X).")
    check_pairing({"X": _index_only(X), **beside})
    if needs_rows(model):
        return estimators.predictions(model, X)
    if isinstance(model, Fit):
        response, predictor = model.response, model.predict
        transformed = not model._solution.response.expression.bare_column
    else:
        foreign = describe(model)
        response, transformed = foreign.response, foreign.transformed
        predictor = foreign.predictor or foreign.as_fit().predict  # type: ignore[assignment]
    if transformed:
        raise GoodfitError(
            f"The model predicts {response}, and y could be on either scale. Pass its predictions "
            "instead, on the scale of y."
        )
    return predictor(X)


def _index_only(X: Any) -> Any:
    """X's columns have nothing to do with those of y."""
    return X.index.to_series() if library_of(X) == "pandas" and hasattr(X, "axes") else None
