"""`compare_predictions`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from goodfit.api.inputs import drops, open_compared
from goodfit.data.chunk import Columns
from goodfit.data.cleaning import Request
from goodfit.data.rows import Observations
from goodfit.errors import GoodfitError
from goodfit.kernels.threads import limited_to
from goodfit.metrics.scoring import refuse_gaps
from goodfit.results.predictions import GroupedPredictionComparison, PredictionComparison
from goodfit.selection.paired_tests import Paired
from goodfit.solvers.given import given_solution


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

    `predicted` is a list of column names, or a mapping from names to arrays, column names or
    fitted models, whose X is then `data`.
    With missing="drop", a row that any of them lacks is dropped for all. `cluster` labels the
    rows that are not independent of each other. With `by`, each group is compared on its own.
    """
    drop, models = drops(missing), _named(predicted)
    if isinstance(data, Iterator):
        raise GoodfitError(
            "compare_predictions reads the rows more than once, which an iterator does not allow. "
            "Pass a table, a path or a lazy frame."
        )
    with limited_to(threads):
        given = {"(y)" if "y" in models else "y": y, **models}
        inputs, found = open_compared(
            given, data, weights=weights, by=by, cluster=cluster, read=read
        )
        source, (response, *columns) = inputs.source, found.values()
        required = Columns(labels=(inputs.cluster,) if inputs.cluster else ())
        request = Request(required | Columns((response, *columns)), inputs.weights)

        def compare(rows: Observations) -> tuple[list[Any], Paired]:
            if not drop and (gaps := rows.survey.first_dropped):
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
