"""`compare_predictions`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from goodfit.api.inputs import open_inputs
from goodfit.data.chunk import Columns
from goodfit.data.opening import open_arrays, with_arrays
from goodfit.errors import GoodfitError, unknown
from goodfit.fitting.cleaning import Request
from goodfit.fitting.given import given_solution
from goodfit.fitting.observations import Observations
from goodfit.fitting.paired import Paired
from goodfit.fitting.scoring import refuse_gaps
from goodfit.numerics.threads import limited_to
from goodfit.results.predictions import GroupedPredictionComparison, PredictionComparison


def compare_predictions(
    y: Any,
    predicted: Any,
    data: Any = None,
    *,
    weights: Any = None,
    cluster: Any = None,
    by: Any = None,
    missing: str = "raise",
    read: Mapping[str, Any] | None = None,
    threads: int | None = None,
) -> Any:
    """Rank predictions of the same rows, and test their paired differences in R² and RMSE.

    `predicted` is a list of column names, or a mapping from names to arrays or column names.
    With missing="drop", a row that any of them lacks is dropped for all. `cluster` labels the
    rows that are not independent of each other. With `by`, each group is compared on its own.
    """
    if missing not in ("raise", "drop"):
        raise unknown("treatment of missing values", str(missing), ["raise", "drop"])
    models = _named(predicted)
    given = {"(y)" if data is not None or "y" in models else "y": y, **models}
    names = {role: value for role, value in given.items() if isinstance(value, str)}
    arrays = {role: value for role, value in given.items() if role not in names}
    if data is None and names:
        raise GoodfitError(
            f"{next(iter(names.values()))!r} names a column, but there are no data. Pass data=."
        )
    if isinstance(data, Iterator):
        raise GoodfitError(
            "compare_predictions reads the rows more than once, which an iterator does not allow. "
            "Pass a table, a path or a lazy frame."
        )
    with limited_to(threads):
        named = data is not None
        if not named:
            data, arrays = open_arrays(arrays, ()), {}
        mentioned = [*names.values()] if named else [*given]
        inputs = open_inputs(data, mentioned, weights, by, cluster, read, named)
        source = with_arrays(inputs.source, {f"({role})": array for role, array in arrays.items()})
        response, *columns = (
            source.find(names[role]) if role in names else f"({role})" if named else role
            for role in given
        )
        required = Columns(labels=(inputs.cluster,) if inputs.cluster else ())
        request = Request(required | Columns((response, *columns)), inputs.weights)

        def compare(rows: Observations) -> tuple[list[Any], Paired]:
            if missing == "raise" and (gaps := rows.survey.first_dropped):
                raise refuse_gaps(gaps, np.arange(len(gaps.ids)), rows.survey.gaps)
            pairs = zip(models, columns, strict=True)
            solutions = [given_solution(name, rows, response, column) for name, column in pairs]
            return solutions, Paired.of(solutions, inputs.cluster)

        overall = PredictionComparison(*compare(Observations(source, request)), inputs.cluster)
        if not inputs.by:
            return overall
        grouped = Observations(source, replace(request, by=inputs.by))
        return GroupedPredictionComparison(*compare(grouped), overall)


def _named(predicted: Any) -> dict[str, Any]:
    if isinstance(predicted, Mapping):
        models = {str(name): values for name, values in predicted.items()}
    elif hasattr(predicted, "columns") and all(isinstance(n, str) for n in predicted.columns):
        models = {name: predicted[name] for name in predicted.columns}
    else:
        names = list(predicted) if isinstance(predicted, list | tuple) else [predicted]
        if not all(isinstance(name, str) for name in names):
            raise GoodfitError(
                "The predictions need names. Give a list of column names, or a mapping such as "
                "{'old': a, 'new': b}."
            )
        models = {name: name for name in names}
        if len(models) < len(names):
            raise GoodfitError(f"{max(names, key=names.count)!r} is listed twice. List it once.")
    if len(models) < 2:
        raise GoodfitError(
            "compare_predictions needs at least two predictions. For one, use score."
        )
    return models
