"""Positive amounts whose scatter grows with them, and measurements with outliers."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from goodfit.arrays import Bools, Floats, where
from goodfit.families.distributions import special
from goodfit.families.family import Family
from goodfit.families.normal import GAUSSIAN
from goodfit.frozen import Frozen


class Gamma(Family):
    name, title, further = "gamma", "gamma errors", "shape"
    link, mean_range = "log", (0.0, math.inf)
    variance, deviance, natural = "m*m", "2*((y/m - 1) - log(y/m))", "-1/m"
    others = Frozen(m="max(mu, floor*y)")

    def faults(self, y: Floats, whole: bool) -> Iterator[tuple[Bools, str]]:
        yield (
            y <= 0,
            (
                "The gamma family is for positive amounts. For counts use family='poisson'; "
                "otherwise try weights='1/fitted^2', which allows any value."
            ),
        )

    def log_density(self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        shape, ratio = a * w, y / mu
        # Stirling's series, where the three terms would cancel.
        front = np.where(
            shape < 1e4,
            shape * np.log(shape) - shape - special().gammaln(shape),
            np.log(shape / math.tau) / 2 - 1 / (12 * shape),
        )
        return np.asarray(front + shape * (np.log(ratio) - (ratio - 1)) - np.log(y))

    def tails(
        self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0
    ) -> tuple[Floats, Floats]:
        shape, scaled = a * w, a * w * np.maximum(y, 0) / mu
        return special().gammainc(shape, scaled), special().gammaincc(shape, scaled)

    def quantile(self, chance: Any, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        return np.asarray(mu * special().gammaincinv(a * w, chance) / (a * w))

    def further_guess(self, y: Floats, mu: Floats, w: Any) -> Sequence[Floats]:
        return np.ones(len(y)), 2 * w * ((y / mu - 1) - np.log(y / mu))

    def further_slopes(self, y: Floats, mu: Floats, w: Any, a: Any) -> Sequence[Floats]:
        shape, half_deviance = a * w, (y / mu - 1) - np.log(y / mu)
        large = shape > 1e4
        gap = np.where(
            large, 0.5 + 1 / (12 * shape), shape * (np.log(shape) - special().psi(shape))
        )
        bend = np.where(large, -0.5, shape * (1 - shape * special().zeta(2, shape)))
        return gap - shape * half_deviance, gap - shape * half_deviance + bend


class StudentT(Family):
    """Student's t on 4 degrees of freedom, as Lange, Little and Taylor (1989) advise."""

    name, title, further = "student-t", "Student's t errors", "scale"
    has_deviance, pilot = False, GAUSSIAN
    least_weight = 5 / 7 * 5 / (4 + 4**2)  # at 4 scales from the fit
    others = Frozen(
        z2="w*(e/a)^2",
        information="5/7*w",
        say="4/(4 + z2)",
        # The loss's own curvature, kept positive. It converges in far fewer steps than reweighting.
        step_weight="1.25*w*say*max(2*say - 1, 0.15)",
        pull="1.25*w*say*e",
        deviance_weight="5/7*1.25*w*say",
        loss="-5*a*a*log(say)",
    )

    @property
    def expected(self) -> Family:
        return _ScoredT()

    def log_density(self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        return np.asarray(
            np.log(0.375 * np.sqrt(w) / a) - 2.5 * np.log1p(w * ((y - mu) / a) ** 2 / 4)
        )

    def tails(
        self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0
    ) -> tuple[Floats, Floats]:
        z = (y - mu) * np.sqrt(w) / a
        return special().stdtr(4, z), special().stdtr(4, -z)

    def quantile(self, chance: Any, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        return np.asarray(mu + special().stdtrit(4, chance) * a / np.sqrt(w))

    def scale(self, pearson: Any, a: Any, n: Any, df: Any) -> Any:
        return a * np.sqrt(n / where(df > 0, df, np.nan))

    def further_guess(self, y: Floats, mu: Floats, w: Any) -> Sequence[Floats]:
        return np.sqrt(w) * np.abs(y - mu), np.ones(len(y))

    def further_slopes(self, y: Floats, mu: Floats, w: Any, a: Any) -> Sequence[Floats]:
        rest = 4 / (4 + w * ((y - mu) / a) ** 2)
        return 4 - 5 * rest, 10 * rest * (rest - 1)


class _ScoredT(StudentT):
    others = Frozen({**StudentT.others, "step_weight": "information"})


GAMMA, STUDENT_T = Gamma(), StudentT()
