"""Normal errors, of unknown size or of known size."""

import math
from typing import Any

import numpy as np

from goodfit.arrays import Floats
from goodfit.families.distributions import special
from goodfit.families.family import Family


class Gaussian(Family):
    name, title = "gaussian", "normal errors"
    further: str | None = "sigma"
    is_least_squares = True

    def log_density(self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        return np.asarray(-(w * ((y - mu) / a) ** 2 + np.log(math.tau / w)) / 2 - np.log(a))

    def tails(
        self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0
    ) -> tuple[Floats, Floats]:
        z = (y - mu) * np.sqrt(w) / a
        return special().ndtr(z), special().ndtr(-z)

    def quantile(self, chance: Any, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        return np.asarray(mu + special().ndtri(chance) * a / np.sqrt(w))


class KnownErrors(Gaussian):
    """Each row's weight is one over the square of its standard deviation, so a is 1."""

    title, further, known_dispersion = "known errors", None, True


GAUSSIAN, KNOWN_ERRORS = Gaussian(), KnownErrors()
