"""The rows that a statsmodels result was fitted to, and its predictions for others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from goodfit.adapters.foreign import Offset
from goodfit.arrays import Floats, Ints
from goodfit.data.containers import as_array
from goodfit.data.numbers import as_floats
from goodfit.errors import GoodfitError


@dataclass(frozen=True)
class FittedRows:
    model: Any
    places: Ints | None = None  # of the model's rows that count, with any repeats; None for all

    def take(self, values: Any) -> Any:
        if self.places is None or values is None:
            return values
        return getattr(values, "iloc", values)[self.places]

    def labelled(self, values: Any) -> Any:
        labels = self.model.data.row_labels
        if labels is None or np.ndim(values) != 1 or len(labels) != len(values):
            return self.take(values)
        import pandas as pd

        return self.take(pd.Series(values, labels, copy=False))

    @property
    def missing(self) -> list[int]:
        return list(getattr(self.model.data, "missing_row_idx", ()))

    def columns(self) -> dict[str, Any]:
        """Return the columns of a formula's frame."""
        frame: Any = getattr(self.model.data, "frame", None)
        if not hasattr(frame, "iloc"):
            return {}
        if self.missing:
            frame = frame.iloc[np.delete(np.arange(len(frame)), self.missing)]
        if len(frame) != len(self.model.endog):
            return {}
        return {str(name): column for name, column in self.take(frame).items()}

    def offsets(self, response: str) -> tuple[Offset, ...]:
        """statsmodels keeps only the values, so their column is found by matching them."""
        found = []
        for role in ("offset", "exposure"):
            values = getattr(self.model, role, None)
            if values is None or not np.any(values):
                continue
            # An exposure is kept as its logarithm.
            values = self.take(np.broadcast_to(values, len(self.model.endog)).astype(float))
            columns = self.columns()
            matches = _matches({k: v for k, v in columns.items() if k != response}, values)
            if role == "exposure":
                matches = [match for match in matches if match.logged] or matches
            if len(matches) != 1:
                name, logged = role + "'" * (role in (response, *columns)), role == "exposure"
                named = [match for match in matches if match.column == role]
                matches = named or [Offset(name, np.exp(values) if logged else values, logged)]
            found.append(matches[0])
        return tuple(found)


@np.errstate(all="ignore")
def _matches(columns: dict[str, Any], offset: Floats) -> list[Offset]:
    numbers = {k: as_floats(as_array(v)) for k, v in columns.items() if v.dtype.kind in "iuf"}
    return [
        Offset(name, values, logged)
        for name, values in numbers.items()
        for logged in (False, True)
        if np.allclose(np.log(values) if logged else values, offset, 1e-13, 0)
    ]


def is_series_model(model: Any) -> bool:
    return type(model).__module__.startswith("statsmodels.tsa")


def predict(result: Any, offset: Callable[[Any], Floats] | None, X: Any) -> Any:
    if is_series_model(result.model):
        raise GoodfitError(
            "A time-series model predicts from its past, not from rows. Score its forecasts: "
            "score(y, result.forecast(len(y)))."
        )
    options = {"offset": offset(X)} if offset else {}
    names = (result.model.exog_names or [])[: np.shape(result.model.exog)[-1]]
    # Without a formula statsmodels takes columns by position, whatever their names.
    if not hasattr(result.model, "formula") and {*names} <= {*getattr(X, "columns", ())}:
        X = X[names]
    try:
        return np.asarray(result.predict(X, **options))
    except Exception as error:  # each formula engine has errors of its own
        cause = str(error).partition("\n")[0]
        raise GoodfitError(
            f"statsmodels cannot predict: {cause}. Give X as it was given in the fit."
        ) from error


def offset_in(offsets: tuple[Offset, ...], X: Any) -> Floats:
    """Return the sum of the offsets in new rows."""
    return np.asarray(sum(_offset(X, offset.column, offset.logged) for offset in offsets))


def _offset(X: Any, column: str, logged: bool) -> Floats:
    if column not in (X if isinstance(X, dict) else getattr(X, "columns", ())):
        raise GoodfitError(
            f"The model was fitted with an {'exposure' if logged else 'offset'}, which these rows "
            f"lack. Give them as a frame that has it in a column {column!r}, or score the "
            "predictions of result.predict(X, offset=..., exposure=...)."
        )
    values = as_floats(as_array(X[column]))
    if logged and (values <= 0).any():
        raise GoodfitError(
            f"The exposure {column!r} is {values[values <= 0][0]:g} in some rows, but it must be "
            "positive. Correct them, or leave them out."
        )
    return np.log(values) if logged else values
