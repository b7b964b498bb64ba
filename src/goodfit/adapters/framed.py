"""A function of a frame or a series, which `curve_fit` hands on as it is, as one of arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.containers import as_array, library_of
from goodfit.errors import GoodfitError, quoted


@dataclass(frozen=True)
class Framed:
    """Takes x with a row for each predictor, and gives `function` the container it expects."""

    function: Callable[..., Any]
    container: Callable[[Any], Any]
    keys: tuple[Any, ...] | None  # None for a series

    def __call__(self, x: Any, *params: float) -> Any:
        held = x if self.keys is None else dict(zip(self.keys, np.atleast_2d(x), strict=True))
        return np.asarray(self.function(self.container(held), *params))


def is_labelled(x: Any) -> bool:
    return isinstance(x, Mapping) or library_of(x) in ("pandas", "polars")


def framed(
    function: Callable[..., Any], x: Any, params: Floats, predicted: Floats
) -> tuple[Framed, dict[Any, Any]]:
    """Return the function for arrays, and the columns of x that it needs; a series' key is None."""
    if not (isinstance(x, Mapping) or hasattr(x, "columns")):
        return Framed(function, type(x), None), {None: x}
    is_mapping = isinstance(x, Mapping)
    columns = {key: as_array(x[key]) for key in (x if is_mapping else x.columns)}
    whole = Framed(function, dict if is_mapping else type(x), ())

    def suffice(keys: list[Any]) -> bool:
        try:
            again = function(whole.container({key: columns[key] for key in keys}), *params)
            return bool(np.allclose(np.asarray(again), predicted, 1e-12, 0, equal_nan=True))
        except Exception:
            # Each library has its own error for a column that is not there.
            return False

    # A column that the function ignores may hold text, gaps or y itself.
    needed = list(columns)
    for key in reversed(columns):
        if len(needed) > 1 and suffice(others := [k for k in needed if k != key]):
            needed = others
    if not suffice(needed) or any(columns[key].dtype.kind not in "biuf" for key in needed):
        raise GoodfitError(
            f"The function needs more of x than the numbers in {quoted(needed)}, such as text or "
            "an index. Put those in columns of numbers, or pass its predictions to score()."
        )
    return replace(whole, keys=tuple(needed)), {key: columns[key] for key in needed}
