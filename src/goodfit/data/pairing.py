"""Labelled containers are paired by position only when their labels do not contradict it."""

from collections.abc import Mapping
from typing import Any

from goodfit.data.containers import library_of
from goodfit.errors import GoodfitError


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
    if hasattr(first, "equals") and hasattr(second, "equals"):
        return not first.equals(second) and first.isin(second).all() and second.isin(first).all()
    return list(first) != list(second) and set(first) == set(second)


def check_pairing(things: Mapping[str, Any]) -> None:
    labelled = [(name, thing, axes) for name, thing in things.items() if (axes := _axes(thing))]
    for name, thing, axes in labelled[1:]:
        first_name, first, first_axes = next(
            entry for entry in labelled if library_of(entry[1]) == library_of(thing)
        )
        clash = any(_reordered(*pair) for pair in zip(first_axes, axes, strict=False))
        if not clash and library_of(thing) == "xarray":
            clash = _reordered(first.dims, thing.dims)
        if not clash and first is not labelled[0][1]:
            first_name, _, first_axes = labelled[0]
            clash = any(_reordered(*pair) for pair in zip(first_axes, axes, strict=False))
        if clash:
            raise GoodfitError(
                f"{first_name} and {name} have the same labels in another order, so pairing them "
                "by label and by position would differ. Align them (for pandas, with "
                ".reindex_like()), or pass .to_numpy() to pair them by position."
            )
