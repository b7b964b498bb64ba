"""Variables with all that they have learnt from the rows, so that new data are encoded alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import add
from typing import Any

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.data.chunk import Chunk
from goodfit.data.clusters import used_levels
from goodfit.data.labels import python_values, spelling
from goodfit.data.numbers import origin_of
from goodfit.data.quantiles import quantiles
from goodfit.data.rows import Rows
from goodfit.errors import GoodfitError, quoted
from goodfit.frozen import lazy
from goodfit.models import variables
from goodfit.models.expression import column_expression
from goodfit.models.formula import MOST_COLUMNS, too_wide
from goodfit.models.nesting import Nesting, nest
from goodfit.models.quantity import Quantity

_LIKE_A_VALUE = re.compile(
    r"[-+]?\d+\D|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w*\W\d", re.I
)


@dataclass(frozen=True)
class Number:
    name: str
    quantity: Quantity

    def suffixes(self, full: bool) -> list[str]:
        """Only a truth value is ever coded in `full`."""
        return ["[False]", "[True]"] if full else [""]

    def columns(self, chunk: Chunk, full: bool) -> Sequence[Any]:
        values = self.quantity(chunk)
        return [1 - values, values] if full else [values]


@dataclass(frozen=True)
class Levels:
    name: str
    column: str
    levels: tuple[str, ...]
    omitted: int  # the reference level; under sum coding, the one that is minus all others
    sum_coded: bool
    nesting: Nesting | None = None  # then `levels` are places that each group fills with its own

    def of_group(self, group: int) -> "Levels":
        if self.nesting is None:
            return self
        own = self.nesting.levels_of(group)
        levels = tuple(own.get(place, level) for place, level in enumerate(self.levels))
        return replace(self, levels=levels, nesting=None)

    @property
    def is_doubtful(self) -> bool:
        """Whether it was taken as a factor unasked, though its labels are like numbers or dates."""
        unasked = self.name == self.column and len(self.levels) > 2
        return unasked and all(map(_LIKE_A_VALUE.match, self.levels))

    def _coded(self, full: bool) -> list[int]:
        return [level for level in range(len(self.levels)) if full or level != self.omitted]

    def suffixes(self, full: bool) -> list[str]:
        mark = "" if full else "S." if self.sum_coded else "T."
        return [f"[{mark}{self.levels[level]}]" for level in self._coded(full)]

    def columns(self, chunk: Chunk, full: bool) -> Sequence[Any]:
        codes = self.codes(chunk)
        columns = codes == np.array(self._coded(full), codes.dtype)[:, None]
        if self.sum_coded and not full:
            columns = columns - (codes == self.omitted).astype(float)
        if codes.max(initial=0) == len(self.levels):
            columns = np.where(codes == len(self.levels), np.nan, columns)
        return list(columns)

    @lazy
    def _places(self) -> dict[str, int]:
        if self.nesting:
            return self.nesting.places
        return {level: place for place, level in enumerate(self.levels)}

    def codes(self, chunk: Chunk) -> Ints:
        labels = chunk.labels[self.column]
        if len(labels.levels) > len(self.levels) + 64:
            labels = labels.tidy()
        spelt = [spelling(level) for level in python_values(labels.levels)]
        places = np.array([*(self._places.get(s, -1) for s in spelt), len(self.levels)], np.int16)
        codes = places[labels.indices()]
        if codes.min(initial=0) < 0:
            rows = np.flatnonzero(codes < 0)[:1]
            raise GoodfitError(
                f"{self.column!r} is {spelt[labels.indices()[rows[0]]]!r} at "
                f"{chunk.rows.describe(rows)}, a level that the fit has not seen. It knows "
                f"{quoted(self._places)}. Correct the label, or fit data that include it."
            )
        return np.asarray(codes)


@dataclass(frozen=True)
class Powers:
    """Raw powers, or R's orthonormal polynomials by the recurrence of Forsythe (1957)."""

    name: str
    quantity: Quantity
    degree: int
    centres: tuple[float, ...] = ()
    norms: tuple[float, ...] = ()

    def suffixes(self, full: bool) -> list[str]:
        return [f"[{power + 1}]" for power in range(self.degree)]

    def columns(self, chunk: Chunk, full: bool) -> Sequence[Any]:
        if not self.norms:
            return list(np.cumprod([self.quantity(chunk)] * self.degree, axis=0))
        return self.orthonormal(self.quantity.from_origin(chunk))[1:]

    def orthonormal(self, x: Floats) -> list[Floats]:
        found = [np.zeros(len(x)), np.full(len(x), 1 / self.norms[0])]
        for centre, before, norm in zip(self.centres, self.norms, self.norms[1:], strict=False):
            found.append(((x - centre) * found[-1] - before * found[-2]) / norm)
        return found[1:]


