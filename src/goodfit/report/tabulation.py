"""From a result's columns to a table of text. A column's name decides its digits."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from goodfit.data.labels import Labels
from goodfit.report import digits
from goodfit.report.document import Table
from goodfit.results.frames import as_list

_SHARES = ("r2", "pearson_r", "ess_ratio", "explained_variance", "partial_r2", "share")
_LIMITS = ("low", "high", "prediction_low", "prediction_high")
_ESTIMATES = ("estimate", "predicted", *_LIMITS)


def label(key: Any) -> str:
    """Return a group's key as its owner would write it."""
    if isinstance(key, tuple):
        return ", ".join(map(label, key))
    if isinstance(key, float):
        return str(key).removesuffix(".0")
    return "(missing)" if key is None else str(key)


def _style(name: str) -> Callable[[float], str]:
    if name.startswith(_SHARES):
        return digits.share
    if name == "std_error" or name.startswith("se_"):
        return lambda value: digits.number(value, 2)
    if "p_value" in name or name == "chi2_p":
        return digits.p_value
    if name in ("loglik", "aic", "aicc", "bic"):
        return digits.fixed
    if name in ("n", "k", "rank", "df_resid"):
        return digits.count
    return digits.weight if name == "weight" else digits.number


def _error_column(name: str, names: Container[str]) -> str:
    # A parameter may be called n or k, like a count.
    if f"param_{name}" in names:
        return ""
    return "std_error" if name in _ESTIMATES else f"se_{name.removeprefix('param_')}"


def cell(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return _style(name)(value)
    return "" if value is None else str(value)


def _to_errors(name: str, values: Mapping[str, list[Any]], errors: list[float]) -> list[str]:
    centre = next((other for other in ("estimate", "predicted") if other in values), None)
    trio = [centre, "low", "high"]
    if centre and name in trio and "low" in values:
        rows = map(digits.with_limits, values[centre], errors, values["low"], values["high"])
        return [row[trio.index(name)] for row in rows]
    return list(map(digits.limit if name in _LIMITS else digits.to_error, values[name], errors))


def table_of(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str]], sides: str, note: str = ""
) -> Table:
    """`sides` has "<" for each column of text and ">" for each of numbers; the last repeats."""
    numeric = tuple(side == ">" for side in sides.ljust(len(header), sides[-1])[: len(header)])
    return Table(title, tuple(header), tuple(map(tuple, rows)), numeric, note)


def tabulate(
    title: str, columns: Mapping[str, Any], most: int | None = None, keys: int = 0
) -> Table:
    """The first `keys` columns are the user's own values, which like labels are never rounded."""
    values = {name: as_list(column[:most]) for name, column in columns.items()}
    cells = {}
    for place, (name, column) in enumerate(values.items()):
        if place < keys or isinstance(columns[name], Labels):
            cells[name] = ["" if value is None else label(value) for value in column]
        elif errors := values.get(_error_column(name, values)):
            cells[name] = _to_errors(name, values, errors)
        else:
            cells[name] = [cell(name, value) for value in column]
    sides = "".join(
        ">" if any(isinstance(v, Real) and not isinstance(v, bool) for v in column) else "<"
        for column in values.values()
    )
    total = len(next(iter(columns.values())))
    note = f"The first {most:,} of {total:,} rows." if most and total > most else ""
    return table_of(title, list(cells), zip(*cells.values(), strict=True), sides, note)
