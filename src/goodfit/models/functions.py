"""A Python function f(x, a, b, ...) as a curve, in the convention of SciPy's curve_fit."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any, ClassVar, NamedTuple

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.errors import GoodfitError
from goodfit.frozen import lazy
from goodfit.models.equation import MOST_PARAMS, Component
from goodfit.models.expression import Expression, opaque_expression

_STEP = 6e-6  # the cube root of epsilon, for central differences
ROW = "(row)"  # a column that numbers the rows, for a function that needs all of x


class Context(NamedTuple):
    """The predictors of all the rows that have them, fitted or not, sorted by group."""

    x: Floats
    starts: Ints


@dataclass(frozen=True)
class BlackBox:
    """A function that is known only by its values."""

    function: Callable[..., Any]
    columns: tuple[str, ...]
    params: tuple[str, ...]
    components: tuple[Component, ...] = ()
    derived: Mapping[str, Expression] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)
    # Set if the function uses x as a whole, as in x - x.mean() or in solving an ODE.
    context: Context | None = field(default=None, compare=False)

    is_opaque: ClassVar[bool] = True
    doubts: ClassVar[tuple[()]] = ()

    @lazy
    def expression(self) -> Expression:
        return opaque_expression(self.columns, self.params)

    def evaluate(
        self, columns: Mapping[str, Any], params: Any, rows: int, slopes: bool = False
    ) -> Floats:
        x = np.array([np.broadcast_to(columns[name], rows) for name in self.columns], float)
        context = self.context if ROW in columns else None
        places = columns[ROW].astype(np.int64) if context else np.zeros(0, np.int64)
        if not (context or any(np.ndim(value) for value in params)):
            return self._at(x, np.array(params, float), slopes)
        # The function takes one number per parameter: call it for each run of equal parameters.
        table = np.array([np.broadcast_to(value, rows) for value in params])
        groups = np.searchsorted(context.starts, places, "right") if context else np.zeros(rows)
        begins = np.flatnonzero(np.diff(np.vstack([table, groups]), prepend=np.nan).any(axis=0))
        out = np.empty((1 + slopes * len(table), rows))
        for a, b in pairwise([*begins, rows]):
            if context:
                first, last = context.starts[groups[a] - 1 : groups[a] + 1]
                whole = self._at(context.x[:, first:last], table[:, a], slopes)
                out[:, a:b] = whole[:, places[a:b] - first]
            else:
                out[:, a:b] = self._at(x[:, a:b], table[:, a], slopes)
        return out

    def is_pointwise(self, x: Floats, tried: Iterable[Floats]) -> bool:
        """Return whether a few rows on their own get the values that they get among all."""
        middle = x.shape[1] // 2
        for params, rows in product(tried, (slice(middle, None, 2), slice(middle, middle + 1))):
            try:
                some, whole = self._value(x[:, rows], params), self._value(x, params)
            except (GoodfitError, IndexError, TypeError):
                return False
            if not np.allclose(some, whole[rows], 1e-12, 0, equal_nan=True):
                return False
        return True

    @np.errstate(all="ignore")
    def _at(self, x: Floats, params: Floats, slopes: bool) -> Floats:
        out = [self._value(x, params)]
        for j in range(len(params) if slopes else 0):
            # Near zero a relative step would be lost in rounding, so it grows until it shows.
            step = _STEP * (abs(params[j]) or 1e-12)
            size, change = np.abs(out[0]).max(initial=0), np.nan
            for _ in range(6):
                shift = np.eye(len(params))[j] * step
                above, below = self._value(x, params + shift), self._value(x, params - shift)
                before, change = change, np.abs(above - below).max(initial=0)
                if before == 0 and np.isfinite(change) and change > 1e-2 * size:
                    # From nothing to so much is a jump in the function, and no slope.
                    above = below = out[0]
                if not change < 1e-8 * size:
                    break
                step *= 300
            one_sided = 2 * np.where(np.isfinite(above), above - out[0], out[0] - below)
            out.append(
                np.where(np.isfinite(above - below), above - below, one_sided) / (2 * shift[j])
            )
        return np.array(out)

    def _value(self, x: Floats, params: Floats) -> Floats:
        if not (np.isfinite(params).all() and x.size):
            return np.full(x.shape[1], np.nan)
        try:
            with np.errstate(all="ignore"):
                value = self.function(x[0].copy() if len(x) == 1 else x.copy(), *params)
        except (ArithmeticError, ValueError):
            return np.full(x.shape[1], np.nan)
        if np.size(value) not in (1, x.shape[1]):
            raise GoodfitError(
                f"The function returned {np.size(value):,} values for {x.shape[1]:,} rows. "
                "It must return one for each row."
            )
        return np.broadcast_to(np.ravel(value), x.shape[1]).astype(float)


def signature_of(
    function: Callable[..., Any], declared: Sequence[str]
) -> tuple[str, tuple[str, ...]]:
    """Return the name of the function's predictor, and those of its parameters."""
    arguments = list(inspect.signature(function).parameters.values())
    names = [a.name for a in arguments if a.kind in (a.POSITIONAL_ONLY, a.POSITIONAL_OR_KEYWORD)]
    if any(argument.kind == argument.VAR_POSITIONAL for argument in arguments):
        names += [name for name in declared if name not in names]
    if not 2 <= len(names) <= MOST_PARAMS + 1:
        raise GoodfitError(
            f"A model function takes the predictor, then 1 to {MOST_PARAMS} parameters: "
            "f(x, a, b). With *args, name the parameters in start."
        )
    return names[0], tuple(names[1:])
