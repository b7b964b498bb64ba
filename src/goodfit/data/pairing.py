"""Labelled containers are paired by position only when their labels do not contradict it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from goodfit.data.containers import library_of
from goodfit.errors import GoodfitError, listed


def _axes(thing: Any) -> list[Any]:
    """Return the labels along each axis: pandas indexes, lists of names, or None."""
    library = library_of(thing)
    if library == "pandas":
        return list(getattr(thing, "axes", ()))
    if library == "xarray":
        return [thing.indexes.get(dimension) for dimension in thing.dims]
    if library in ("polars", "pyarrow"):
        return [None, getattr(thing, "column_names", None) or getattr(thing, "columns", None)]
    return []


def _reordered(first: Any, second: Any) -> bool:
    """Return whether the labels are the same but in another order."""
    if first is None or second is None or len(first) != len(second) or first is second:
        return False
    if not (hasattr(first, "equals") and hasattr(second, "equals")):
        return list(first) != list(second) and set(first) == set(second)
    if first.nlevels != second.nlevels or first.equals(second):
        return False
    # Labels of different types, such as two time zones, can be equal without `equals` saying so.
    return bool(first.isin(second).all() and second.isin(first).all() and _differ(first, second))


def _overlap(first: Any, second: Any) -> bool:
    """Return whether two indexes have labels in common, though not the same rows."""
    if not (hasattr(first, "isin") and hasattr(second, "isin")) or len(first) != len(second):
        return False
    for one, other in ((first, second), (second, first)):
        # Rows drawn at random, beside values that were never labelled. Dropping rows keeps the
        # order.
        if not one.is_monotonic_increasing and np.array_equal(other, np.arange(len(other))):
            return False
    return first.nlevels == second.nlevels and first.isin(second).any() and _differ(first, second)


def _differ(first: Any, second: Any) -> bool:
    return first.dtype == second.dtype or list(first) != list(second)


def _same(first: Any, second: Any) -> bool:
    return first is second or (hasattr(first, "equals") and first.equals(second))


def check_pairing(things: Mapping[str, Any]) -> None:
    things = {name: thing for name, thing in things.items() if type(thing) is not np.ndarray}
    if len(things) < 2:
        return
    # Each distinct labelling of an axis is kept once: a wide frame's columns all share theirs.
    seen: defaultdict[int, list[tuple[str, Any]]] = defaultdict(list)
    for name, thing in things.items():
        axes = dict(enumerate(_axes(thing)))
        if axes and library_of(thing) == "xarray":
            axes[-1] = thing.dims
        for axis, labels in axes.items():
            if labels is None or any(_same(known, labels) for _, known in seen[axis]):
                continue
            for other, known in seen[axis]:
                if _reordered(known, labels):
                    raise GoodfitError(
                        f"{other} and {name} have the same labels in another order, so pairing "
                        "them by label and by position would differ. Align them (for pandas, with "
                        ".reindex_like()), or pass .to_numpy() to pair them by position."
                    )
                if axis == 0 and _overlap(known, labels):
                    raise GoodfitError(
                        f"The labels of {other} and {name} differ, though they share some, as when "
                        "each has lost other rows to dropna(). Align them (for pandas, with "
                        ".align()), or pass .to_numpy() to pair them by position."
                    )
            seen[axis].append((name, labels))


def check_dimensions(variables: Mapping[str, Any]) -> None:
    """The variables of an xarray Dataset are columns only if they lie along one dimension."""
    if len({variable.dims for variable in variables.values()}) > 1:
        found = listed([f"{name!r} along {v.dims}" for name, v in variables.items()])
        raise GoodfitError(
            f"The variables lie along different dimensions: {found}. "
            "Pass dataset.to_dataframe().reset_index() for a row at each combination."
        )