@dataclass(frozen=True)
class Splines:
    """B-splines or natural cubic splines, as R's bs() and ns() without an intercept."""

    name: str
    quantity: Quantity
    natural: bool
    degree: int
    knots: tuple[float, ...]  # with the two boundary knots

    def suffixes(self, full: bool) -> list[str]:
        count = len(self.knots) - 2 + (1 if self.natural else self.degree)
        return [f"[{place + 1}]" for place in range(count)]

    @lazy
    def _basis(self) -> Any:
        from scipy.interpolate import BSpline

        knots = np.pad(self.knots, self.degree, "edge")
        chosen = np.eye(len(knots) - self.degree - 1)[:, 1:]
        if self.natural:
            bends = BSpline(knots, chosen, self.degree)(knots[[0, -1]], nu=2)
            chosen = chosen @ np.linalg.qr(bends.T, mode="complete")[0][:, 2:]
        return BSpline(knots, chosen, self.degree)

    def columns(self, chunk: Chunk, full: bool) -> Sequence[Any]:
        x = self.quantity.from_origin(chunk)
        inside = np.clip(x, self.knots[0], self.knots[-1]) if self.natural else x
        values = self._basis(inside)
        if len(beyond := np.flatnonzero(x != inside)):
            values[beyond] += (x - inside)[beyond, None] * self._basis(inside[beyond], nu=1)
        return list(values.T)


Encoding = Number | Levels | Powers | Splines


def learn(variable: variables.Variable, rows: Rows) -> Encoding:
    if isinstance(variable, variables.Factor):
        return _learn_levels(variable, rows)
    if isinstance(variable, variables.Numeric):
        return Number(variable.name, learn_quantity(variable, rows))
    quantity = learn_quantity(variable.of, rows)
    if isinstance(variable, variables.Offset):
        return Number(variable.name, replace(quantity, origin=0.0))
    if isinstance(variable, variables.Polynomial):
        powers = Powers(variable.name, quantity, variable.degree)
        return powers if variable.raw else _learn_recurrence(powers, rows)
    inner = variable.knots
    count = inner if isinstance(inner, int) else 0
    knots = quantiles(quantity.from_origin, np.linspace(0, 1, count + 2), rows).tolist()
    if not isinstance(inner, int):
        knots[1:1] = [knot - quantity.origin for knot in inner]
    if not all(knots[0] < knot < knots[-1] for knot in knots[1:-1]) or knots[0] == knots[-1]:
        raise GoodfitError(
            f"{variable.name} needs knots strictly inside the range of {quantity.name}. "
            "Lower df, or give knots=c(...) within the data."
        )
    return Splines(variable.name, quantity, variable.natural, variable.degree, tuple(knots))


def learn_quantity(variable: variables.Numeric, rows: Rows) -> Quantity:
    if column := variable.expression.bare_column:
        return _measured(variable.name, column, origin_of(rows.counts.examples.values[column]))
    statistics = []
    for key, expression in variable.statistics:
        powers = _learn_recurrence(Powers(variable.name, Quantity(key, expression), 1), rows)
        deviation = powers.norms[1] * (rows.n.sum() / (rows.n.sum() - 1)) ** 0.5
        statistics += [(f"mean {key}", powers.centres[0]), (f"sd {key}", deviation)]
    return Quantity(variable.name, variable.expression, tuple(statistics))


@lru_cache(maxsize=1024)
def _measured(name: str, column: str, origin: float) -> Quantity:
    return Quantity(name, column_expression(column), (), origin)


def _learn_recurrence(powers: Powers, rows: Rows) -> Powers:
    first = float(powers.quantity.from_origin(rows.counts.firsts)[0])
    known = replace(powers, norms=(float(rows.n.sum()) ** 0.5,))
    for _ in range(powers.degree):

        def moment(chunk: Chunk, known: Powers = known) -> float:
            x = known.quantity.from_origin(chunk)
            return float(np.sum((x - first) * known.orthonormal(x)[-1] ** 2))

        centre = first + rows.fold(moment, add)
        known = replace(known, centres=(*known.centres, centre), norms=(*known.norms, 1.0))

        def squares(chunk: Chunk, known: Powers = known) -> float:
            return float(np.sum(known.orthonormal(known.quantity.from_origin(chunk))[-1] ** 2))

        norm = rows.fold(squares, add) ** 0.5
        if not norm > 1e-10 * (known.norms[1] if len(known.norms) > 2 else 0):
            raise GoodfitError(
                f"{powers.name} needs at least {powers.degree + 1} distinct values of "
                f"{powers.quantity.name}. Lower the degree, or leave the term out."
            )
        known = replace(known, norms=(*known.norms[:-1], norm))
    return known


def _learn_levels(factor: variables.Factor, rows: Rows) -> Levels:
    def check(count: int, groups: int = len(rows.n)) -> None:
        if count > MOST_COLUMNS * groups:
            raise too_wide(factor.column, f"at least {count:,}")

    used = used_levels(factor.column, rows, check)
    levels = tuple(dict.fromkeys(map(spelling, python_values(used.levels))))
    nesting = nest(factor.column, levels, rows) if rows.keys and not factor.reference else None
    if nesting:
        levels = tuple(f"#{place + 1}" for place in range(max(nesting.places.values()) + 1))
    check(len(levels), 1)
    omitted = len(levels) - 1 if factor.coding == "sum" else 0
    if factor.reference is not None:
        if factor.reference not in levels:
            raise GoodfitError(
                f"{factor.column!r} has no level {factor.reference!r}. "
                f"Choose the reference from {quoted(levels, last='or')}."
            )
        omitted = levels.index(factor.reference)
    return Levels(factor.name, factor.column, levels, omitted, factor.coding == "sum", nesting)
