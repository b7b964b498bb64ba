"""A curve with the user's start values and bounds, arranged for the solver."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np

from goodfit.arrays import Bools, Floats
from goodfit.data.chunk import Chunk, Columns
from goodfit.data.numbers import as_floats
from goodfit.errors import GoodfitError, unknown
from goodfit.models.derivatives import Loss, evaluator, program
from goodfit.models.equation import Equation
from goodfit.models.expression import Expression
from goodfit.models.functions import ROW, BlackBox
from goodfit.models.mean import MeanFunction
from goodfit.models.spec import Constraints
from goodfit.models.symmetry import exchangeable

Form = Equation | BlackBox


@dataclass(eq=False)
class Curve(MeanFunction):
    """The arrays are in the solver's order: linear parameters first, shared ones last."""

    form: Form
    names: tuple[str, ...]
    linear: int
    shared: int
    start: Floats  # NaN where none is given
    lower: Floats
    upper: Floats
    loss: Loss | None = None

    kind = "curve"

    def __post_init__(self) -> None:
        form = self.form
        # Where each of the form's parameters is in the solver's order.
        self.places = np.array([self.names.index(name) for name in form.params])
        self.free = self.lower < self.upper
        self._free_places = {name: j for j, name in enumerate(self.names) if self.free[j]}
        self.free_count = len(self._free_places)
        self.is_started = not np.isnan(self.start).any()  # every parameter has a start
        # Which parameters need a start value.
        self.searched = self.free & (np.arange(len(self.names)) >= self.linear)
        in_angles, kinked = _structure(form.expression)
        self.periodic = bool(in_angles)
        self.in_angles = np.array([name in in_angles for name in self.names])
        # Whether every searched parameter is a library entry's, whose equivalent forms are known.
        known = {name for part in form.components for name in part.names.values()}
        self.is_library_sum = known.issuperset(compress(self.names, self.searched))
        # Which parameters move a corner, made by min, max, abs or a comparison.
        self.kinked = np.array([name in kinked for name in self.names])
        self.has_corners, self.needs_search = bool(self.kinked.any()), bool(self.searched.any())
        self.exchangeable = exchangeable(form.expression)
        monotone = all(part.entry.monotone for part in form.components)
        # Whether a minimum that fits well can be trusted without a search for a better one.
        self.simple = bool(self.searched.sum() <= 2) and monotone and not self.periodic
        if not form.is_opaque:
            self.program = program(form.expression, self.names, self.linear, self.loss)
        self.needs_own_rows = form.context is not None
        # The columns that the form is evaluated from, on its own rows.
        self.inputs = (*form.columns, *[ROW] * self.needs_own_rows)

    @classmethod
    def of(cls, form: Form, constraints: Constraints) -> "Curve":
        _check_names(form, constraints.names)
        limits = dict.fromkeys(form.params, (-math.inf, math.inf))
        for part in form.components:
            limits.update({part.names[name]: (0.0, math.inf) for name in part.entry.positive})
        limits.update(constraints.bounds)
        for part in (part for part in form.components if part.entry.plateaus):
            # Otherwise the plateaus could change names, and so slip past the bound.
            bottom, top = (part.names[name] for name in part.entry.plateaus)
            (floor, below), (above, ceiling) = limits[bottom], limits[top]
            if floor < below and above < ceiling and floor < ceiling:
                limits[bottom] = floor, min(below, ceiling)
                limits[top] = max(above, floor), ceiling
        for name, value in (*form.fixed.items(), *constraints.fixed):
            limits[name] = value, value
        local = [name for name in form.params if name not in constraints.shared]
        free = tuple(name for name in local if limits[name][0] < limits[name][1])
        linear = _linear(form.expression, free)
        names = tuple(dict.fromkeys([*linear, *local, *constraints.shared]))
        lower, upper = np.array([limits[name] for name in names]).T.copy()
        start = np.where(lower == upper, lower, np.nan)
        return cls(form, names, len(linear), len(set(constraints.shared)), start, lower, upper)

    def starting_at(
        self, values: Iterable[tuple[str, float]], bounded: Collection[str] = ()
    ) -> "Curve":
        """Return the curve with these starts. Those of `bounded` parameters must lie inside."""
        start = self.start.tolist()
        for name, value in values:
            if (j := self._free_places.get(name)) is None:
                _check_names(self.form, [name])
                continue
            start[j] = value
            if name in bounded and not self.lower[j] <= value <= self.upper[j]:
                raise GoodfitError(
                    f"The start of {name!r}, {value:g}, is outside its bounds "
                    f"({self.lower[j]:g}, {self.upper[j]:g}). Move it inside, or leave it out."
                )
        # All that was derived from the rest still holds.
        other = object.__new__(Curve)
        other.__dict__ = self.__dict__.copy()
        other.start, other.is_started = np.array(start), not math.isnan(sum(start))
        return other

    def learn(self, rows: object) -> "Curve":
        return self

    def minimising(self, loss: Loss | None) -> "Curve":
        other = self.starting_at(())
        other.loss = loss
        if not self.form.is_opaque:
            other.program = program(
                self.form.expression, self.names, self.linear, loss and loss._replace(floor=0.0)
            )
        return other

    @property
    def params(self) -> tuple[str, ...]:
        return self.form.params

    @property
    def predictors(self) -> Columns:
        return Columns(self.form.columns)

    @property
    def shared_names(self) -> tuple[str, ...]:
        return self.names[len(self.names) - self.shared :]

    def columns(self, chunk: Chunk) -> dict[str, Floats]:
        return {name: as_floats(chunk.values[name]) for name in self.inputs if name in chunk.values}

    def value(self, chunk: Chunk, params: Any) -> Floats:
        """Each parameter, in the form's order, is one number or has a value for each row."""
        return self.form.evaluate(self.columns(chunk), params, len(chunk.rows.ids))[0]  # type: ignore[no-any-return]

    def jacobian(self, chunk: Chunk, params: Floats) -> Floats:
        return self.form.evaluate(self.columns(chunk), params, len(chunk), True)[1:]

    def derive(self, name: str, params: Floats) -> Floats:
        """Return a derived quantity and its derivatives (rows) for each set of parameters."""
        by = tuple(("param", param) for param in self.params)
        values = dict(zip(self.params, np.transpose(params), strict=True))
        return evaluator(self.form.derived[name], by)({}, values, len(params))

    def is_defined(self, chunk: Chunk) -> Bools:
        doses = any(part.entry.doses for part in self.form.components)
        return np.asarray(np.all([(x >= 0) | (not doses) for x in self.columns(chunk).values()], 0))


def _check_names(form: Form, names: Iterable[str]) -> None:
    for name in names:
        if name in form.columns and name not in form.params:
            raise GoodfitError(f"{name!r} is a column, not a parameter. Rename one of them.")
        if name not in form.params:
            raise unknown("parameter", str(name), form.params)


@lru_cache(maxsize=512)
def _linear(expression: Expression, candidates: tuple[str, ...]) -> tuple[str, ...]:
    found: tuple[str, ...] = ()
    for name in candidates:
        if expression.is_linear_in({*found, name}):
            found += (name,)
    return found


@lru_cache(maxsize=512)
def _structure(expression: Expression) -> tuple[frozenset[str], frozenset[str]]:
    """Return the parameters inside a periodic function, and those inside a corner."""

    def inside(*ops: str) -> frozenset[str]:
        places = [at for at, item in enumerate(expression.items) if item.op in ops]
        return frozenset(name for at in places for name in expression.part(at).params)

    return inside("sin", "cos", "tan"), inside("min", "max", "abs", "<")
