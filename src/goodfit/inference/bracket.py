"""Closing in on the end of a profile interval, by the Illinois variant of false position."""

from dataclasses import dataclass


@dataclass
class Bracket:
    """`near` passes the test, with a negative excess, and `far` fails it."""

    near: float
    near_excess: float
    far: float
    far_excess: float
    last_side: int = 0

    def trial(self, bisect: bool = False) -> float:
        """Return the next value to try; the middle, if the far one gives nothing to go by."""
        smooth = self.far_excess < 1e3 and not bisect
        share = self.near_excess / (self.near_excess - self.far_excess) if smooth else 0.5
        return self.near + share * (self.far - self.near)

    def narrow(self, value: float, excess: float) -> None:
        side = 1 if excess > 0 else -1
        kept = 0.5 if side == self.last_side else 1.0
        if side > 0:
            self.far, self.far_excess, self.near_excess = value, excess, self.near_excess * kept
        else:
            self.near, self.near_excess, self.far_excess = value, excess, self.far_excess * kept
        self.last_side = side
