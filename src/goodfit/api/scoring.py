"""`r2` and `score`."""

import math
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any, TypeAlias, TypedDict, Unpack, cast, overload

import numpy as np

from goodfit.adapters import recognition
from goodfit.adapters.foreign import NULL_WITHOUT_OFFSET, Foreign
from goodfit.adapters.null_model import deviances_beyond
from goodfit.api.inputs import Groups, drops, open_compared
from goodfit.arrays import Floats, anywhere
from goodfit.data.cleaning import COPIED_CELLS, FITTED, no_rows
from goodfit.data.containers import as_array, library_of
from goodfit.data.pairing import check_pairing
from goodfit.data.streams import Batches
from goodfit.errors import GoodfitError, UndefinedWarning
from goodfit.families.catalogue import check_trials, family_named
from goodfit.families.family import Family
from goodfit.families.normal import GAUSSIAN
from goodfit.findings import Finding
from goodfit.kernels.threads import limited_to
from goodfit.metrics import definitions as metrics
from goodfit.metrics import folding
from goodfit.metrics.moments import Moments
from goodfit.metrics.scoring import Compared, Scored, score_chunk
from goodfit.models.roles import select
from goodfit.models.spec import Spec, given
from goodfit.results.grouped_scores import ColumnScores, GroupedScore, scores_of
from goodfit.results.score import Score
from goodfit.solvers.given import ScoredRows

_WIDE = ("y", "predicted", "baseline")
# A file with more values than this is scored as it is read.
_LOADED_CELLS = 1_000_000
_HELD = "numpy", "pandas", "polars"

Nested: TypeAlias = Sequence[Sequence[float]]


@overload
def r2(y: Nested, predicted: Nested, *, weights: Any = None) -> Floats: ...  # type: ignore[overload-overlap]
@overload
def r2(y: object, predicted: object, *, weights: Any = None) -> float: ...
def r2(y: Any, predicted: Any, *, weights: Any = None) -> float | Floats:
    """Return 1 - RSS/TSS, with TSS taken about the mean of y.

    Parameters
    ----------
    y, predicted : array
        The observed values and the predictions. Missing values are an error.
    weights : array, optional
        Precisions, proportional to 1/variance.

    Returns
    -------
    float
        Or for 2-D input an array, with a value for each column. It is negative when predicting the
        mean would do better, and NaN, with a warning that says why, when it is undefined.

    Examples
    --------
    >>> round(r2([1, 3, 2, 5, 6], [1, 2, 3, 4, 6]), 3)
    0.826
    """
    found = _unless_doubtful(y, predicted, weights)
    if found is not None:
        return found
    result: Any = score(y, predicted, weights=weights)
    if np.isnan(result.r2).any():
        reasons = [
            f.message for f in result.findings if f.code in ("constant-target", "too-few-rows")
        ]
        warnings.warn(" ".join(reasons), UndefinedWarning, stacklevel=2)
    return cast(float, result.r2 if isinstance(result, Score) else result.r2.copy())


def _unless_doubtful(y: Any, f: Any, w: Any) -> float | Floats | None:
    """Return R² of columns in memory, or None if anything needs the words of a full score."""
    if not (type(y) is type(f) is np.ndarray and w is None):
        if not all(library_of(column) in _HELD for column in (y, f, w) if column is not None):
            return None
        check_pairing({"'y'": y, "'predicted'": f, "'(weights)'": w})
        y, f, w = as_array(y), as_array(f), w if w is None else as_array(w)
    usable = (
        y.dtype.kind in "iuf"
        and f.dtype.kind in "iuf"
        and y.shape == f.shape
        and y.size
        and 0 < y.ndim < 3
    )
    if not usable or not (w is None or (w.shape == y.shape[:1] and w.dtype.kind in "iuf")):
        return None
    records = (folding.fold_columns if y.ndim == 2 else folding.fold_sorted)(y, f, w, fourth=False)
    moments = Moments(records)
    found, state = (
        (metrics.r2(moments), moments)
        if len(records) > 1
        else (metrics.r2.value(moments), moments.first())
    )
    return None if anywhere((found != found) | (state.missing + state.invalid > 0)) else found


