"""`r2` and `score`."""

import math
import warnings
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from goodfit.adapters import recognition
from goodfit.api.inputs import drops, open_compared
from goodfit.data.streams import Batches
from goodfit.errors import GoodfitError, UndefinedWarning
from goodfit.kernels.threads import limited_to
from goodfit.metrics import folding
from goodfit.metrics.scoring import Question, Scored
from goodfit.results.grouped_scores import ColumnScores, GroupedScore
from goodfit.results.score import Score

_WIDE = ("y", "predicted", "baseline")


def r2(y: Any, predicted: Any, *, weights: Any = None) -> Any:
    """Return 1 - RSS/TSS: a float, or for 2-D input an array with one value per column.

    Missing values are an error. An undefined score is NaN, with a warning that says why.
    """
    found = folding.plain_fvu(y, predicted, weights)
    if found is not None:
        return 1 - found
    result = score(y, predicted, weights=weights)
    if np.isnan(result.r2).any():
        reasons = [
            f.message for f in result.findings if f.code in ("constant-target", "too-few-rows")
        ]
        warnings.warn(" ".join(reasons), UndefinedWarning, stacklevel=2)
    return result.r2 if isinstance(result, Score) else result.r2.copy()


def score(
    y: Any,
    predicted: Any = None,
    data: Any = None,
    *,
    weights: Any = None,
    by: Any = None,
    baseline: Any = None,
    n_params: int | None = None,
    missing: str = "raise",
    cluster: Any = None,
    read: Mapping[str, Any] | None = None,
    threads: int | None = None,
) -> Any:
    """Score predictions. Return a Score, or one for each group of `by` or column of 2-D input.

    With `data`, the other arguments may name its columns; `data` may also be an iterator of
    tables. An iterator of (y, predicted) or (y, predicted, weights) tuples may stand alone.
    `baseline` is a number, such as the training mean, or another model's predictions.
    `n_params` counts the model's parameters, intercept included, for the adjusted R².
    `predicted` may be a fitted model, with `data` as its X. A statsmodels or lmfit result may stand
    alone.
    """
    drop = drops(missing)
    if n_params is not None and not (isinstance(n_params, Integral) and n_params >= 0):
        raise GoodfitError(
            f"n_params is {n_params!r}. Give a whole number, counting the intercept."
        )
    if predicted is None and recognition.is_foreign(y):
        foreign = recognition.describe(y, data, weights)
        y, predicted, weights = foreign.y, foreign.predicted, foreign.weights
        if n_params is None and (solution := foreign.rebuilt()):
            n_params = int(solution.totals.p[0])
    elif predicted is None:
        y, predicted, data, weights = _from_batches(y, weights)
    compared = {"y": y, "predicted": predicted}
    constant = _constant(baseline)
    if baseline is not None and constant is None:
        compared["baseline"] = baseline
    with limited_to(threads):
        others = {"weights": weights, "by": by, "cluster": cluster, "read": read}
        (source, weighting, keys, clusters), column = open_compared(compared, data, _WIDE, **others)
        columns, against = (column["y"], column["predicted"]), column.get("baseline", constant)
        question = Question(*columns, weighting, keys, against, clusters, drop)
        scored = Scored(source, question, n_params)
    if scored.keys is not None:
        return GroupedScore(scored, scored.keys)
    if scored.wide:
        return ColumnScores(
            scored.totals, scored, getattr(y, "column_names", getattr(y, "columns", None))
        )
    return Score(scored.totals, scored)


def _constant(baseline: Any) -> float | None:
    if not (isinstance(baseline, Real) or getattr(baseline, "shape", None) == ()):
        return None
    if not math.isfinite(baseline):
        raise GoodfitError(f"The baseline is {baseline}. Give a finite number, or predictions.")
    return float(baseline)


def _from_batches(batches: Any, weights: Any) -> tuple[str, str, Batches, Any]:
    if isinstance(batches, str) or hasattr(batches, "shape") or not hasattr(batches, "__iter__"):
        raise GoodfitError(
            "score needs the observed values and the predictions: score(y, predicted)."
        )
    source = Batches(batches, ("y", "predicted", "weights"))
    return "y", "predicted", source, "weights" if "weights" in source.names else weights
