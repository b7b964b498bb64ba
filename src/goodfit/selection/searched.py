"""Whether a model's lead is more than its search would gain on noise.

A criterion charges for a frequency, a centre or a break as for any parameter, though each was
chosen from many. So the likelihood ratio is tested as `solvers.nonlinear.effects` tests an effect.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from goodfit.arrays import Floats, Ints, anywhere
from goodfit.families import distributions
from goodfit.metrics import likelihood
from goodfit.metrics.moments import Moments
from goodfit.solvers.nonlinear.searches import Search, search_of
from goodfit.solvers.nonlinear.solution import CurveSolution
from goodfit.solvers.solution import Solution


class Searched(NamedTuple):
    """A model's search for waves, peaks, jumps and corners, by group."""

    dimensions: Floats
    looks: Floats

    @classmethod
    def of(cls, solution: Solution, groups: int) -> "Searched":
        """`groups` is 1 where a grouped fit counts as one model."""
        if not (isinstance(solution, CurveSolution) and search_of(solution.mean).dimensions):
            return cls(np.zeros(groups), np.ones(groups))
        looks, real = solution.looks, solution.converged
        if solution.mean.form.is_opaque:
            # A function whose fit never turns shows no sign of a search.
            real = real & (looks > Search(jumps=1).looks(solution.rows.n))
        dimensions, looks = (
            real * 1.0 * search_of(solution.mean).dimensions,
            np.where(real, looks, 1),
        )
        if groups == len(solution):
            return cls(dimensions, looks)
        product = np.exp(np.minimum(np.log(looks).sum(keepdims=True), 600))
        return cls(dimensions.sum(keepdims=True), product)

    def at(self, groups: slice) -> "Searched":
        return Searched(self.dimensions[groups], self.looks[groups])

    def allow_for(self, p_value: Floats, other: "Searched") -> Floats:
        """Return the p-value of a test against the other model, corrected for the wider search."""
        return np.asarray(np.minimum(p_value * np.maximum(self.looks / other.looks, 1), 1))


def chances_of_leads(
    searches: Sequence[Searched], moments: Sequence[Moments], winners: Ints
) -> Floats:
    """Return, by (group, rival), how often the winner's wider search gains as much from noise.

    It is NaN where the winner searched for no more features than the rival.
    """
    found = np.full((len(winners), len(searches)), np.nan)
    searching = [model for model, own in enumerate(searches) if anywhere(own.dimensions > 0)]
    for model, rival in itertools.product(searching, range(len(searches))):
        further = searches[model].dimensions - searches[rival].dimensions
        if not anywhere(tested := (winners == model) & (further > 0)):
            continue
        t, other = moments[model], moments[rival]
        df, df_error = np.maximum(t.p - other.p, further), likelihood.test_df(t)
        with np.errstate(all="ignore"):
            ratio = np.maximum(2 * (likelihood.loglik(t) - likelihood.loglik(other)), 0)
            gain = ratio if t.family.known_dispersion else np.expm1(ratio / t.n) * df_error
            p_value = distributions.f_p_value(gain / df, df, df_error)
        found[tested, rival] = searches[model].allow_for(p_value, searches[rival])[tested]
    return found