class ScoreOptions(TypedDict, total=False):
    weights: Any
    family: str | None
    trials: Any
    baseline: Any
    n_params: int | None
    missing: str
    cluster: Any
    read: Mapping[str, Any] | None
    threads: int | None


@overload
def score(  # type: ignore[overload-overlap]
    y: Nested,
    predicted: Nested,
    data: None = None,
    *,
    by: None = None,
    **options: Unpack[ScoreOptions],
) -> ColumnScores: ...
@overload
def score(
    y: object,
    predicted: object = None,
    data: object = None,
    *,
    by: None = None,
    **options: Unpack[ScoreOptions],
) -> Score: ...
@overload
def score(
    y: object,
    predicted: object = None,
    data: object = None,
    *,
    by: Groups,
    **options: Unpack[ScoreOptions],
) -> GroupedScore: ...
def score(
    y: Any,
    predicted: Any = None,
    data: Any = None,
    *,
    weights: Any = None,
    by: Any = None,
    family: str | None = None,
    trials: Any = None,
    baseline: Any = None,
    n_params: int | None = None,
    missing: str = "raise",
    cluster: Any = None,
    read: Mapping[str, Any] | None = None,
    threads: int | None = None,
) -> Score | GroupedScore | ColumnScores:
    """Score predictions against what was observed.

    Parameters
    ----------
    y : array or str
        The observed values, or their column. A statsmodels or lmfit result may stand alone, and so
        may an iterator of (y, predicted) or (y, predicted, weights) batches.
    predicted : array, str or fitted model
        The predictions, their column, or a model whose X is `data`.
    data : table or path, optional
        A pandas, polars or Arrow table, a mapping of columns, a path or glob, a LazyFrame or a Dask
        frame. Also an iterator of tables.
    weights : str or array, optional
        Precisions, proportional to 1/variance: an array, a column, or an expression such as
        "1/x^2". A weight of zero removes its row.
    by : str, list of str or array, optional
        Labels of groups, each of which gets a result of its own.
    family : {"gaussian", "poisson", "gamma", "binomial"}, optional
        What the predictions are means of, for the deviance and the pseudo-R². y may be a rate or a
        proportion, with its exposure in `weights`. By default it is a statsmodels result's own
        family, and otherwise "gaussian".
    trials : str, array or number, optional
        For the binomial family, the trials of which y counts the successes.
    baseline : number, str or array, optional
        Something else to score against, such as the training mean or another model's predictions.
    n_params : int, optional
        The model's parameters, the intercept included, for the adjusted R².
    missing : {"raise", "drop"}
        What to do with incomplete rows. Dropping those that a model failed on flatters it.
    cluster : str or array, optional
        Labels of rows that are not independent of each other.
    read : mapping, optional
        Options for reading a file, such as {"sheet": "Plate 2"}.
    threads : int, optional
        The most threads to use. They never change a result.

    Returns
    -------
    Score
        Or a GroupedScore with `by`, and ColumnScores for 2-D input.

    Examples
    --------
    >>> score([1, 3, 2, 5, 6], [1, 2, 3, 4, 6]).mae
    0.6
    """
    drop, foreign = drops(missing), None
    notes: tuple[Finding, ...] = ()
    if n_params is not None and not (isinstance(n_params, Integral) and n_params >= 0):
        raise GoodfitError(
            f"n_params is {n_params!r}. Give a whole number, counting the intercept."
        )
    if predicted is None and recognition.is_foreign(y):
        foreign = recognition.describe(y, data, weights)
        if trials is not None:
            raise GoodfitError("A fitted result holds its own trials. Leave trials= out.")
        y, predicted, weights, trials = (
            foreign.y,
            foreign.predicted,
            foreign.weights,
            foreign.trials,
        )
        notes = foreign.notes
        if n_params is None and (solution := foreign.rebuilt()):
            n_params = int(solution.moments.p[0])
    elif predicted is None:
        y, predicted, data, weights = _from_batches(y, weights)
    elif data is not None and (foreign := recognition.assumptions(predicted)):
        notes = foreign.new_row_notes
        if foreign.trials is not None and family is trials is weights is None:
            raise GoodfitError(
                f"{foreign.name} was fitted to successes out of several trials. Give their counts "
                "as y, with trials=; or proportions, with the trials in weights=."
            )
    scatter, further = _scatter(family, trials, foreign)
    things = {"y": y, "predicted": predicted}
    if foreign and foreign.offset_of and not scatter.is_least_squares:
        if by is None and foreign.link and scatter == foreign.family:
            things["offset"] = foreign.offset if data is None else foreign.offset_of(data)
        else:
            notes += (NULL_WITHOUT_OFFSET,)
    constant = _constant(baseline)
    if baseline is not None and constant is None:
        things["baseline"] = baseline
    with limited_to(threads):
        others = {"weights": weights, "by": by, "cluster": cluster, "read": read, "trials": trials}
        source, roles, column = open_compared(things, data, _WIDE, **others)
        selection = select(roles, source.names, tuple(column.values()))
        if selection.following:
            raise GoodfitError(
                f"There is no column {FITTED!r}. In the weights, name the column of predictions "
                "instead."
            )
        compared = Compared(
            column["y"],
            column["predicted"],
            column.get("baseline"),
            selection,
            drop,
            scatter,
            further,
        )
        loaded = source.load(selection.columns, _LOADED_CELLS)
        if loaded is None:
            scored = source.fold(selection.columns, partial(score_chunk, compared), Scored.merged)
        else:
            scored = score_chunk(compared, loaded)
            loaded = loaded.copy() if source.in_memory and loaded.cells <= COPIED_CELLS else loaded
    if not anywhere(scored.records["n"] > 0):
        raise no_rows(
            int(scored.records["missing"].sum()), selection.required.names, bool(selection.weights)
        )
    options = given(
        baseline=column.get("baseline", constant),
        n_params=n_params,
        missing="drop" if drop else None,
        read=read,
    )
    spec = Spec(
        "gf.score",
        compared.predicted,
        roles,
        y=compared.y,
        options=options,
        family=scatter.name,
        with_data=data is not None,
    )
    rows = ScoredRows(compared, source, loaded, source.from_pandas)
    names = (
        getattr(y, "column_names", getattr(y, "columns", None)) if len(scored.records) > 1 else None
    )
    if foreign and foreign.link and "offset" in column:
        solution = rows.pooled(Moments(scored.records))
        sums = deviances_beyond(column["offset"], foreign.link, further, solution)
        scored = scored._replace(deviances=sums)
    if notes:
        scored = scored._replace(findings=(*scored.findings, *notes))
    return scores_of(scored, spec, rows, names, foreign.variances if foreign else None)


def _scatter(name: str | None, trials: Any, foreign: Foreign | None) -> tuple[Family, float]:
    """Return the family to score in, and its further parameter if a fitted model gives that."""
    if foreign and not foreign.family.is_least_squares and name in (None, foreign.family.name):
        check_trials(foreign.family, trials is not None)
        return foreign.family, foreign.further
    if name in (None, "gaussian") and trials is None:
        return GAUSSIAN, math.nan
    return _family(name or "gaussian", trials), math.nan


def _family(name: str, trials: Any) -> Family:
    family = family_named(name)
    if family.pilot:
        raise GoodfitError(
            f"The {family.name} family needs its {family.further}, which only a fit gives. Score "
            f"with family={family.pilot.name!r}."
        )
    check_trials(family, trials is not None)
    return family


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
