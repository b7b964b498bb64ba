"""The order of the rows, by a column such as the time or as they lie."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk, Columns
from goodfit.data.numbers import as_floats, origin_of
from goodfit.data.rows import Rows
from goodfit.errors import GoodfitError

# As an order, this stands for the order of the rows, unless a column has that name.
ROW_ORDER = "row"


def with_column(rows: Rows, column: Any, as_labels: bool) -> tuple[Rows, str]:
    """Return the rows with one more column, given by name or as an array, and its exact name."""
    if isinstance(column, str):
        name, arrays = rows.source.find(column) if rows.source else column, {}
    else:
        name = "(labels)" if as_labels else order_name(column)
        arrays = {name: column}
    return rows.carrying(Columns((), (name,)) if as_labels else Columns((name,)), arrays), name


def order_name(order: Any) -> str:
    return order if isinstance(order, str) else "(order)"


def with_order(rows: Rows, order: Any) -> tuple[Rows, Callable[[Chunk], Floats]]:
    """Return the rows, and the function that gives each one's place in an order."""
    if order_name(order) == ROW_ORDER:
        with suppress(GoodfitError):
            return _ordered_by(*with_column(rows, order, False))
        if not rows.quick:
            raise GoodfitError("Streamed rows have no fixed order. Name a column in order=.")
        return rows, _positions
    return _ordered_by(*with_column(rows, order, False))


def _ordered_by(rows: Rows, name: str) -> tuple[Rows, Callable[[Chunk], Floats]]:
    origin = max(rows.collect(lambda chunk: origin_of(chunk.values[name])), key=abs)
    return rows, partial(_times, name, origin)


def _positions(chunk: Chunk) -> Floats:
    return np.arange(len(chunk), dtype=float)


def _times(name: str, origin: float, chunk: Chunk) -> Floats:
    times = as_floats(chunk.values[name], origin)
    if len(gaps := np.flatnonzero(np.isnan(times))):
        raise GoodfitError(
            f"{name!r} is missing at {chunk.rows.describe(gaps)}, so the rows cannot be put in "
            "order. Fill it in, or leave those rows out."
        )
    return times
