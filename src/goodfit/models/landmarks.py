"""Features of each group's points, from which the curve library guesses its start values."""

from typing import Any, NamedTuple


class Landmarks(NamedTuple):
    """Each is an array with a value for each group, or a number if there is only one."""

    low: Any  # of x
    high: Any
    lowest_dose: Any  # the least positive x
    half: Any  # where y is about halfway between its extremes
    half_dose: Any  # the same, on a log scale
    peak: Any  # where y is furthest from zero
    peak_width: Any

    @property
    def span(self) -> Any:
        return self.high - self.low

    def dose_at(self, share: float) -> Any:
        """Return the dose at this share of the positive range, on a log scale."""
        return self.lowest_dose * (self.high / self.lowest_dose) ** share
