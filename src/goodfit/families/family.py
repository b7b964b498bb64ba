"""What an assumption about the scatter decides: weights, likelihood, and the kind of test."""

import math
from abc import ABC, abstractmethod
from typing import Any

from goodfit.arrays import Floats


class Family(ABC):
    name: str
    further_params: tuple[str, ...]  # estimated beside the mean's own, and counted in k

    @abstractmethod
    def log_likelihood(self, n: Any, log_variance: Any, log_weights: Any) -> Any:
        """Return the greatest log-likelihood, given ln(RSS/n) and the sum of ln w."""

    @abstractmethod
    def scale(self, sigma: Any) -> Any:
        """Return the root of the dispersion that standard errors are multiplied by."""

    @abstractmethod
    def test_df(self, df_resid: Any) -> Any:
        """Return the degrees of freedom of t and F tests; infinite for z and χ²."""

    @abstractmethod
    def working_weights(self, weights: Floats | None) -> Floats | None:
        """Return each row's information about its mean, from its prior weight. None is equal."""


class Gaussian(Family):
    """Normal errors of unknown size."""

    name = "gaussian"
    further_params = ("sigma",)

    def log_likelihood(self, n: Any, log_variance: Any, log_weights: Any) -> Any:
        return -n / 2 * (math.log(math.tau) + log_variance + 1) + log_weights / 2

    def scale(self, sigma: Any) -> Any:
        return sigma

    def test_df(self, df_resid: Any) -> Any:
        return df_resid

    def working_weights(self, weights: Floats | None) -> Floats | None:
        return weights


GAUSSIAN = Gaussian()
