"""A curve with the user's start values and bounds, arranged for the solver."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.data.numbers import as_floats
from goodfit.errors import GoodfitError, unknown
from goodfit.kernels.compiled import Bools, Floats, Ints
from goodfit.models.equation import Equation
from goodfit.models.expression import Expression
from goodfit.models.functions import ROW, BlackBox
from goodfit.solvers.nonlinear.starts import scale_inference

Form = Equation | BlackBox


@dataclass(frozen=True, eq=False)
class Curve:
    """The arrays are in the solver's order: linear parameters first, shared ones last."""

    form: Form
    names: tuple[str, ...]
    linear: int
    shared: int
    start: Floats  # NaN where none is given
    lower: Floats
    upper: Floats

    @classmethod
    def of(
        cls,
        form: Form,
        start: Mapping[str, Any],
        bounds: Mapping[str, Any],
        fixed: Mapping[str, Any],
        shared: tuple[str, ...] = (),
    ) -> "Curve":
        for name in (*start, *bounds, *fixed, *shared):
            if name not in form.params:
                if name in form.columns:
                    raise GoodfitError(
                        f"{name!r} is a column, not a parameter. Rename one of them."
                    )
                raise unknown("parameter", str(name), form.params)
        limits = dict.fromkeys(form.params, (-math.inf, math.inf))
        for part in form.components:
            limits.update({part.names[name]: (0.0, math.inf) for name in part.entry.positive})
        limits.update({name: _bounds(name, pair) for name, pair in bounds.items()})
        for part in (part for part in form.components if part.entry.plateaus):
            # Otherwise the plateaus could change names, and so slip past the bound.
            bottom, top = (part.names[name] for name in part.entry.plateaus)
            (floor, below), (above, ceiling) = limits[bottom], limits[top]
            if floor < below and above < ceiling and floor < ceiling:
                limits[bottom] = floor, min(below, ceiling)
                limits[top] = max(above, floor), ceiling
        for name, value in {**form.fixed, **fixed}.items():
            limits[name] = (_number(f"The fixed value of {name!r}", value),) * 2
        starts = {name: _number(f"The start of {name!r}", value) for name, value in start.items()}
        for name, (low, high) in limits.items():
            if low == high:
                starts[name] = low
            elif name in bounds and name in starts and not low <= starts[name] <= high:
                raise GoodfitError(
                    f"The start of {name!r}, {starts[name]:g}, is outside its bounds ({low:g}, "
                    f"{high:g}). Move it inside, or leave it out."
                )
        local = [name for name in form.params if name not in shared]
        free = tuple(name for name in local if limits[name][0] < limits[name][1])
        linear = _linear(form.expression, free) if isinstance(form, Equation) else ()
        names = tuple(dict.fromkeys([*linear, *local, *shared]))
        lower, upper = np.array([limits[name] for name in names]).T.copy()
        given = np.array([starts.get(name, math.nan) for name in names])
        return cls(form, names, len(linear), len(set(shared)), given, lower, upper)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the form is evaluated from, on its own rows."""
        bound = isinstance(self.form, BlackBox) and self.form.context is not None
        return (*self.form.columns, *[ROW] * bound)

    def columns(self, chunk: Chunk) -> dict[str, Floats]:
        return {name: as_floats(chunk.values[name]) for name in self.inputs if name in chunk.values}

    @cached_property
    def places(self) -> Ints:
        """Where each of the form's parameters is in the solver's order."""
        return np.array([self.names.index(name) for name in self.form.params])

    @cached_property
    def free(self) -> Bools:
        return self.lower < self.upper

    @cached_property
    def searched(self) -> Bools:
        """Which parameters need a start value."""
        return self.free & (np.arange(len(self.names)) >= self.linear)

    @cached_property
    def periodic(self) -> bool:
        return isinstance(self.form, Equation) and _is_periodic(self.form.expression)

    @cached_property
    def routes(self) -> dict[int, scale_inference.Route]:
        """How each searched parameter gets a size, in an order in which that can be done."""
        if not isinstance(self.form, Equation):
            return {}
        wanted = tuple(itertools.compress(self.names, self.searched))
        fixed = tuple(itertools.compress(self.names, ~self.free))
        found = scale_inference.plan(self.form.expression, wanted, fixed)
        return {self.names.index(name): route for name, route in found}

    @cached_property
    def phases(self) -> Bools:
        return np.isin(range(len(self.names)), [j for j, r in self.routes.items() if r.is_phase])

    @cached_property
    def kinked(self) -> Bools:
        """Which parameters move a corner of the curve, made by min, max, abs or a comparison."""
        found = np.zeros(len(self.names), bool)
        if isinstance(self.form, Equation):
            items = self.form.expression.items
            corners = [item.op in ("min", "max", "abs", "<") for item in items]
            for j, name in enumerate(self.names if any(corners) else ()):
                found[j] = np.any(
                    np.array(corners) & self.form.expression.depends_on("param", [name])
                )
        return found

    @cached_property
    def simple(self) -> bool:
        """Whether a minimum that fits well can be trusted without a search for a better one."""
        monotone = all(part.entry.monotone for part in self.form.components)
        return self.searched.sum() <= 2 and monotone and not self.periodic


@lru_cache(maxsize=512)
def _linear(expression: Expression, candidates: tuple[str, ...]) -> tuple[str, ...]:
    found: tuple[str, ...] = ()
    for name in candidates:
        if expression.is_linear_in({*found, name}):
            found += (name,)
    return found


@lru_cache(maxsize=512)
def _is_periodic(expression: Expression) -> bool:
    pairs = zip(expression.items, expression.depends_on("param"), strict=True)
    return any(item.op in ("sin", "cos", "tan") and varies for item, varies in pairs)


def _number(what: str, value: Any) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise GoodfitError(f"{what} is {value!r}. Give a finite number.")
    return float(value)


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
