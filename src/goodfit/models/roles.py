"""From the names of the weights, errors, trials, groups and clusters to a table's own columns."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk, Columns
from goodfit.data.cleaning import FITTED, RowFunction, Selection
from goodfit.errors import GoodfitError
from goodfit.io.columns import find_column
from goodfit.models.expression import Expression, Item, of_columns
from goodfit.models.quantity import Quantity, column_quantity
from goodfit.models.spec import Roles
from goodfit.models.syntax import parse_expression


@dataclass(frozen=True)
class Precision:
    """One over the square of a known standard deviation."""

    sigma: Quantity

    @property
    def name(self) -> str:
        return self.sigma.name

    @property
    def columns(self) -> tuple[str, ...]:
        return self.sigma.columns

    @np.errstate(all="ignore")
    def unchecked(self, chunk: Chunk) -> Floats:
        sigma = np.broadcast_to(self.sigma.unchecked(chunk), len(chunk))
        # A sigma that cannot be one gives a negative weight, which the rows' screening refuses.
        usable = (np.abs(sigma) if FITTED in self.columns else sigma) > 0
        return np.where(np.isnan(sigma) | (usable & ~np.isinf(sigma)), 1 / (sigma * sigma), -1.0)

    def locate(self, chunk: Chunk, faults: Any) -> str:
        return self.sigma.locate(chunk, faults)


@lru_cache(maxsize=256)
def select(roles: Roles, names: tuple[str, ...], required: tuple[str, ...] = ()) -> Selection:
    if roles.weights is not None and roles.sigma is not None:
        raise GoodfitError("sigma= sets the weights itself. Give either it or weights=, not both.")
    find = partial(find_column, columns=names)
    by, cluster = tuple(dict.fromkeys(map(find, roles.by))), roles.cluster and find(roles.cluster)
    weights: RowFunction | None = None
    if roles.sigma is not None:
        weights = Precision(_quantity(roles.sigma, names))
    elif roles.weights is not None and not (weights := _quantity(roles.weights, names)).columns:
        raise GoodfitError(
            f"The weights {roles.weights!r} name no column. Give a column, or '1/x^2' and the like."
        )
    trials = None if roles.trials is None else _quantity(roles.trials, names)
    selection = Selection(
        Columns(tuple(dict.fromkeys(required))),
        weights,
        by,
        cluster,
        trials=trials,
        known_errors=roles.sigma is not None,
    )
    if weights and FITTED in weights.columns and FITTED not in names:
        return replace(selection, weights=None, following=weights)
    return selection


def _quantity(given: str | float, names: tuple[str, ...]) -> Quantity:
    def find(name: str) -> str:
        try:
            return find_column(name, names)
        except GoodfitError:
            if name == FITTED:
                return name
            raise

    if not isinstance(given, str):
        return Quantity(f"{given:g}", Expression((Item("number", (), given),)))
    with suppress(GoodfitError):
        return column_quantity(find(given))
    return Quantity(given, of_columns(parse_expression(given), find))
