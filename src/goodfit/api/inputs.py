"""From the verbs' arguments to a source and the names of its columns."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from goodfit.adapters import recognition
from goodfit.data.containers import as_array, name_of
from goodfit.data.opening import open_arrays, open_source, with_arrays
from goodfit.data.pairing import check_pairing
from goodfit.data.source import Source
from goodfit.data.streams import Batches
from goodfit.errors import GoodfitError, quoted, unknown
from goodfit.models.expression import of_columns
from goodfit.models.plan import mentioned_in
from goodfit.models.quantity import Quantity, column_quantity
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


def is_names(by: Any, named: bool) -> bool:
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
    if not is_names(by, named):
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


def open_compared(
    compared: Mapping[str, Any], data: Any, wide: tuple[str, ...] = (), **others: Any
) -> tuple[Inputs, dict[str, str]]:
    """Return the inputs, and the column of each compared role.

    A role is given as the name of a column, as an array, or as a fitted model with `data` its X.
    """
    models = {role: given for role, given in compared.items() if recognition.predicts(given)}
    if models:
        beside = {**{r: g for r, g in compared.items() if r not in models}, **others, "read": None}
        predictions = {r: recognition.predictions(m, data, beside) for r, m in models.items()}
        compared = {**compared, **predictions}
        by_name = [given is not None and is_names(given, True) for given in beside.values()]
        data = data if any(by_name) else None
    names = {role: given for role, given in compared.items() if isinstance(given, str)}
    arrays = {role: given for role, given in compared.items() if role not in names}
    if data is None and names:
        raise GoodfitError(
            f"{next(iter(names.values()))!r} names a column, but there are no data. Pass data=."
        )
    if data is None:
        inputs = open_inputs(open_arrays(arrays, wide), arrays, **others, named=False)
        return inputs, {role: role for role in compared}
    data = Batches(data, ()) if isinstance(data, Iterator) else data
    inputs = open_inputs(data, names.values(), **others)
    source = with_arrays(inputs.source, {f"({role})": array for role, array in arrays.items()})
    columns = {r: source.find(names[r]) if r in names else f"({r})" for r in compared}
    return inputs._replace(source=source), columns


def drops(missing: str) -> bool:
    if missing not in ("raise", "drop"):
        raise unknown("treatment of missing values", str(missing), ["raise", "drop"])
    return missing == "drop"


def with_response(X: Any, y: Any, models: Collection[str]) -> Source:
    """Return X and y as one table, in which y has the name that the model strings give it."""
    mentioned = [mentioned_in(model) for model in models]
    named = isinstance(X, Mapping) or (
        hasattr(X, "columns") and not all(isinstance(name, int) for name in X.columns)
    )
    if not named:
        check_pairing({"X": X, "y": y})
        columns = as_array(X)
        columns = columns.reshape(len(columns), -1).T
        names = [f"x{place + 1}" for place in range(len(columns))]
        if len(columns) == 1 and any("x" in used for used in mentioned):
            names = ["x"]
        X = dict(zip(names, columns, strict=True))
    source = open_source(X)
    if y is None or isinstance(y, str):
        return source
    responses = {used[0] for used in mentioned if used}
    if len(responses) != 1 or responses & set(source.names):
        raise GoodfitError(
            f"The left side ({quoted(sorted(responses))}) must be one name for y, and no column "
            "of X. Take the response out of X, or call it otherwise."
        )
    return with_arrays(source, {responses.pop(): y})


def _name_of(array: Any, default: str, taken: Collection[str]) -> str:
    name = name_of(array, default)
    return default if name in taken else name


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
