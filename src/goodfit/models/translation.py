"""How a curve's parameters change when its x is counted from another origin.

Many curves keep their shape: a*exp(k*x) is a*exp(k*x0) * exp(k*(x - x0)). Each parameter then stays
as it is, gains a multiple of x0, or is multiplied by the exponential of one. Which it does is found
once for each equation, at made-up values, and checked by a shift.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from goodfit.arrays import Floats
from goodfit.models.derivatives import evaluator
from goodfit.models.equation import Equation
from goodfit.models.expression import Expression

_MOST_PARAMS, _STEP = 16, 1e-6


class Rate(NamedTuple):
    """The slope along x of a part of the equation or of its logarithm, where that is constant."""

    part: Expression
    logarithmic: bool


class Move(NamedTuple):
    place: int  # among the form's parameters
    rate: Rate
    sign: float
    multiplies: bool


@dataclass(frozen=True)
class Translation:
    form: Equation
    column: str
    moves: tuple[Move, ...]

    @np.errstate(all="ignore")
    def __call__(self, params: Floats, origins: Floats) -> Floats:
        """Return (group, parameter) values for x - origin, given those for x."""
        moved = params.copy()
        for place, rate, sign, multiplies in self.moves:
            change = sign * origins * _rate_at(self.form, self.column, rate, params, 0.0)
            if multiplies:
                size = np.exp(np.log(np.abs(params[:, place])) + change)
                moved[:, place] = np.sign(params[:, place]) * size
            else:
                moved[:, place] += change
        return moved

    @np.errstate(all="ignore")
    def jacobian(self, params: Floats, origins: Floats) -> Floats:
        """Return the derivatives of that, as (group, old parameter, new parameter)."""
        moved, k = self(params, origins), params.shape[1]
        found = np.tile(np.eye(k), (len(params), 1, 1))
        for place, rate, sign, multiplies in self.moves:
            for j in map(self.form.params.index, rate.part.params):
                step = np.eye(k)[j] * _STEP * np.where(params == 0, 1.0, np.abs(params))
                above, below = (
                    _rate_at(self.form, self.column, rate, params + side * step, 0.0)
                    for side in (1, -1)
                )
                # What is only rounding would be magnified by the origin.
                rise = np.where(np.abs(above - below) > 1e-13 * np.abs(above), above - below, 0)
                slope = sign * origins * rise / (2 * step[:, j])
                found[:, j, place] += slope * (moved[:, place] if multiplies else 1)
            if multiplies:
                found[:, place, place] = moved[:, place] / params[:, place]
        return found


def _rate_at(form: Equation, column: str, rate: Rate, params: Floats, x: float) -> Floats:
    # A constant rate is the same for any value of a parameter that is only a factor or a term.
    values = dict(zip(form.params, np.where(np.isnan(params), 1.0, params).T, strict=True))
    columns = dict.fromkeys(form.columns, x)
    value, slope = evaluator(rate.part, (("column", column),))(columns, values, len(params))
    return np.asarray(slope / value if rate.logarithmic else slope)


def _rates(form: Equation, column: str, params: Floats) -> dict[Rate, float]:
    found: dict[Rate, float] = {}
    expression = form.expression
    varies = expression.depends_on("column", [column])
    for place, item in enumerate(expression.items):
        if varies[place]:
            # exp(u) has u's rate, and only a power brings a new one.
            rate = Rate(expression.part(place), item.op == "^")
            first, second = (_rate_at(form, column, rate, params, x)[0] for x in (0.3, 1.1))
            if first and abs(first - second) < 1e-10 * abs(first):
                found[rate] = first
    return found


def _names_a_place(expression: Expression, column: str) -> bool:
    """Return whether there is a corner that no parameter moves, as in x < 2010."""
    varies, fitted = expression.depends_on("column", [column]), expression.depends_on("param")
    return any(
        item.op in ("min", "max", "abs", "<") and varies[place] and not fitted[place]
        for place, item in enumerate(expression.items)
    )


@lru_cache(maxsize=256)
@np.errstate(all="ignore")
def translation_of(form: Equation, column: str) -> Translation | None:
    """Return None if the curve's shape depends on the origin, or changes in some other way."""
    k, chance = len(form.params), np.random.default_rng(0)
    if k > _MOST_PARAMS or _names_a_place(form.expression, column):
        return None
    count, params = 6 * k + 10, chance.uniform(0.4, 1.6, (1, k))
    columns = {name: chance.uniform(-2, 4, count) for name in form.columns}
    by = (("column", column), *(("param", name) for name in form.params))
    given = dict(zip(form.params, params[0].tolist(), strict=True))
    values, along, *slopes = table = evaluator(form.expression, by)(columns, given, count)
    if not np.isfinite(table).all():
        return None
    speeds = np.linalg.lstsq(np.transpose(slopes), along)[0]
    rates, moves = _rates(form, column, params), []
    for place in np.flatnonzero(np.abs(speeds) > 1e-7).tolist():
        fitting = [
            Move(place, rate, sign, multiplies)
            for rate, value in rates.items()
            for sign in (1.0, -1.0)
            for multiplies in (False, True)
            if abs(sign * value * params[0, place] ** multiplies / speeds[place] - 1) < 1e-6
        ]
        if not fitting:
            return None
        moves.append(fitting[0])
    translation = Translation(form, column, tuple(moves))
    moved = translation(params, np.array([0.7]))[0]
    shifted = form.evaluate({**columns, column: columns[column] - 0.7}, moved, count)[0]
    return translation if moves and np.allclose(shifted, values, 1e-9, 1e-12) else None
