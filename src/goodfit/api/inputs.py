"""From the verbs' arguments to a source and the names of its columns."""

from collections.abc import Collection, Iterator, Mapping, Sized
from functools import lru_cache
from numbers import Real
from typing import Any, TypeAlias

from goodfit.adapters import recognition
from goodfit.data.containers import as_array, name_of
from goodfit.data.opening import open_arrays, open_source, with_arrays
from goodfit.data.pairing import check_pairing
from goodfit.data.source import Source
from goodfit.data.streams import Batches
from goodfit.errors import GoodfitError, quoted, unknown
from goodfit.models.plan import mentioned_in
from goodfit.models.spec import Passed, Roles, as_name
from goodfit.models.syntax import parse_expression

_NO_ROLES = Roles()

# Names of columns, or an array of labels, or a mapping of such arrays.
Groups: TypeAlias = Sized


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
        and len(set(by)) == len(by)  # labels repeat, and names do not
    )


def open_inputs(
    data: Any,
    mentioned: Collection[str],
    weights: Any = None,
    by: Any = None,
    cluster: Any = None,
    read: Mapping[str, Any] | None = None,
    named: bool = True,
    sigma: Any = None,
    trials: Any = None,
) -> tuple[Source, Roles]:
    """Each role is an array, or else names columns of `named` data. Some can be one number."""
    if weights is by is cluster is sigma is trials is None:
        return open_source(data, mentioned, read), _NO_ROLES
    arrays: dict[str, Any] = {}
    if not is_names(by, named):
        columns = by if isinstance(by, Mapping) else {_name_of(by, "group", mentioned): by}
        arrays = {Passed(name): column for name, column in columns.items()}
        by = tuple(arrays)
    amounts = _as_amount(sigma, "sigma"), _as_amount(trials, "trials")
    roles = Roles(as_name(weights, "weights"), as_names(by), as_name(cluster, "cluster"), *amounts)
    pairs = (
        (roles.weights, weights),
        (roles.cluster, cluster),
        (roles.sigma, sigma),
        (roles.trials, trials),
    )
    arrays |= {name: column for name, column in pairs if isinstance(name, Passed)}
    names = [*mentioned, *roles.by, *as_names(roles.cluster)]
    for text in (weights, sigma, trials):
        if isinstance(text, str):
            names += [text, *_names_in(text)]
    source = open_source(data, [name for name in names if name not in arrays], read)
    return with_arrays(source, arrays), roles


def _as_amount(given: Any, role: str) -> str | float | None:
    return float(given) if isinstance(given, Real) else as_name(given, role)


@lru_cache(maxsize=256)
def _names_in(text: str) -> list[str]:
    try:
        return parse_expression(text).names()
    except GoodfitError:
        return []


def _name_of(array: Any, default: str, taken: Collection[str]) -> str:
    name = name_of(array, default)
    return default if name in taken else name


def open_compared(
    compared: Mapping[str, Any], data: Any, wide: tuple[str, ...] = (), **others: Any
) -> tuple[Source, Roles, dict[str, str]]:
    """Return the source, the roles, and the column of each thing that is compared.

    Each is given as the name of a column, as an array, or as a fitted model with `data` its X.
    """
    models = {role: given for role, given in compared.items() if recognition.predicts(given)}
    if models:
        beside = {**{r: g for r, g in compared.items() if r not in models}, **others, "read": None}
        predictions = {r: recognition.predictions(m, data, beside) for r, m in models.items()}
        compared = {**compared, **predictions}
        by_name = [given is not None and is_names(given, True) for given in beside.values()]
        data = data if any(by_name) else None
    names = {role: given for role, given in compared.items() if isinstance(given, str)}
    if data is None and names:
        raise GoodfitError(
            f"{next(iter(names.values()))!r} names a column, but there are no data. Pass data=."
        )
    if data is None:
        source, roles = open_inputs(open_arrays(compared, wide), compared, **others, named=False)
        return source, roles, {role: Passed(role) for role in compared}
    data = Batches(data, ()) if isinstance(data, Iterator) else data
    source, roles = open_inputs(data, names.values(), **others)
    found = {r: source.find(names[r]) if r in names else Passed(f"({r})") for r in compared}
    return (
        with_arrays(source, {found[r]: compared[r] for r in compared if r not in names}),
        roles,
        found,
    )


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
