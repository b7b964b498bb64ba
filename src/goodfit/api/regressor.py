"""A model string as a scikit-learn estimator. It is public as `goodfit.sklearn.Regressor`."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from goodfit.api.fitting import fit
from goodfit.api.inputs import with_response
from goodfit.api.scoring import r2
from goodfit.arrays import Floats
from goodfit.errors import GoodfitError
from goodfit.inference.bands import original_scale
from goodfit.inference.prediction import new_rows


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Fit a goodfit model string; `fit_` is the Fit.

    A frame's columns go by their names, and an array's by x1, x2, ... (or x, if there is only one).
    The first name on the string's left side stands for y, and predictions are on the scale of y.
    """

    def __init__(
        self,
        model: str = "y ~ .",
        *,
        start: Mapping[str, float] | None = None,
        bounds: Mapping[str, Any] | None = None,
        fixed: Mapping[str, float] | None = None,
        cov: str = "classical",
    ) -> None:
        self.model, self.cov = model, cov
        self.start, self.bounds, self.fixed = start, bounds, fixed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = self._validated(X, reset=True)
        if y is None:
            raise GoodfitError("Regressor requires y to be passed, but the target y is None.")
        if not hasattr(y, "index") or np.ndim(y) != 1:
            y = column_or_1d(y, warn=True)
        table = with_response(X, y, [self.model])
        options = {name: getattr(self, name) for name in ("start", "bounds", "fixed", "cov")}
        found = fit(self.model, table, weights=sample_weight, **options)
        # A score in a search must not be flattered by rows that were quietly left out.
        for finding in found.solution().findings:
            if finding.code == "rows-dropped":
                raise GoodfitError(f"{finding.message} Impute NaN or remove those rows first.")
            if finding.code == "not-converged":
                warnings.warn(str(finding), ConvergenceWarning, stacklevel=2)
        self.fit_ = found
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        table = with_response(self._validated(X, reset=False), None, [self.model])
        # scikit-learn expects a number also where it rests on an aliased coefficient of zero.
        solution = self.fit_._solution
        chunk = new_rows(solution, table)
        return original_scale(solution, solution.predict(chunk), chunk)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return float(r2(y, self.predict(X), weights=sample_weight))

    def _validated(self, X: Any, reset: bool) -> Any:
        """Frames may hold text and dates, which scikit-learn's own check would refuse."""
        is_frame = hasattr(X, "columns")
        if not reset and is_frame and not hasattr(self, "feature_names_in_"):
            X, is_frame = np.asarray(X), False
        X = validate_data(self, X, reset=reset, skip_check_array=is_frame)
        names = getattr(self, "feature_names_in_", None)
        return X if is_frame or names is None else dict(zip(names, X.T, strict=True))
