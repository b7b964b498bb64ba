"""Lists, arrays, series and tensors as NumPy arrays, without a copy where the layout allows.

No library is imported for the sake of recognising its objects: whoever holds one has it loaded.
"""

import datetime
from collections.abc import Mapping, ValuesView
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from goodfit.data.columns import ColumnKind
from goodfit.data.labels import Labels, is_missing, labels_of_array, without_missing_levels
from goodfit.errors import GoodfitError
from goodfit.numerics.factorize import factorize
from goodfit.numerics.threads import run_tasks

Array = NDArray[Any]
_TEXTS_PER_TASK = 1 << 18
_FIRST_LOOK = 200


def library_of(thing: object) -> str:
    """Return the package that defines the object's class, or the class that it extends."""
    for kind in type(thing).__mro__:
        package = kind.__module__.partition(".")[0]
        if package in ("numpy", "pandas", "polars", "pyarrow", "xarray", "torch", "dask"):
            return package
    return "dask" if hasattr(thing, "__dask_graph__") else ""


def name_of(column: object, default: str) -> str:
    """Return a series' own name, if it has one."""
    name = getattr(column, "name", None)
    return name if isinstance(name, str) and name else default


def as_array(column: Any) -> Array:
    """Return numbers with NaN for missing, dates with NaT, and anything else as objects or text."""
    if type(column) is not np.ndarray:
        column = _CONVERTERS.get(library_of(column), _from_sequence)(column)
    array: Array = column
    if array.dtype == object:
        return _from_objects(array)
    if array.dtype.kind == "m":
        return np.asarray(array / np.timedelta64(1, "D"))
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _with_gaps(values: Array, gaps: Array) -> Array:
    if not gaps.any():
        return values
    if values.dtype.kind in "biuf":
        huge = values.dtype.kind in "iu" and np.abs(values).max() > 2**53
        values = values.astype(np.longdouble if huge else np.float64)
    else:
        values = values.astype(values.dtype if values.dtype.kind in "mM" else object)
    values[gaps] = None
    return values


def _from_numpy(array: Any) -> Array:
    if isinstance(array, np.ma.MaskedArray):
        return _with_gaps(np.asarray(array.data), np.ma.getmaskarray(array))
    return np.asarray(array)


def _from_pandas(column: Any) -> Array:
    if column.ndim == 2:
        if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in column.dtypes):
            return np.asarray(column.to_numpy())
        return np.column_stack([as_array(series) for _, series in column.items()])
    if isinstance(column.dtype, np.dtype):
        return np.asarray(column.values)
    values = getattr(column, "array", column)
    if hasattr(column.dtype, "pyarrow_dtype"):
        return as_array(values.__arrow_array__())
    if getattr(column.dtype, "tz", None):
        return np.asarray(values.tz_convert(None))
    if column.dtype.kind in "biuf" and hasattr(column.dtype, "numpy_dtype"):
        gaps = np.asarray(values.isna())
        filled = values.to_numpy(dtype=column.dtype.numpy_dtype, na_value=False)
        return _with_gaps(filled, gaps)
    return np.asarray(values, None if column.dtype.kind in "biuf" else object)


def _from_polars(column: Any) -> Array:
    if hasattr(column, "collect"):
        raise GoodfitError("A LazyFrame is not a column. Pass it as data=, and name its columns.")
    if hasattr(column, "columns"):
        arrays = [as_array(series) for series in column.get_columns()]
        return arrays[0][:, None] if len(arrays) == 1 else np.column_stack(arrays)
    if column.dtype.is_decimal() or column.dtype.base_type().__name__ in ("Int128", "Null"):
        column = column.cast(float)
    if column.null_count() and (column.dtype.is_integer() or column.dtype.to_python() is bool):
        filled = column.fill_null(strategy="zero")
        return _with_gaps(filled.to_numpy(), column.is_null().to_numpy())
    return np.asarray(column.to_numpy())


def _as_polars(column: Any) -> Any:
    import polars as pl

    return pl.DataFrame(column) if hasattr(column, "column_names") else pl.Series(column)


def _from_torch(tensor: Any) -> Array:
    tensor = tensor.detach().cpu()
    narrow = tensor.is_floating_point() and tensor.element_size() < 4
    return np.asarray((tensor.float() if narrow else tensor).numpy())


def _from_sequence(values: Any) -> Array:
    if isinstance(values, set | frozenset | Mapping):
        raise GoodfitError(f"A {type(values).__name__} is not a column. Pass a list or an array.")
    if hasattr(values, "__next__") or isinstance(values, ValuesView):
        values = list(values)
    if hasattr(values, "toarray"):
        return np.asarray(values.toarray())
    if isinstance(values, list | tuple) and values and library_of(values[0]) == "torch":
        values = [_from_torch(tensor) for tensor in values]
    try:
        array = np.asarray(values)
    except ValueError:
        raise GoodfitError("The rows differ in length. Give every row as many values.") from None
    # One word among numbers makes NumPy turn them all into text.
    return np.array(values, object) if array.dtype.kind in "US" else array


