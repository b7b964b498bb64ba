"""A metric is one definition: its name, its formula over the moments, and its meaning."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from goodfit.arrays import anywhere
from goodfit.metrics.moments import Moments

Formula = Callable[[Moments], Any]

METRICS: dict[str, "Metric"] = {}


class Metric:
    """A formula for all groups at once, which is worked out once for each state.

    It must take plain numbers too, so write it with `arrays.where` and without `~`.
    """

    def __init__(
        self,
        formula: Formula,
        kind: type = float,
        modelled: bool = False,
        listed: bool | str = True,
        masked: bool = False,
    ) -> None:
        self.name, self.meaning = formula.__name__, " ".join((formula.__doc__ or "").split())
        self.kind = kind  # float, int or bool
        self.modelled = modelled  # only a fitted model has it
        self.listed = listed  # in tables: always, never, or those of a "family" or a "mixed" model
        self._formula, self._masked = formula, masked
        # NaN is an answer here, not an accident.
        self._quietly = np.errstate(all="ignore")(formula)

    def __call__(self, m: Moments) -> Any:
        if m.is_scalar:
            return math.nan if self._masked and not m.weight > 0 else self._formula(m)
        if self.name not in m.known:
            m.known[self.name] = np.array([self._number(m)]) if len(m) == 1 else self._array(m)
        return m.known[self.name]

    def _array(self, m: Moments) -> Any:
        return (
            np.where(m.weight > 0, self._quietly(m), np.nan) if self._masked else self._quietly(m)
        )

    def _number(self, m: Moments) -> Any:
        first = m.first()
        try:
            return math.nan if self._masked and not first.weight > 0 else self._quietly(first)
        except ArithmeticError:
            # Python refuses to divide by zero or to overflow, where NumPy gives NaN or infinity.
            return self._array(m)[0]

    def by_group(self, m: Moments) -> Any:
        """Return the values such that they multiply an array with a row for each group."""
        return self._number(m) if len(m.records) == 1 else self(m)[:, None]

    def column(self, m: Moments) -> Any:
        """Return the values as a table holds them: counts are integers, unless one is unknown."""
        values = self(m)
        return (
            values.astype(np.int64)
            if self.kind is int and not anywhere(np.isnan(values))
            else values
        )

    def value(self, m: Moments) -> Any:
        """Return the only group's value, as a plain Python number."""
        value = self._number(m)
        return self.kind(value) if value == value else math.nan


def metric(
    kind: type = float, *, modelled: bool = False, listed: bool | str = True
) -> Callable[[Formula], Metric]:
    """Publish a formula as an attribute, a column and an entry of `goodfit explain`.

    Its docstring is its meaning. A float is NaN for a group with no rows, or with no fit.
    """

    def published(formula: Formula) -> Metric:
        METRICS[formula.__name__] = Metric(formula, kind, modelled, listed, kind is float)
        return METRICS[formula.__name__]

    return published


def listed_metrics(modelled: bool, listed: bool | str = True) -> tuple[str, ...]:
    return tuple(
        name for name, m in METRICS.items() if (m.modelled, m.listed) == (modelled, listed)
    )
