"""`compare_predictions`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypedDict, Unpack, overload

import numpy as np

from goodfit.api.inputs import Groups, drops, open_compared
from goodfit.data.cleaning import refuse_gaps
from goodfit.data.rows import Rows, read_rows
from goodfit.errors import GoodfitError
from goodfit.kernels.threads import limited_to
from goodfit.models.roles import select
from goodfit.models.spec import Spec, given
from goodfit.results.predictions import GroupedPredictionComparison, PredictionComparison
from goodfit.selection.paired_tests import Paired
from goodfit.solvers.given import given_solution


class PredictionOptions(TypedDict, total=False):
    weights: Any
    cluster: Any
    missing: str
    read: Mapping[str, Any] | None
    threads: int | None


@overload
def compare_predictions(
    y: object,
    predicted: object,
    data: object = None,
    *,
    by: None = None,
    **options: Unpack[PredictionOptions],
) -> PredictionComparison: ...
@overload
def compare_predictions(
    y: object,
    predicted: object,
    data: object = None,
    *,
    by: Groups,
    **options: Unpack[PredictionOptions],
) -> GroupedPredictionComparison: ...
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
) -> PredictionComparison | GroupedPredictionComparison:
    """Rank predictions of the same rows, and test their paired differences in R² and RMSE.

    Parameters
    ----------
    y : array or str
        The observed values, or their column.
    predicted : list of str, or mapping
        Columns; or a mapping from names to arrays, columns, or fitted models whose X is `data`.
    data : table or path, optional
        A pandas, polars or Arrow table, a mapping of columns, a path or glob, a LazyFrame or a Dask
        frame.
    weights : str or array, optional
        Precisions, proportional to 1/variance: an array, a column, or an expression such as
        "1/x^2". A weight of zero removes its row.
    cluster : str or array, optional
        Labels of rows that are not independent of each other.
    by : str, list of str or array, optional
        Labels of groups, each of which gets a result of its own.
    missing : {"raise", "drop"}
        What to do with incomplete rows. Dropping those that a model failed on flatters it.
        A row that any of the predictions lacks is dropped for all.
    read : mapping, optional
        Options for reading a file, such as {"sheet": "Plate 2"}.
    threads : int, optional
        The most threads to use. They never change a result.

    Returns
    -------
    PredictionComparison
        Or with `by` a GroupedPredictionComparison.

    Examples
    --------
    >>> compare_predictions([1, 3, 2, 5], {"old": [2, 2, 3, 3], "new": [1, 3, 3, 5]}).best
    'new'
    """
    drop, models = drops(missing), _named(predicted)
    if isinstance(data, Iterator):
        raise GoodfitError(
            "compare_predictions reads the rows more than once, which an iterator does not allow. "
            "Pass a table, a path or a lazy frame."
        )
    with limited_to(threads):
        things = {"(y)" if "y" in models else "y": y, **models}
        source, roles, found = open_compared(
            things, data, weights=weights, by=by, cluster=cluster, read=read
        )
        response, *columns = found.values()
        selection, pairs = (
            select(roles, source.names, (response, *columns)),
            tuple(zip(models, columns, strict=True)),
        )
        options = given(missing="drop" if drop else None, read=read)
        spec = Spec(
            "gf.compare_predictions",
            pairs,
            roles,
            y=response,
            options=options,
            with_data=data is not None,
        )

        def compare(rows: Rows) -> tuple[list[Any], Paired]:
            if not drop and (gaps := rows.counts.first_dropped):
                raise refuse_gaps(gaps, np.arange(len(gaps.ids)), rows.counts.gaps)
            solutions = [given_solution(name, rows, response, column) for name, column in pairs]
            return solutions, Paired.of(solutions)

        whole = spec._replace(roles=roles._replace(by=()))
        overall = PredictionComparison(
            *compare(read_rows(source, replace(selection, by=()))), whole
        )
        if not selection.by:
            return overall
        return GroupedPredictionComparison(*compare(read_rows(source, selection)), spec, overall)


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
