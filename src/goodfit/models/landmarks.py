"""Features of each group's points, from which the curve library guesses its start values."""

from functools import cached_property

import numpy as np

from goodfit.kernels.compiled import Floats, Ints


class Landmarks:
    """Each attribute has one value per group. No group is empty, and no order is assumed."""

    def __init__(self, x: Floats, y: Floats, starts: Ints) -> None:
        self._x, self._y, self._firsts, self._sizes = x, y, starts[:-1], np.diff(starts)

    def _mean(self, values: Floats, weights: Floats) -> Floats:
        total = np.add.reduceat(weights * values, self._firsts)
        return np.asarray(total / np.add.reduceat(weights, self._firsts))

    def _per_row(self, values: Floats) -> Floats:
        return np.repeat(values, self._sizes)

    @cached_property
    def low(self) -> Floats:
        return np.minimum.reduceat(self._x, self._firsts)

    @cached_property
    def high(self) -> Floats:
        return np.maximum.reduceat(self._x, self._firsts)

    @cached_property
    def span(self) -> Floats:
        return self.high - self.low

    @cached_property
    def lowest_dose(self) -> Floats:
        if self.low.min() > 0:
            return self.low
        return np.minimum.reduceat(np.where(self._x > 0, self._x, np.inf), self._firsts)

    def dose_at(self, share: float) -> Floats:
        """Return the dose at this share of the positive range, on a log scale."""
        return np.asarray(self.lowest_dose * (self.high / self.lowest_dose) ** share)

    @cached_property
    def _level(self) -> Floats:
        least = np.minimum.reduceat(self._y, self._firsts)
        span = np.maximum.reduceat(self._y, self._firsts) - least
        return (self._y - self._per_row(least)) * self._per_row(1 / span)

    @cached_property
    def _halfway(self) -> Floats:
        return np.square(self._level * (1 - self._level)) + 1e-9

    @cached_property
    def half(self) -> Floats:
        """Where y is about halfway between its extremes."""
        return self._mean(self._x, self._halfway)

    @cached_property
    def half_dose(self) -> Floats:
        doses = np.maximum(self._x, self._per_row(self.lowest_dose))
        return np.exp(self._mean(np.log(doses), self._halfway))

    @cached_property
    def peak(self) -> Floats:
        """Where y is furthest from zero."""
        size = np.abs(self._y)
        return self._mean(
            self._x, (size / self._per_row(np.maximum.reduceat(size, self._firsts))) ** 16
        )

    @cached_property
    def peak_width(self) -> Floats:
        return self._mean(np.abs(self._x - self._per_row(self.peak)), self._halfway)
