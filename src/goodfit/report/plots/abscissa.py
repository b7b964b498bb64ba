"""The horizontal axis of a model with one numeric predictor: linear, logarithmic or dates."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.dates
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk, RowNames
from goodfit.data.numbers import as_floats
from goodfit.solvers.solution import Solution

dates: Any = matplotlib.dates  # it has no annotations
_STEPS = 300


def common_predictor(solutions: Iterable[Solution]) -> str | None:
    """Return the only numeric column that these models use, if there is exactly one."""
    names: set[str] = set()
    factors: set[str] = set()
    for solution in solutions:
        values, labels = solution.mean.predictors
        firsts = solution.rows.counts.firsts.values
        if not solution.is_fitted or any(math.prod(firsts[name].shape[1:]) > 1 for name in values):
            return None
        names.update(values)
        factors.update(labels)
    return names.pop() if len(names) == 1 and not names & factors else None


def _spans_decades(x: Floats) -> bool:
    """Whether the values are like a dilution series, most of which a linear axis would crowd."""
    doses = np.unique(x[x > 0])
    if len(doses) < 3 or x.min() < 0:
        return False
    return bool(doses[-1] >= 100 * doses[0] and np.median(doses) < 0.15 * doses[-1])


@dataclass(frozen=True)
class Abscissa:
    column: str
    dated: bool = False
    decades: range | None = None  # the powers of ten that a log axis spans
    has_zero: bool = False

    @classmethod
    def of(cls, column: str, rows: Sequence[Chunk], solutions: Iterable[Solution]) -> "Abscissa":
        if rows[0].values[column].dtype.kind == "M":
            return cls(column, dated=True)
        x = np.concatenate([cls(column).values(chunk) for chunk in rows])
        if all(s.mean.is_straight for s in solutions) or not _spans_decades(x):
            return cls(column)
        low, high = np.floor(np.log10([x[x > 0].min(), x.max()])).astype(int)
        return cls(column, False, range(low, high + 1), bool(x.min() == 0))

    def values(self, chunk: Chunk) -> Floats:
        """Return the places on the axis. Dates count from 1970, but matplotlib's need not."""
        return as_floats(chunk.values[self.column]).reshape(-1) + self._epoch

    @property
    def _epoch(self) -> float:
        return float(dates.date2num(np.datetime64(0, "D"))) if self.dated else 0.0

    def set_scale(self, ax: Axes, ticks: int = 8) -> None:
        if self.dated:
            locator = dates.AutoDateLocator(minticks=2 if ticks < 5 else 3, maxticks=max(ticks, 5))
            ax.xaxis_date()
            ax.xaxis.set_major_locator(locator)
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        elif self.decades is None:
            ax.locator_params(axis="x", nbins=ticks)
        else:
            powers = self.decades[:: math.ceil(len(self.decades) / ticks)]
            if self.has_zero:
                # Linear below the lowest dose's decade, so that the controls have a true place.
                ax.set_xscale("symlog", linthresh=10.0 ** powers[0], linscale=0.8 * powers.step)
            else:
                ax.set_xscale("log")
            places = [0.0] * self.has_zero + [10.0**power for power in powers]
            ax.xaxis.set_major_locator(ticker.FixedLocator(places))
            ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
            ax.xaxis.set_minor_formatter(ticker.NullFormatter())

    def steps(self, ax: Axes, x: Floats) -> Floats:
        """Return places from the least x to the greatest, evenly spaced on the page."""
        scale, ends = ax.xaxis.get_transform(), np.array([x.min(), x.max()])
        low, high = scale.transform(ends)
        return np.asarray(
            np.clip(scale.inverted().transform(np.linspace(low, high, _STEPS)), *ends)
        )

    def rows_at(self, places: Floats, like: Chunk, row: int = 0) -> Chunk:
        """Return new rows at these places, with the factor levels of one old row."""
        values = (places - self._epoch).reshape(-1, *like.values[self.column].shape[1:])
        labels = {name: old[np.full(len(places), row)] for name, old in like.labels.items()}
        return Chunk({self.column: values}, labels, RowNames(range(len(places))))
