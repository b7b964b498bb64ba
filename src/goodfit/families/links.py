"""How a formula's linear predictor eta gives the mean."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from goodfit.arrays import Floats
from goodfit.errors import unknown
from goodfit.families.distributions import special


class Link(NamedTuple):
    name: str
    mean: str  # in eta
    slope: str  # of the mean by eta
    of_mean: Callable[[Floats], Floats]
    mean_range: tuple[float, float] = (-math.inf, math.inf)
    # Beyond these values of eta, float64 cannot tell the mean from the end of its range.
    limits: tuple[float, float] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return link_named, (self.name,)

    @property
    def definitions(self) -> tuple[tuple[str, str], ...]:
        eta = "min(max(linear, {}), {})".format(*self.limits) if self.limits else "linear"
        return ("eta", eta), ("mu", self.mean), ("slope", self.slope)


_LINKS = (
    Link("identity", "eta", "1", lambda mu: mu),
    Link("log", "exp(eta)", "mu", np.log, (0, math.inf), (-700, 700)),
    Link(
        "logit",
        "1/(1 + exp(-eta))",
        "mu*mu*exp(-eta)",
        lambda mu: special().logit(mu),
        (0, 1),
        (-300, 34),
    ),
    Link(
        "probit",
        "erfc(-eta/sqrt(2))/2",
        f"exp(-eta*eta/2)/sqrt({math.tau})",
        lambda mu: special().ndtri(mu),
        (0, 1),
        (-25, 7.8),
    ),
    Link(
        "cloglog",
        "-expm1(-exp(eta))",
        "exp(eta - exp(eta))",
        lambda mu: np.log(-np.log1p(-mu)),
        (0, 1),
        (-300, 3.5),
    ),
    Link("inverse", "1/eta", "-mu*mu", lambda mu: 1 / mu),
)
LINKS = {link.name: link for link in _LINKS}
IDENTITY = LINKS["identity"]


def link_named(name: str) -> Link:
    if str(name).lower() not in LINKS:
        raise unknown("link", str(name), list(LINKS))
    return LINKS[name.lower()]
