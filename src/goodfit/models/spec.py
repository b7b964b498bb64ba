"""What the user asked for. It is frozen, holds no data, and stays with the result."""

import math
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any, NamedTuple

from goodfit.errors import GoodfitError

_REAL = float, int, Real  # the last alone is slow to test for


class Passed(str):
    """The name of a column that came as an array, or of a function, and so not as text."""


class Roles(NamedTuple):
    """The columns, or expressions of columns, that have a part to play beside the model."""

    weights: str | None = None
    by: tuple[str, ...] = ()
    cluster: str | None = None
    sigma: str | float | None = None
    trials: str | float | None = None


class Constraints(NamedTuple):
    bounds: tuple[tuple[str, tuple[float, float]], ...] = ()
    fixed: tuple[tuple[str, float], ...] = ()
    shared: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return (*dict(self.bounds), *dict(self.fixed), *self.shared)


_UNCONSTRAINED = Constraints()


class Spec(NamedTuple):
    verb: str  # such as "gf.fit"; or a method of the result of another request, such as ".overall"
    # A model string; the name of a function or of predictions; pairs of names and these; or a Spec.
    model: Any
    roles: Roles = Roles()
    start: tuple[tuple[str, float], ...] = ()
    constraints: Constraints = _UNCONSTRAINED
    cov: str = "classical"
    y: str | None = None
    x: tuple[str, ...] = ()
    # The verb's other arguments, by name, where they differ from its defaults.
    options: tuple[tuple[str, Any], ...] = ()
    family: Any = "gaussian"  # in a comparison, several
    link: str | None = None
    with_data: bool = True  # a table was passed
    group: tuple[Any, ...] = ()  # the key, once one group has been taken from the result

    def option(self, name: str) -> Any:
        return dict(self.options).get(name)

    @property
    def declared(self) -> tuple[str, ...]:
        """The names that were given a start or a constraint, and so are parameters."""
        return (*dict(self.start), *(self.constraints.names if any(self.constraints) else ()))

    def only(self, names: Collection[str]) -> "Spec":
        """Return the same request with the options of these parameters alone."""
        parts = self.start, self.constraints.bounds, self.constraints.fixed
        start, bounds, fixed = (tuple(pair for pair in part if pair[0] in names) for part in parts)
        return self._replace(start=start, constraints=Constraints(bounds, fixed))  # type: ignore[arg-type]


def given(**options: Any) -> tuple[tuple[str, Any], ...]:
    return tuple((name, value) for name, value in options.items() if value is not None)


def start_values(start: Any) -> tuple[tuple[str, float], ...]:
    return () if start is None else _numbers("start", "The start", start)


def constraints(bounds: Any, fixed: Any, shared: tuple[str, ...] = ()) -> Constraints:
    if bounds is None and fixed is None and not shared:
        return _UNCONSTRAINED
    pairs = () if bounds is None else _by_name("bounds", bounds).items()
    limits = tuple((name, _bounds(name, pair)) for name, pair in pairs)
    return Constraints(
        limits, () if fixed is None else _numbers("fixed", "The fixed value", fixed), shared
    )


def _by_name(argument: str, values: Any) -> Mapping[str, Any]:
    if not isinstance(values, Mapping):
        example = "(0, None)" if argument == "bounds" else "0.1"
        raise GoodfitError(
            f"{argument} goes by the parameters' names, as in {argument}={{'K': {example}}}."
        )
    return values


def _numbers(argument: str, what: str, values: Any) -> tuple[tuple[str, float], ...]:
    for name, value in _by_name(argument, values).items():
        if not (isinstance(value, _REAL) and math.isfinite(value)):
            raise GoodfitError(f"{what} of {name!r} is {value!r}. Give a finite number.")
    return tuple(zip(values, map(float, values.values()), strict=True))


def _bounds(name: str, pair: Any) -> tuple[float, float]:
    try:
        low, high = pair
        low = -math.inf if low is None else float(low)
        high = math.inf if high is None else float(high)
    except (TypeError, ValueError):
        low = high = math.nan
    if not (low <= high and low < math.inf and high > -math.inf):
        raise GoodfitError(
            f"The bounds of {name!r} are {pair!r}. Give (low, high), with None for an open end."
        )
    return low, high


def as_name(column: Any, role: str) -> str | None:
    """Return a column's name as it was given, or else one for an array that has this role."""
    return column if column is None or isinstance(column, str) else Passed(f"({role})")
