"""How many shapes a curve was chosen from.

The shapes that a curve can take, scaled to length 1, form a surface on a sphere. By the tube
formula (Hotelling 1939; Weyl 1939), whose one-dimensional case is Davies' (1987) bound, the chance
that noise comes as close to that surface as the data do is the F test's p-value times the
surface's area over that of a linear model with as many parameters. That ratio is the `looks`.
It has a closed form for each feature that a search can move along x.
"""

import math
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from goodfit.models.curve import Curve
from goodfit.models.expression import Expression

# On uneven rows there is no sampling limit, and the search goes to this many cycles for each row.
MOST_CYCLES = 2.5


class Wave(NamedTuple):
    angle: Expression
    rates: frozenset[str]  # the parameters that set its frequency


class Search(NamedTuple):
    """The features of a curve whose place or frequency is free."""

    waves: tuple[Wave, ...] = ()
    peaks: int = 0
    jumps: int = 0
    corners: int = 0
    bends: int = 0  # other non-linear parameters, such as a rate, or a sigmoid's middle and slope

    @property
    def dimensions(self) -> int:
        """The parameters that the features take, with their heights."""
        return 3 * (len(self.waves) + self.peaks) + 2 * (self.jumps + self.corners)

    def looks(self, places: Any, cycles: Any = None) -> Any:
        """`places` counts the distinct x; `cycles` is the range of frequencies times x's span.

        Without `cycles`, it is the most that a search covers.
        """
        log = np.log(np.maximum(places, 2.0))
        cycles = MOST_CYCLES * places if cycles is None else cycles
        # Two jumps make a box, which can be as narrow as a peak.
        boxes, jumps = divmod(self.jumps, 2)
        sigmoids, rates = divmod(self.bends, 2)
        # The added 1 stands for the edge of each surface.
        areas = (
            # A circle of phases, moved by 2π·sd(x) for each unit of frequency.
            (1 + math.pi / math.sqrt(12) * cycles, len(self.waves)),
            # Centres and widths form a hyperbolic plane, which ends at the spacing of the rows.
            (1 + places / 4, self.peaks + boxes),
            # These change fastest near the ends of x, so their paths grow with its logarithm.
            (1 + log, jumps),
            (1 + math.sqrt(3) / math.pi * log, self.corners),
            (1 + log * log / 16, sigmoids),
            (log / math.pi, rates),
        )
        total = sum(count * np.log(np.maximum(area, 1)) for area, count in areas)
        return np.exp(np.minimum(total, 600))

    def most_looks(self, rows: int) -> float:
        """Return a bound on `looks` that is quick to work out."""
        count = len(self.waves) + self.peaks + self.jumps + self.corners + self.bends
        return math.exp(min(count * math.log(1 + MOST_CYCLES * rows), 600))


def search_of(curve: Curve) -> Search:
    """A shared parameter is chosen by all the groups, so it cannot chase one group's noise."""
    own = curve.names[: len(curve.names) - curve.shared]
    names = frozenset(compress(own, curve.searched.tolist()))
    if curve.form.is_opaque:
        # It could be anything, until its fitted shape has been seen.
        return Search((Wave(curve.form.expression, names),))
    return _search_in(curve.form.expression, names)


@lru_cache(maxsize=512)
def _search_in(expression: Expression, searched: frozenset[str]) -> Search:
    items, varies = expression.items, expression.depends_on("column")
    none: frozenset[str] = frozenset()
    # For each item: its searched parameters; those that scale x in it; those that shift x; and
    # those of an even function of a shifted x, which is a peak once something flattens its sides.
    params: list[frozenset[str]] = []
    scales: list[frozenset[str]] = []
    shifts: list[frozenset[str]] = []
    bowls: list[frozenset[str]] = []
    waves: dict[frozenset[str], Wave] = {}
    found: dict[str, set[frozenset[str]]] = {"peak": set(), "jump": set(), "corner": set()}
    used: set[str] = set()
    for at, (op, args, leaf) in enumerate(items):
        own, scale, shift, bowl = (
            none.union(*(sets[arg] for arg in args)) for sets in (params, scales, shifts, bowls)
        )
        own |= searched & {leaf} if op == "param" else none
        beside = none.union(*(params[a] for a in args if varies[at] and not varies[a]))
        if op in ("*", "/", "^"):
            scale |= beside
        elif op in ("+", "-"):
            shift |= beside
        elif op in ("log", "log2", "log10"):
            shift |= scale
        power = items[args[1]].leaf if op == "^" and items[args[1]].op == "number" else None
        if op in ("abs", "cosh") or (op == "*" and args[0] == args[1]) or power in (2, 4, 6, -2):
            bowl |= shift
        flattens = op in ("exp", "min", "max", "<") or (op == "^" and (power or -1) < 0)
        if op in ("sin", "cos", "tan") and varies[at]:
            if scale:
                waves.setdefault(scale, Wave(expression.part(args[0]), scale))
            used |= own
            own = scale = shift = bowl = none
        elif peak := (bowl if flattens else bowls[args[1]] if op == "/" else none):
            found["peak"].add(peak)
            used |= own
            shift = bowl = none
        elif op in ("<", "min", "max", "abs") and varies[at] and own:
            found["jump" if op == "<" else "corner"].add(shift or own)
            used |= shift or own
        for sets, value in zip(
            (params, scales, shifts, bowls), (own, scale, shift, bowl), strict=True
        ):
            sets.append(value)
    peaks, jumps = found["peak"], found["jump"] - found["peak"]
    corners = found["corner"] - peaks - jumps
    # A wave's damping adds a dimension, and next to no area.
    bends = max(len(searched - used) - len(waves), 0)
    return Search(tuple(waves.values()), len(peaks), len(jumps), len(corners), bends)
