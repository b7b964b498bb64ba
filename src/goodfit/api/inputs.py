"""From the verbs' arguments to a source and the names of its columns."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from goodfit.data.opening import open_source, with_arrays
from goodfit.data.source import Source
from goodfit.errors import GoodfitError
from goodfit.fitting.values import Quantity, column_quantity
from goodfit.models.expression import of_columns
from goodfit.models.syntax import parse_expression


class Inputs(NamedTuple):
    source: Source
    weights: Quantity | None
    by: tuple[str, ...]
    cluster: str | None

    @property
    def reserved(self) -> tuple[str, ...]:
        """The columns that already have a part to play."""
        bare = self.weights.expression.bare_column if self.weights else None
        return (*self.by, *filter(None, (self.cluster, bare)))


def as_names(value: Any) -> tuple[str, ...]:
    return () if value is None else (value,) if isinstance(value, str) else tuple(value)


def _is_names(by: Any, named: bool) -> bool:
    if by is None or isinstance(by, str):
        return True
    return (
        named
        and isinstance(by, list | tuple)
        and len(by) <= 20
        and all(isinstance(b, str) for b in by)
    )


def open_inputs(
    data: Any,
    mentioned: Collection[str],
    weights: Any = None,
    by: Any = None,
    cluster: Any = None,
    read: Mapping[str, Any] | None = None,
    named: bool = True,
) -> Inputs:
    """Each of weights, by and cluster is an array, or else names columns of `named` data."""
    arrays = {}
    if not _is_names(by, named):
        arrays = dict(by) if isinstance(by, Mapping) else {_name_of(by, "group", mentioned): by}
        by = tuple(arrays)
    if not (weights is None or isinstance(weights, str)):
        arrays["(weights)"], weights = weights, "(weights)"
    if not (cluster is None or isinstance(cluster, str)):
        arrays["(cluster)"], cluster = cluster, "(cluster)"
    names = [*mentioned, *as_names(by), *as_names(cluster), *as_names(weights)]
    if weights and weights not in arrays:
        with suppress(GoodfitError):
            names += parse_expression(weights).names()
    source = with_arrays(
        open_source(data, [name for name in names if name not in arrays], read), arrays
    )
    keys = tuple(dict.fromkeys(map(source.find, as_names(by))))
    return Inputs(source, _weights(weights, source), keys, cluster and source.find(cluster))


def _name_of(array: Any, default: str, taken: Collection[str]) -> str:
    name = getattr(array, "name", None)
    return name if isinstance(name, str) and name and name not in taken else default


def _weights(text: str | None, source: Source) -> Quantity | None:
    if text is None:
        return None
    with suppress(GoodfitError):
        return column_quantity(source.find(text))
    expression = of_columns(parse_expression(text), source.find)
    if not expression.columns:
        raise GoodfitError(
            f"The weights {text!r} name no column. Give a column, or '1/x^2' and the like."
        )
    return Quantity(text, expression)
