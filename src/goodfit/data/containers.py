"""Lists, arrays, series and tensors as NumPy arrays, without a copy where the layout allows.

No library is imported for the sake of recognising its objects: whoever holds one has it loaded.
"""

import datetime
import math
from collections.abc import Mapping, ValuesView
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from goodfit.data.labels import is_missing
from goodfit.data.numbers import paired, widened
from goodfit.errors import GoodfitError

Array = NDArray[Any]


def library_of(thing: object) -> str:
    """Return the package that defines the object's class, or the class that it extends."""
    return library_of_type(type(thing))  # type: ignore[arg-type]


@lru_cache(maxsize=256)
def library_of_type(own: type) -> str:
    for kind in own.__mro__:
        package = kind.__module__.partition(".")[0]
        if package in ("numpy", "pandas", "polars", "pyarrow", "xarray", "torch", "dask"):
            return package
    return "dask" if hasattr(own, "__dask_graph__") else ""


def name_of(column: object, default: str) -> str:
    """Return a series' own name, if it has one."""
    name = getattr(column, "name", None)
    return name if isinstance(name, str) and name else default


def as_array(column: Any) -> Array:
    """Return numbers with NaN for missing, dates with NaT, and anything else as objects or text."""
    array = column if type(column) is np.ndarray and column.dtype.isnative else unwrapped(column)
    if (kind := array.dtype.kind) == "O":
        return _from_objects(array)
    return np.asarray(array / np.timedelta64(1, "D")) if kind == "m" else array


def unwrapped(column: Any) -> Array:
    if type(column) is not np.ndarray:
        column = _CONVERTERS.get(library_of(column), _from_sequence)(column)
    array: Array = column
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _with_gaps(values: Array, gaps: Array) -> Array:
    if not gaps.any():
        return values
    if values.dtype.kind in "biufc":
        # What stands in for a gap must not count in the spread.
        values = widened(np.where(gaps, values.flat[gaps.argmin()], values))
    else:
        values = values.astype(values.dtype if values.dtype.kind in "mM" else object)
    values[gaps] = np.nan if values.dtype.kind == "c" else None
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
    if str(column.dtype).startswith("period"):
        return np.asarray(values.to_timestamp())
    if getattr(column.dtype, "tz", None):
        return np.asarray(values.tz_convert(None))
    if column.dtype.kind in "biuf" and hasattr(column.dtype, "numpy_dtype"):
        gaps = np.asarray(values.isna())
        filled = values.to_numpy(dtype=column.dtype.numpy_dtype, na_value=False)
        return _with_gaps(filled, gaps)
    return np.asarray(values, None if column.dtype.kind in "biuf" else object)


def _from_polars(column: Any) -> Array:
    # Asked of the class, since polars is slow to deny an attribute.
    if hasattr(type(column), "collect"):
        raise GoodfitError("A LazyFrame is not a column. Pass it as data=, and name its columns.")
    if hasattr(type(column), "columns"):
        arrays = [as_array(series) for series in column.get_columns()]
        return arrays[0][:, None] if len(arrays) == 1 else np.column_stack(arrays)
    if (name := type(column.dtype).__name__) in ("Decimal", "Int128", "UInt128", "Null"):
        near = column.cast(float)
        if max(near.max() or 0, -(near.min() or 0)) > 2**53:
            return _from_objects(np.array(column.to_list(), object))
        column = near
    elif name == "Time":
        return np.asarray(column.to_physical().to_numpy() / 86_400e9)
    if column.null_count() and (column.dtype.is_integer() or column.dtype.to_python() is bool):
        filled = column.fill_null(strategy="zero")
        return _with_gaps(filled.to_numpy(), column.is_null().to_numpy())
    return np.asarray(column.to_numpy())


def as_polars(column: Any) -> Any:
    import polars as pl

    # Polars knows time zones only by name, not as +05:30.
    if ":" in (getattr(getattr(column, "type", None), "tz", None) or ""):
        import pyarrow as pa

        column = column.cast(pa.timestamp(column.type.unit, "UTC"))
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
    "pyarrow": lambda column: _from_polars(as_polars(column)),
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
        rounded = found.dtype.kind == "f" and np.abs(found).max(initial=0) > 2**53
        found = _widest(present) if found.dtype == object or rounded else found
    elif all(isinstance(value, datetime.date) for value in present):
        found = np.array([_in_utc(value) for value in present], "datetime64[us]")
    elif all(isinstance(value, datetime.timedelta) for value in present):
        found = np.array([value / datetime.timedelta(days=1) for value in present])
    else:
        return array
    values = np.zeros(len(flat), found.dtype)
    values[~gaps] = found
    return _with_gaps(values, gaps).reshape(array.shape)


def _widest(numbers: list[Any]) -> Array:
    """Return decimals, fractions and huge integers with some 32 digits."""
    high = [float(number) if abs(number) < 10**308 else math.inf for number in numbers]
    low = [
        float(Fraction(number) - Fraction(near)) if number != near and math.isfinite(near) else 0.0
        for number, near in zip(numbers, high, strict=True)
    ]
    if len(set(high)) == 1 and np.ptp(low) < 1e-4 * np.abs(low).max() and len(set(numbers)) > 1:
        raise GoodfitError(
            f"Numbers such as {numbers[0]} differ only in digits that floating point cannot hold. "
            "Subtract a common offset from them first."
        )
    return paired(np.array(high), np.array(low))


def _in_utc(moment: Any) -> Any:
    if getattr(moment, "tzinfo", None):
        return moment.astimezone(datetime.UTC).replace(tzinfo=None)
    return moment
