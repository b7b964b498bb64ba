"""Whether a container's column holds numbers or labels, and its values as labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from goodfit.data.containers import Array, as_array, as_polars, library_of, unwrapped
from goodfit.data.labels import Labels, is_missing, labels_of_array, without_missing_levels
from goodfit.errors import GoodfitError
from goodfit.io.columns import FIRST_LOOK, ColumnKind
from goodfit.io.kinds import kind_of_text
from goodfit.kernels.factorize import factorize
from goodfit.kernels.threads import run_tasks

_TEXTS_PER_TASK = 1 << 18


def _type_name(column: Any) -> str:
    """Return the name of a data frame column's own type, in lower case."""
    library = library_of(column)
    if library not in ("pandas", "polars", "pyarrow"):
        return ""
    return str(getattr(column, "type" if library == "pyarrow" else "dtype", "")).lower()


def _is_declared(column: Any) -> bool:
    return _type_name(column).startswith(("categor", "enum", "dictionary"))


def _is_text(column: Any) -> bool:
    name = _type_name(column)
    return name.startswith(("str", "large_str")) and not name.startswith("struct")


def _is_truth(column: Any) -> bool:
    if (name := _type_name(column)) and name != "object":
        return name.startswith("bool")
    array = unwrapped(column.data if isinstance(column, np.ma.MaskedArray) else column)
    first = [value for value in array.ravel()[:FIRST_LOOK].tolist() if not is_missing(value)]
    return bool(first) and all(isinstance(value, bool | np.bool_) for value in first)


def kind_of(column: Any) -> ColumnKind:
    """Return what a column holds. Numbers with a stray word are numbers, and refused when read."""
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return ColumnKind.NUMBER
    if _is_declared(column):
        return ColumnKind.LABEL
    if _is_truth(column):
        return ColumnKind.TRUTH
    if _is_text(column):
        head = column.head(FIRST_LOOK) if hasattr(column, "head") else column[:FIRST_LOOK]
        first = as_array(head)
    else:
        column = as_array(column)
        if column.dtype.kind in "biufcM":
            return ColumnKind.DATE if column.dtype.kind == "M" else ColumnKind.NUMBER
        first = column[:FIRST_LOOK]
    present = [value for value in first.ravel().tolist() if not is_missing(value)]
    return kind_of_text(present, lambda: _counts(as_labels(column)))


def _counts(labels: Labels) -> Iterable[tuple[Any, int]]:
    counts = np.bincount(labels.indices(), minlength=len(labels.levels))
    return zip(labels.levels.tolist(), counts.tolist(), strict=False)


def reads_as_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def as_labels(column: Any) -> Labels:
    if hasattr(type(column), "columns") and len(column.columns) == 1:
        column = column[0] if library_of(column) == "pyarrow" else column[column.columns[0]]
    if _type_name(column) == "category":
        categories = getattr(column, "array", column)
        return _declared(np.asarray(categories.codes), as_array(categories.categories))
    # Hashing in polars is quicker than making Python strings, once there are enough of them.
    if getattr(getattr(column, "dtype", None), "storage", "") == "pyarrow" and (
        len(column) > 10_000 or _is_declared(column)
    ):
        column = getattr(column, "array", column).__arrow_array__()
    if library_of(column) == "pyarrow":
        column = as_polars(column)
    if _type_name(column).startswith("enum"):
        codes = column.to_physical().cast(int).fill_null(-1).to_numpy()
        return _declared(codes, column.dtype.categories.to_numpy())
    if library_of(column) == "polars" and (_is_text(column) or _is_declared(column)):
        return _labels_of_texts(column)
    if _outgrows_numpy(column):
        return _labels_of_values(column)
    array = np.asarray(column, object) if _is_text(column) else unwrapped(column)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise GoodfitError(f"Labels must be one column, not an array of shape {array.shape}.")
    return labels_of_array(array)


def _outgrows_numpy(column: Any) -> bool:
    """Whether an array would change the keys: round them, or lose their type or time zone."""
    if isinstance(column, np.ma.MaskedArray):
        return column.ndim == 1 and column.dtype.kind in "biu"
    name = _type_name(column)
    if name.startswith(("int", "uint", "bool")):
        gaps = column.null_count() if library_of(column) == "polars" else column.isna().any()
        return bool(gaps) or "128" in name
    zoned = getattr(column.dtype, "tz", getattr(column.dtype, "time_zone", None)) if name else None
    return bool(zoned) or name.startswith(("decimal", "period"))


def _labels_of_values(column: Any) -> Labels:
    if library_of(column) == "polars":
        codes, rows = _hashed(column)
        values = column.gather(rows).to_list()
    elif library_of(column) == "pandas":
        codes, distinct = column.factorize(use_na_sentinel=False)
        values = distinct.tolist()
    else:
        distinct = np.unique(column.data)
        codes = np.where(column.mask, len(distinct), np.searchsorted(distinct, column.data))
        return Labels(codes, distinct)
    labels = without_missing_levels(codes, np.fromiter(values, object, len(values)))
    whole = np.array(labels.levels.tolist())
    return Labels(labels.codes, whole) if whole.dtype.kind in "biu" else labels


def _declared(codes: Array, levels: Array) -> Labels:
    if codes.min(initial=0) < 0:
        codes = np.where(codes < 0, len(levels), codes.astype(np.int64))
    return Labels(codes, levels, 0, declared=True)


def _hashed(series: Any) -> tuple[Array, Array]:
    """Return a code for each value of a polars column, and the first row of each code."""
    hashes = np.empty(len(series), np.uint64)

    def hash_piece(start: int) -> None:
        piece = series.slice(start, _TEXTS_PER_TASK)
        hashes[start : start + len(piece)] = piece.hash().to_numpy()

    run_tasks(hash_piece, range(0, len(series), _TEXTS_PER_TASK))
    codes, rows = factorize(hashes.view(np.int64))
    levels, agree = series.gather(rows), list[bool]()

    def verify(start: int) -> bool:
        expected = levels.gather(codes[start : start + _TEXTS_PER_TASK])
        return bool(series.slice(start, _TEXTS_PER_TASK).equals(expected))

    run_tasks(verify, range(0, len(series), _TEXTS_PER_TASK), lambda _, same: agree.append(same))
    if all(agree):
        return codes, rows
    # Two values share a hash.
    return factorize(series.to_physical().rank("dense").fill_null(0).cast(int).to_numpy())


def _labels_of_texts(series: Any) -> Labels:
    codes, rows = _hashed(series)
    levels = series.gather(rows).cast(str).to_numpy()
    return without_missing_levels(codes, levels) if series.null_count() else Labels(codes, levels)
