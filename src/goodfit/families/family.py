"""What an assumption about the scatter decides.

A family is mostly arithmetic on a row's value y, its mean mu, its prior weight w and the family's
further parameter a. It is written as text, which the solvers' kernels interpret, so a new family
needs no new kernel. In it e is y - mu, and m is mu kept a `floor` inside the family's range.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from goodfit.arrays import Bools, Floats
from goodfit.frozen import Frozen, lazy


class Family(ABC):
    name: str
    title: str  # in a sentence
    further: str | None = None  # a parameter that is estimated beside the mean's own
    is_least_squares = False
    known_dispersion = False  # so that tests use z and χ², not t and F
    is_discrete = False
    is_binomial = False  # so that y is a proportion, and its mean a probability
    has_deviance = True
    link = "identity"  # of a formula, by default
    mean_range = -math.inf, math.inf
    # If the further parameter moves the estimates: the family whose fit is the place to start.
    pilot: "Family | None" = None
    least_weight = 0.0  # a row whose deviance_weight is a smaller share of w counts as discounted
    most_further = math.inf  # beyond this it is infinite

    variance = "1"  # at a weight and a dispersion of 1
    deviance = "(y - m)^2"  # of one row, likewise
    natural = "m"  # the natural parameter
    start = "y"  # a mean to start from
    others: Mapping[str, str] = Frozen()  # further definitions, and any that replace those below

    @lazy
    def definitions(self) -> tuple[tuple[str, str], ...]:
        usual = {
            "e": "y - mu",
            "m": "mu",
            "variance": self.variance,
            "deviance": self.deviance,
            "natural": self.natural,
            "start": self.start,
            "information": "w/variance",
            "step_weight": "information",
            "pull": "step_weight*e",  # half the loss's slope, downhill
            "deviance_weight": "w",
            # Beyond the floor the loss goes on as a parabola, which leads a descent back inside.
            "loss": "w*(deviance + (m - mu)*(2*y - mu - m)/variance)",
            "skew": "0",  # the slope of the variance, over the variance
        }
        return tuple({**usual, **self.others}.items())

    @property
    def expected(self) -> "Family":
        """The same family, with its steps weighted by the information, which gives the errors."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def within_range(self, mu: Floats) -> Floats:
        return mu if self.mean_range[0] == -math.inf else np.clip(mu, *self.mean_range)

    def faults(self, y: Floats, whole: bool) -> Iterator[tuple[Bools, str]]:
        """Yield the values that the family cannot have given, and what to do about them.

        Unless `whole`, fractions are taken for rates or proportions.
        """
        return iter(())

    @abstractmethod
    def log_density(self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        """Return each row's complete log-likelihood. With `trials`, w includes them."""

    @abstractmethod
    def tails(
        self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0
    ) -> tuple[Floats, Floats]:
        """Return the chances of a value below y, and of one above it."""

    @abstractmethod
    def quantile(self, chance: Any, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        """Return the value with this chance below it; for counts, between whole numbers."""

    def scale(self, pearson: Any, a: Any, n: Any, df: Any) -> Any:
        """Return what standard errors are multiplied by, given the root of Pearson's dispersion."""
        return n * 0 + 1 if self.known_dispersion else pearson

    def further_guess(self, y: Floats, mu: Floats, w: Any) -> Sequence[Floats]:
        """Return two terms for each row. Their sums' ratio estimates the further parameter."""
        raise NotImplementedError

    def further_slopes(self, y: Floats, mu: Floats, w: Any, a: Any) -> Sequence[Floats]:
        """Return each row's first two derivatives of the log-likelihood by ln a."""
        raise NotImplementedError


def divergence(ratio: str) -> str:
    """Return r·ln r - (r - 1), of which deviances are made. In this form it does not cancel."""
    return f"(({ratio})*log(({ratio}) + 1e-300) - (({ratio}) - 1))"
