"""Following one parameter of a curve outwards along its valley, until it fails its test."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from goodfit.arrays import Floats
from goodfit.inference.bracket import Bracket
from goodfit.inference.equivalents import representative
from goodfit.inference.landscape import Landscape, holding

# An end is open if it still passes this many times its expected distance away.
_FAR = 1e12
# From here on, a sudden failure is rounding or overflow and not the data.
_FRAIL, _MOST_DIGITS = 1e5, 250
_MOST_STRIDES = 200


class Walk:
    def __init__(
        self, land: Landscape, j: int, side: int, point: Floats, careful: bool = False
    ) -> None:
        """If `careful`, a point fails too where an equivalent one stands for it."""
        self.land, self.j, self.side, self.careful = land, j, side, careful
        self.bound = float((land.curve.upper if side > 0 else land.curve.lower)[j])
        self.passed = [point]  # in order, outwards

    def limit(self) -> float:
        near, near_excess = float(self.passed[0][self.j]), -1.0
        for value in self._outwards(near):
            if (excess := self._excess(value)) >= 0:
                return self._root(Bracket(near, near_excess, value, excess))
            near, near_excess = value, excess
        return self.bound

    def _outwards(self, value: float) -> Iterator[float]:
        side, origin = self.side, value
        expected = float(self.land.steps[self.j])
        # On a plateau the standard error is far too large to go by.
        stride = min(expected, 4 * abs(value) or expected) / 2
        far = _FAR * (abs(self.land.best[self.j]) + 2 * stride)
        shrink = 0.5
        for count in itertools.count():
            if value == self.bound or (value * side > far and count > 3):
                return
            ahead = value + side * stride
            if value * side < 0 and abs(ahead) * (ahead * value > 0) < shrink * abs(value):
                # Many curves change their nature at zero, so it is approached by factors first.
                if abs(value) > abs(origin) / _FAR**1.5:
                    ahead, shrink = value * shrink, max(shrink * 0.7, 0.02)
                    stride = min(stride, expected)
                else:
                    stride = min(expected, abs(origin)) / 8
                    ahead = side * stride
            else:
                stride *= 1.25 if count < 2 else 2 if count < 8 else 5
            value = min(ahead, self.bound) if side > 0 else max(ahead, self.bound)
            yield value

    def _excess(self, value: float) -> float:
        """Return τ/t - 1 at this value: negative inside the interval, and nearly linear."""
        land, j = self.land, self.j
        limits = holding(land.curve, j, value)
        starts = self._along_the_wave(value)[None] if land.curve.periodic else self._starts(value)
        shares, points = land.descend(starts[:1], limits)
        if shares[0] >= 1 and len(starts) > 1:
            more = land.descend(starts[1:], limits)
            shares, points = np.append(shares, more[0]), np.vstack([points, more[1]])
        share, point = shares.min(), points[shares.argmin()]
        if share < 1:
            if self.careful and has_slipped(land, j, point):
                return math.inf
            self.passed.append(point)
        return math.sqrt(max(share, 0)) - 1

    def _starts(self, value: float) -> Floats:
        """Return the last point that passed, and where its path leads on two scales."""
        j, last = self.j, self.passed[-1]
        if len(self.passed) == 1:
            return np.array([last, last + self.land.tangent(j, last) * (value - last[j])])
        before = self.passed[-2]
        straight = last + (last - before) * (value - last[j]) / (last[j] - before[j])
        powers = last * (last / before) ** (np.log(value / last[j]) / np.log(last[j] / before[j]))
        starts = np.array([powers, last, straight])
        return np.where(np.isfinite(starts), starts, last)

    def _along_the_wave(self, value: float) -> Floats:
        """Return a start in the same valley: the next lies only one period away."""
        land, j, point = self.land, self.j, self.passed[-1]
        shares = 0.5 ** np.arange(12)
        for _ in range(_MOST_STRIDES):
            starts = point + np.outer(shares * (value - point[j]), land.tangent(j, point))
            close = land.factors(starts[:1])[0] < 4
            if close[0] or not (close := land.factors(starts)[0] < 4).any():
                break
            start = starts[close.argmax()]
            rises, points = land.descend(start[None], holding(land.curve, j, start[j]))
            point = points[0]
            if rises[0] > 2:
                break
        return np.asarray(point + (value - point[j]) * land.tangent(j, point))

    def _root(self, bracket: Bracket) -> float:
        """A profile that takes many turns has a jump, which bisection finds sooner."""
        for turn in range(90):
            value = bracket.trial(bisect=turn >= 25)
            if not min(bracket.near, bracket.far) < value < max(bracket.near, bracket.far):
                break
            excess = self._excess(value)
            if abs(excess) < 1e-9 or (turn > 12 and abs(excess) < 1e-5):
                return value
            bracket.narrow(value, excess)
        return self._at_jump(bracket.near, bracket.far)

    def _at_jump(self, near: float, far: float) -> float:
        """Return the limit where the profile jumps over the threshold, and does not cross it."""
        land, j, last = self.land, self.j, self.passed[-1]
        if land.factors(last[None])[0][0] < 0.99:
            size = abs(land.best[j])
            step = min(land.steps[j], size or np.inf)
            overflows = (np.abs(np.log10(np.abs(last[last != 0]))) > _MOST_DIGITS).any()
            if near * self.side > _FRAIL * (size + step):
                return self.bound
            if abs(near) * (10 if overflows else _FRAIL) < size and not land.curve.kinked[j]:
                return float(np.clip(0.0, land.curve.lower[j], land.curve.upper[j]))
            if overflows and abs(near - land.best[j]) > 3 * step:
                return self.bound
        # A step lies at a measured value, which is the neighbour with fewer digits.
        return min(float(near), float(far), key=lambda end: len(repr(end)))


def has_slipped(land: Landscape, j: int, point: Floats) -> bool:
    """Return whether the point is only the image of one with another value of parameter j."""
    other = representative(land, point)[j]
    return bool(abs(other - point[j]) > 1e-3 * min(land.steps[j], abs(point[j])))
