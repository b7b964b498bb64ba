"""From the names of the weights, groups and clusters to a table's own columns."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial

from goodfit.data.chunk import Columns
from goodfit.data.cleaning import Selection
from goodfit.errors import GoodfitError
from goodfit.io.columns import find_column
from goodfit.models.expression import of_columns
from goodfit.models.quantity import Quantity, column_quantity
from goodfit.models.spec import Roles
from goodfit.models.syntax import parse_expression


@lru_cache(maxsize=256)
def select(roles: Roles, names: tuple[str, ...], required: tuple[str, ...] = ()) -> Selection:
    find = partial(find_column, columns=names)
    by = tuple(dict.fromkeys(map(find, roles.by)))
    weights = None if roles.weights is None else _weights(roles.weights, find)
    return Selection(
        Columns(tuple(dict.fromkeys(required))), weights, by, roles.cluster and find(roles.cluster)
    )


def _weights(text: str, find: Callable[[str], str]) -> Quantity:
    with suppress(GoodfitError):
        return column_quantity(find(text))
    expression = of_columns(parse_expression(text), find)
    if not expression.columns:
        raise GoodfitError(
            f"The weights {text!r} name no column. Give a column, or '1/x^2' and the like."
        )
    return Quantity(text, expression)
