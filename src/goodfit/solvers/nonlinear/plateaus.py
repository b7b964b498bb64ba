"""Flat data under a dose-response curve: no effect, or the full effect at every dose?"""

from typing import NamedTuple

import numpy as np

from goodfit.arrays import Bools, Floats
from goodfit.models.curve import Curve


class Plateaus(NamedTuple):
    """The levels that were fixed, with NaN for one that is fitted."""

    untreated: float
    treated: float
    # False if the sign of the slope is free. The curve is then read as falling from its top.
    directed: bool

    @classmethod
    def of(cls, curve: Curve) -> "Plateaus | None":
        """Return None unless the curve is one library entry that runs between two levels."""
        form = curve.form
        if len(form.components) != 1 or not (entry := form.components[0].entry).ends:
            return None
        if not (form.components[0].is_whole and form.components[0].x.bare_column):
            return None

        def level(name: str) -> float:
            if name not in curve.names:
                return float(name)
            at = curve.names.index(name)
            return np.nan if curve.free[at] else float(curve.lower[at])

        first, last = map(level, entry.ends)
        if "hill" not in curve.names:
            return cls(first, last, True)
        at = curve.names.index("hill")
        if curve.lower[at] >= 0 or (curve.upper[at] > 0 and curve.start[at] > 0):
            return cls(first, last, True)
        return cls(last, first, bool(curve.upper[at] <= 0 or curve.start[at] < 0))

    def are_left(self, level: Floats, margin: Floats) -> Bools:
        """Return where a level is clearly not the untreated one, and is near any treated one."""
        away = np.abs(level - self.untreated)
        return np.asarray((away > margin) & ~(away < 3 * np.abs(level - self.treated)))
