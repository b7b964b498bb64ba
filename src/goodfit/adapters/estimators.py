"""Fitted scikit-learn regressors and pipelines, and anything else with their `predict`."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from goodfit.adapters import linear
from goodfit.adapters.foreign import NOT_AN_OPTIMUM, PREDICTED, Foreign
from goodfit.data.chunk import Columns
from goodfit.data.containers import as_array, library_of, name_of
from goodfit.data.numbers import gaps_in
from goodfit.data.pairing import check_pairing
from goodfit.errors import GoodfitError, counted
from goodfit.inference.bands import measured_column, original_scale
from goodfit.models.formula import MOST_COLUMNS
from goodfit.results.fit import Fit
from goodfit.solvers.solution import Solution

# Transformers from these packages never see y, so they add no parameters to a regression.
_BLIND = "sklearn.preprocessing", "sklearn.decomposition", "sklearn.impute"
_LEAST_SQUARES = "sklearn", "LinearRegression"
_LONGEST_NAME = 60


def title_of(estimator: Any) -> str:
    steps = [step for _, step in getattr(estimator, "steps", [(None, estimator)])]
    steps = [step for step in steps if not (step is None or isinstance(step, str))]
    name = " | ".join(re.sub(r"\s+", " ", repr(step)) for step in steps)
    if len(name) > _LONGEST_NAME or " at 0x" in name:
        return " | ".join(type(step).__name__ for step in steps)
    return name


def predictions(estimator: Any, X: Any) -> Any:
    if hasattr(estimator, "classes_"):
        raise GoodfitError(
            f"{title_of(estimator)} is a classifier, and R² is for measured values. To score its "
            "probabilities, pass predict_proba(X)[:, 1] as the predictions."
        )
    try:
        return estimator.predict(_features(estimator, X))
    except GoodfitError:
        raise
    except (ValueError, TypeError) as error:
        unfitted = type(error).__name__ == "NotFittedError"
        mend = "Call its fit(X, y) first." if unfitted else "Give X as it was given in its fit."
        cause = "it has not been fitted." if unfitted else str(error).partition("\n")[0]
        raise GoodfitError(f"{title_of(estimator)} cannot predict: {cause} {mend}") from error


def _features(estimator: Any, X: Any) -> Any:
    """A frame may hold other columns too, or hold them in another order."""
    names = list(getattr(estimator, "feature_names_in_", ()))
    if names and library_of(X) in ("pandas", "polars") and {*names} <= {*getattr(X, "columns", ())}:
        return X[names]
    return X


def describe(estimator: Any, X: Any, y: Any, weights: Any) -> Foreign:
    check_pairing({"X": X, "y": y, "the weights": weights})
    name, predicted = title_of(estimator), as_array(predictions(estimator, X))
    if predicted.ndim == 2 and predicted.shape[1] > 1:
        raise GoodfitError(
            f"{name} predicts {predicted.shape[1]} columns, and a fit has one response. "
            "score(y, estimator, X) scores each of them."
        )
    if failed := int(gaps_in(predicted).sum()):
        raise GoodfitError(
            f"{name} predicts NaN for {counted(failed, 'row')}. Leaving out the rows that a model "
            "failed on flatters it; to do so anyway, remove them from X and y."
        )
    response = name_of(y, "y")
    foreign = partial(
        Foreign, name, response, y, predicted, weights, partial(predictions, estimator)
    )
    *before, last = _steps(estimator)
    if isinstance(own := getattr(last, "fit_", None), Fit) and not before:
        same = foreign([partial(_own_solution, own)])
        # Its solution predicts on the fitted scale, as a fit should; the estimator does not.
        return replace(same, predictor=None) if same.rebuilt() else same
    if (type(last).__module__.partition(".")[0], type(last).__name__) != _LEAST_SQUARES:
        return foreign(reason="its number of parameters is unknown")
    if not all(map(_is_blind, before)):
        return foreign(reason="its number of parameters is unknown, as earlier steps may use y")
    rebuild = partial(_as_line, before, last, _features(estimator, X))
    return foreign([rebuild], f"{NOT_AN_OPTIMUM} (pass any sample_weight as weights=)")


def _own_solution(fit: Fit, foreign: Foreign) -> Solution | None:
    """A goodfit Regressor already has its solution, if these are the rows that it was fitted to."""
    solution = fit.solution()
    measured = measured_column(solution)
    mine, given = solution.rows.gather(), foreign.observe({}, Columns((foreign.response,))).gather()
    same = (
        np.array_equal(mine.values[measured], given.values[foreign.response])
        and np.array_equal(mine.weights, given.weights)  # type: ignore[arg-type]
        and np.allclose(
            original_scale(solution, fit.fitted, mine), given.values[PREDICTED], 1e-12, 0
        )
    )
    return replace(solution, model=foreign.name) if same else None


def _steps(estimator: Any) -> list[Any]:
    if estimator is None or isinstance(estimator, str):
        return []
    if type(estimator).__name__ != "Pipeline":
        return [estimator]
    return [part for _, step in estimator.steps for part in _steps(step)]


def _is_blind(transformer: Any) -> bool:
    parts = getattr(transformer, "transformers_", getattr(transformer, "transformer_list", None))
    if parts is not None:
        return all(_is_blind(step) for _, part, *_ in parts for step in _steps(part))
    kind = type(transformer)
    return kind.__module__.startswith(_BLIND) and kind.__name__ != "TargetEncoder"


def _as_line(before: list[Any], last: Any, X: Any, foreign: Foreign) -> Solution | None:
    if last.n_features_in_ > MOST_COLUMNS:
        return None
    names = getattr(X, "columns", None)
    names = names if names is not None and all(isinstance(n, str) for n in names) else None
    names = [f"x{j + 1}" for j in range(np.shape(X)[-1])] if names is None else list(names)
    for step in before:
        X = step.transform(X)
        try:
            names = list(step.get_feature_names_out(names))
        except (AttributeError, ValueError):
            names = [f"x{j + 1}" for j in range(np.shape(X)[-1])]
    matrix = as_array(X)
    if len(set(names)) != matrix.shape[1]:
        names = [f"x{j + 1}" for j in range(matrix.shape[1])]
    design = dict(zip(names, matrix.T, strict=True))
    if last.fit_intercept and len(matrix) > 1:
        # PolynomialFeatures adds a column of ones, to which scikit-learn gives no coefficient.
        design = {name: column for name, column in design.items() if (column != 1).any()}
    return linear.from_design(foreign, design, bool(last.fit_intercept))
