"""New data for a fitted model, under the names that the model knows."""

import os
import warnings
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from goodfit.arrays import Floats
from goodfit.data import chunk as chunks
from goodfit.data.chunk import Chunk, Columns
from goodfit.data.containers import as_array, library_of
from goodfit.data.numbers import as_floats, gaps_in
from goodfit.data.opening import open_arrays, open_source
from goodfit.data.source import Source
from goodfit.errors import GoodfitError, UndefinedWarning, quoted
from goodfit.solvers.solution import Solution


def _is_table(data: Any) -> bool:
    named = any(hasattr(data, name) for name in ("collect_schema", "columns", "data_vars", "fold"))
    records = isinstance(data, list) and bool(data) and isinstance(data[0], Mapping)
    structured = isinstance(data, np.ndarray) and bool(data.dtype.names)
    return isinstance(data, str | os.PathLike | Mapping) or named or records or structured


def open_new(data: Any, names: Collection[str], read: Mapping[str, Any] | None = None) -> Source:
    """Rows called "min" or "mean" are cases that one wants predictions for."""
    if not isinstance(data, str | os.PathLike):
        return open_source(data, names, read)
    read = read or {}
    return open_source(data, names, {**read, "totals": read.get("totals") or "sums"})


def new_rows(
    solution: Solution, data: Any, weights: Any = None, labels: tuple[str, ...] = ()
) -> Chunk:
    """A bare array is the only predictor, or has a column for each. Gaps give NaN predictions."""
    solution.rows.require_some()
    wanted = solution.mean.predictors | Columns((), labels)
    old = solution.rows.counts.firsts.values
    is_series = library_of(data) == "pandas" and len(getattr(data, "axes", ())) == 1
    if is_series and data.index.dtype.kind == "O" and set(wanted.names) & set(data.index):
        data = data.to_dict()  # one row of a frame, under its column names
    is_matrix = any(old[name].ndim == 2 for name in wanted.values)
    if is_matrix or not _is_table(data):
        source = open_arrays(_named(data, wanted, old), wanted.values)
    else:
        if isinstance(data, Mapping) and not any(np.ndim(value) for value in data.values()):
            data = {name: [value] for name, value in data.items()}
        source = open_new(data, wanted.names)
    # The response's other columns and the weights' are read if they are there.
    selection = solution.rows.selection
    rules = selection.weights, selection.following, selection.trials
    helpful = [name for rule in rules if rule for name in rule.columns if name in old]
    optional = [n for n in helpful if n not in solution.response.columns]
    optional += solution.response.columns[1:]
    wanted |= Columns(tuple(name for name in optional if name in source.names))
    own = Columns(*(tuple(map(source.find, names)) for names in wanted))
    chunk = chunks.concatenate(
        list(source.chunks(own if own.names else Columns((), source.names[:1])))
    )
    values = {
        name: chunk.values[found] for name, found in zip(wanted.values, own.values, strict=True)
    }
    for name in solution.mean.predictors.values:
        now, then = ("dates" if v[name].dtype.kind == "M" else "numbers" for v in (values, old))
        if now != then and not gaps_in(values[name]).all():
            raise GoodfitError(f"{name!r} holds {now}, but held {then} in the fit. Give {then}.")
    found = {
        name: chunk.labels[found] for name, found in zip(wanted.labels, own.labels, strict=True)
    }
    if solution.mean.needs_own_rows:
        values = _own_values(solution, values)
    given = None if weights is None else np.broadcast_to(as_floats(as_array(weights)), len(chunk))
    return replace(chunk, values=values, labels=found, weights=given)


def _own_values(solution: Solution, values: dict[str, Any]) -> dict[str, Any]:
    own = solution.rows.gather()
    names = solution.mean.predictors.values
    if len(solution) > 1 or not all(np.array_equal(own.values[n], values[n]) for n in names):
        raise GoodfitError(
            "The function's value at one x depends on the others, so it is known only at the "
            "fitted rows. For other x, call the function itself with the fit's params."
        )
    return {**own.values, **values}


def where_determined(solution: Solution, chunk: Chunk) -> Floats:
    """Return 1 for each new row whose prediction the data determine, and NaN for the others."""
    gaps = [gaps_in(chunk.values[name]) for name in solution.mean.predictors.values]
    undetermined = solution.undetermined(chunk)
    if undetermined.any():
        message = (
            f"The prediction for {chunk.rows.describe(np.flatnonzero(undetermined))} is undefined: "
            "it depends on an aliased parameter, as for a combination of levels with no data."
        )
        warnings.warn(message, UndefinedWarning, stacklevel=3)
    return np.where(np.any([undetermined, *gaps], axis=0), np.nan, 1.0)


def _named(data: Any, wanted: Columns, old: Mapping[str, np.ndarray]) -> dict[str, Any]:
    array, names = np.atleast_1d(as_array(data)), wanted.names or ("x",)
    width = sum(old[name][0].size if name in old else 1 for name in names)
    if array.ndim == 1 and width > 1 and len(array) == width:
        array = array[None]
    if array.ndim > 2 or array[:1].size not in (width, 0):
        raise GoodfitError(
            f"The new data have shape {array.shape}, but the model needs {width} column(s): "
            f"{quoted(names)}. Give them in that order, or as a table."
        )
    return {names[0]: array} if len(names) == 1 else dict(zip(names, array.T, strict=True))