_CONVERTERS = {
    "numpy": _from_numpy,
    "pandas": _from_pandas,
    "polars": _from_polars,
    "pyarrow": lambda column: _from_polars(_as_polars(column)),
    "torch": _from_torch,
}


def is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal | np.bool_)


def _from_objects(array: Array) -> Array:
    flat = array.ravel().tolist()
    if flat and isinstance(flat[0], str):
        return array
    gaps = np.array([is_missing(value) for value in flat], bool)
    present = [value for value, gap in zip(flat, gaps, strict=True) if not gap]
    if all(map(is_number, present)):
        found = np.array(present)
        found = found.astype(np.longdouble) if found.dtype == object else found
    elif all(isinstance(value, datetime.date) for value in present):
        found = np.array([_in_utc(value) for value in present], "datetime64[us]")
    elif all(isinstance(value, datetime.timedelta) for value in present):
        found = np.array([value / datetime.timedelta(days=1) for value in present])
    else:
        return array
    values = np.zeros(len(flat), found.dtype)
    values[~gaps] = found
    return _with_gaps(values, gaps).reshape(array.shape)


def _in_utc(moment: Any) -> Any:
    if getattr(moment, "tzinfo", None):
        return moment.astimezone(datetime.UTC).replace(tzinfo=None)
    return moment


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


def kind_of(column: Any) -> ColumnKind:
    """Return what a column holds. Numbers with a stray word are numbers, and refused when read."""
    if _is_declared(column):
        return ColumnKind.LABEL
    if _is_text(column):
        head = column.head(_FIRST_LOOK) if hasattr(column, "head") else column[:_FIRST_LOOK]
        first = as_array(head)
    else:
        column = as_array(column)
        if column.dtype.kind in "biufcM":
            return ColumnKind.DATE if column.dtype.kind == "M" else ColumnKind.NUMBER
        first = column[:_FIRST_LOOK]
    present = [value for value in first.ravel().tolist() if not is_missing(value)]
    if present and not any(map(reads_as_number, present)):
        return ColumnKind.LABEL
    return ColumnKind.NUMBER if _are_measurements(as_labels(column)) else ColumnKind.LABEL


def _are_measurements(labels: Labels) -> bool:
    """Text that is all digits ("007") is a label. So are repeated codes, such as 1, 2 and 3+."""
    levels = labels.levels.tolist()
    counts = np.bincount(labels.indices(), minlength=len(levels) + 1)[:-1]
    numeric = np.array([reads_as_number(level) for level in levels], bool)
    numbers, strays = counts[numeric].sum(), counts[~numeric].sum()
    spelt = [level for level, is_numeric in zip(levels, numeric, strict=True) if is_numeric]
    varied = 2 * len(spelt) > numbers or not all(isinstance(level, str) for level in spelt)
    if not strays:
        return bool(varied and not all(str(level).isdigit() for level in spelt))
    return bool(2 * strays < numbers and (varied or strays == 1 or 10 * strays < numbers))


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
        column = _as_polars(column)
    if _type_name(column).startswith("enum"):
        codes = column.to_physical().cast(int).fill_null(-1).to_numpy()
        return _declared(codes, column.dtype.categories.to_numpy())
    if library_of(column) == "polars" and (_is_text(column) or _is_declared(column)):
        return _labels_of_texts(column)
    array = np.asarray(column, object) if _is_text(column) else as_array(column)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise GoodfitError(f"Labels must be one column, not an array of shape {array.shape}.")
    return labels_of_array(array)


def _declared(codes: Array, levels: Array) -> Labels:
    if codes.min(initial=0) < 0:
        codes = np.where(codes < 0, len(levels), codes.astype(np.int64))
    return Labels(codes, levels, 0, declared=True)


def _labels_of_texts(series: Any) -> Labels:
    # Two of a million texts share a 64-bit hash with a chance of 3e-8.
    hashes = np.empty(len(series), np.uint64)

    def hash_piece(start: int) -> None:
        piece = series.slice(start, _TEXTS_PER_TASK)
        hashes[start : start + len(piece)] = piece.hash().to_numpy()

    run_tasks(hash_piece, range(0, len(series), _TEXTS_PER_TASK))
    codes, rows = factorize(hashes.view(np.int64))
    levels = series.gather(rows).cast(str).to_numpy()
    return without_missing_levels(codes, levels) if series.null_count() else Labels(codes, levels)
