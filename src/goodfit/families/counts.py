"""Counts of events, and of successes out of trials."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from goodfit.arrays import Bools, Floats
from goodfit.families.distributions import special
from goodfit.families.family import Family, divergence
from goodfit.frozen import Frozen

# A larger theta cannot be told from infinity, in the data or in float64.
MOST_THETA = 1e8


def _fractional(y: Floats) -> Bools:
    return np.asarray(np.abs(y - np.rint(y)) > 1e-9 * np.abs(y))


class Poisson(Family):
    name, title = "poisson", "Poisson counts"
    known_dispersion = is_discrete = True
    link, mean_range = "log", (0.0, math.inf)
    variance, deviance, natural, start = "m", f"2*m*{divergence('y/m')}", "log(m)", "y + 0.1"
    others: Mapping[str, str] = Frozen(m="max(mu, floor)", skew="1/m")

    def faults(self, y: Floats, whole: bool) -> Iterator[tuple[Bools, str]]:
        yield (
            y < 0,
            "A count cannot be negative. Fit the raw counts, with any background in the model.",
        )
        if whole:
            yield (
                _fractional(y),
                (
                    "A count is a whole number. For a rate, fit the count and add "
                    "offset(log(exposure)); for a positive amount, use family='gamma'."
                ),
            )

    def log_density(self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        return np.asarray(w * (special().xlogy(y, mu) - mu - special().gammaln(y + 1)))

    def tails(
        self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0
    ) -> tuple[Floats, Floats]:
        return np.where(y > 0, special().gammaincc(y, mu), 0), special().gammainc(y + 1, mu)

    def quantile(self, chance: Any, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        return np.asarray(special().pdtrik(chance, mu))


POISSON = Poisson()


class NegativeBinomial(Poisson):
    name, title = "negative-binomial", "negative binomial counts"
    further, pilot, most_further = "theta", POISSON, MOST_THETA
    variance = "m + m*m/a"
    # Two positive terms, so that nothing cancels however large the mean or theta is.
    deviance = f"2*(m*{divergence('y/m*ratio')} + theta*{divergence('ratio')})/ratio"
    others = Frozen(m="max(mu, floor)", theta="min(a, 1e100)", ratio="(m + theta)/(y + theta)")
    natural = "log(m) - log1p(m/a)"  # less ln theta, which cancels wherever it is used

    def log_density(self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        ways = -np.log(y + a) - special().betaln(a, y + 1)
        own = ways - a * np.log1p(mu / a) + special().xlogy(y, mu / (a + mu))
        return np.where(a < np.inf, w * own, super().log_density(y, mu, w, a))

    def tails(
        self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0
    ) -> tuple[Floats, Floats]:
        a = np.minimum(a, MOST_THETA)
        below = np.where(y > 0, special().betainc(a, y, a / (a + mu)), 0)
        return below, special().betainc(y + 1, a, mu / (a + mu))

    def quantile(self, chance: Any, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        a = np.minimum(a, MOST_THETA)
        return np.asarray(special().nbdtrik(chance, a, a / (a + mu)))

    def further_guess(self, y: Floats, mu: Floats, w: Any) -> Sequence[Floats]:
        # The second sum is the slope of the likelihood at the Poisson end.
        return w * mu * mu, w * ((y - mu) ** 2 - y)

    def further_slopes(self, y: Floats, mu: Floats, w: Any, a: Any) -> Sequence[Floats]:
        psi, zeta = special().psi, special().zeta
        first = psi(y + a) - psi(a) - np.log1p(mu / a) + (mu - y) / (mu + a)
        second = zeta(2, y + a) - zeta(2, a) + mu / (a * (mu + a)) - (mu - y) / (mu + a) ** 2
        return w * a * first, w * a * (first + a * second)


class Binomial(Family):
    """y is a proportion, and its weight includes its trials."""

    name, title = "binomial", "binomial outcomes"
    known_dispersion = is_discrete = is_binomial = True
    link, mean_range = "logit", (0.0, 1.0)
    variance, natural, start = "m*rest", "log(m/rest)", "(w*y + 0.5)/(w + 1)"
    deviance = f"2*(m*{divergence('y/m')} + rest*{divergence('(1 - y)/rest')})"
    others = Frozen(
        m="min(max(mu, floor), 1 - floor)",
        rest="min(max(1 - mu, floor), 1 - floor)",
        skew="(rest - m)/variance",
    )

    def faults(self, y: Floats, whole: bool) -> Iterator[tuple[Bools, str]]:
        yield (
            (y != 0) & (y != 1) if whole else (y < 0) | (y > 1),
            (
                "An outcome is 0 or 1, or true or false. For successes out of several trials, give "
                "their count as y, and the number of trials in trials=."
            ),
        )

    def log_density(self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        own = w * (special().xlogy(y, mu) + special().xlog1py(1 - y, -mu))
        if np.ndim(trials) == 0:
            return np.asarray(own)
        ways = -np.log1p(trials) - special().betaln(trials * y + 1, trials * (1 - y) + 1)
        return np.asarray(own + w / trials * ways)

    def tails(
        self, y: Floats, mu: Floats, w: Any, a: Any, trials: Any = 1.0
    ) -> tuple[Floats, Floats]:
        wins, betainc = np.rint(y * trials), special().betainc
        below = np.where(wins > 0, betainc(trials - wins + 1, wins, 1 - mu), 0)
        return below, np.where(wins < trials, betainc(wins + 1, trials - wins, mu), 0)

    def quantile(self, chance: Any, mu: Floats, w: Any, a: Any, trials: Any = 1.0) -> Floats:
        return np.asarray(special().bdtrik(chance, trials, np.clip(mu, 1e-12, 1 - 1e-12)) / trials)


NEGATIVE_BINOMIAL, BINOMIAL = NegativeBinomial(), Binomial()
