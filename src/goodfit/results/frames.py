"""Columns as a data frame, or as records."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from goodfit.data.labels import Labels


def as_list(column: Any) -> list[Any]:
    if isinstance(column, Labels):
        return column.to_list()
    return list(column.tolist() if isinstance(column, np.ndarray) else column)


def records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    rows = zip(*map(as_list, columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def as_columns(kind: Any, rows: Sequence[Any]) -> dict[str, Any]:
    """Return named tuples of one `kind` as a column for each field."""
    return {name: [getattr(row, name) for row in rows] for name in kind._fields}


def stacked(tables: Sequence[Mapping[str, Any]]) -> tuple[dict[str, Any], list[int]]:
    """Return tables with the same columns as one, and how many rows each brought."""

    def joined(parts: list[Any]) -> Any:
        if isinstance(parts[0], np.ndarray):
            return np.concatenate(parts)
        return [value for part in parts for value in part]

    names = list(tables[0]) if tables else []
    columns = {name: joined([table[name] for table in tables]) for name in names}
    return columns, [len(table[names[0]]) for table in tables]


def frame(columns: Mapping[str, Any], as_pandas: bool) -> Any:
    if as_pandas:
        import pandas as pd

        return pd.DataFrame({name: _for_pandas(column) for name, column in columns.items()})
    import polars as pl

    return pl.DataFrame({name: _for_polars(column) for name, column in columns.items()})


def _for_pandas(column: Any) -> Any:
    import pandas as pd

    if not isinstance(column, Labels):
        return column
    gaps, levels = column.missing(), column.levels
    if not gaps.any():
        return pd.Series(levels).array.take(column.indices())
    levels = pd.array(levels) if levels.dtype.kind in "biu" else pd.Series(levels).array
    return levels.take(np.where(gaps, -1, column.indices()), allow_fill=True)


def _for_polars(column: Any) -> Any:
    import polars as pl

    if isinstance(column, Labels):
        if column.levels.dtype.kind in "iuf" and not column.missing().any():
            return pl.Series(column.levels[column.indices()])
        levels = _for_polars(column.levels)
        # Only calls that need none of polars' threads, which a forked child lacks.
        return levels.append(pl.Series([None], dtype=levels.dtype)).gather(column.indices())
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        coarse = np.datetime_data(column.dtype)[0] in ("s", "m", "h")
        return pl.Series(column.astype("datetime64[ms]") if coarse else column)
    if isinstance(column, np.ndarray) and column.dtype != object:
        return pl.Series(column)
    values = as_list(column)
    kinds = set(map(type, values)) - {type(None)}
    if (len(kinds) > 1 and not kinds <= {int, float}) or tuple in kinds:
        values = [None if value is None else str(value) for value in values]
    return pl.Series(values, dtype=None if kinds else pl.String, strict=False)
