"""Shapley (LMG) shares of R²: each term's gain, averaged over the orders in which terms can enter.

An interaction enters only after its margins, so the shares do not depend on reference levels.
The method is that of Lindeman, Merenda and Gold (1980).
"""

import math

import numpy as np

from goodfit.arrays import Bools, Floats
from goodfit.inference.anova import TermSums
from goodfit.solvers.linear.solution import LinearSolution
from goodfit.solvers.linear.solve import solve_linear

MOST_EXACT_TERMS = 15


def shapley(solution: LinearSolution, seed: int) -> tuple[Floats, Floats]:
    """Return the shares, and their standard errors from sampling orders: zero when exact."""
    design = solution.mean.free_of_references()
    if design.terms != solution.mean.terms:
        rows = solution.rows.checked()
        solution = solve_linear(solution.model, solution.response, design, rows)
    sums = TermSums(solution)
    if len(sums.terms) <= MOST_EXACT_TERMS:
        return _exact(sums), np.zeros(len(sums.terms))
    pairs = int(np.clip(2e9 / (len(sums.solution.names) + 2) ** 3, 10, 2000))
    places = _random_places(sums, pairs, np.random.default_rng(seed))
    draws = sums.gains(places).reshape(2, pairs, -1).mean(axis=0)
    return draws.mean(axis=0), draws.std(axis=0, ddof=1) / math.sqrt(pairs)


def _explained(sums: TermSums, members: Bools) -> Floats:
    """Return the R² of every subset of the terms.

    One order of entry yields a whole chain of subsets. Greene and Kleitman's bracket matching gives
    a chain through each middle-sized subset, and together these chains cover all the others.
    """
    middle = members[members.sum(axis=1) == members.shape[1] // 2]
    depth = np.cumsum(np.where(middle, -1, 1), axis=1)
    lowest_before = np.minimum.accumulate(np.pad(depth, ((0, 0), (1, 0))), axis=1)[:, :-1]
    lowest_after = np.minimum.accumulate(depth[:, ::-1], axis=1)[:, ::-1]
    unmatched = np.where(middle, depth < lowest_before, depth <= lowest_after)
    orders = np.argsort(np.where(unmatched, 1, 2 * ~middle), axis=1, kind="stable")
    gains = np.take_along_axis(sums.gains(np.argsort(orders, axis=1)), orders, axis=1)
    explained = np.zeros(len(members))
    explained[np.cumsum(1 << orders, axis=1)] = np.cumsum(gains, axis=1)
    return explained


def _exact(sums: TermSums) -> Floats:
    count = len(sums.terms)
    subsets = np.arange(1 << count)
    members = (subsets[:, None] >> np.arange(count) & 1).astype(bool)
    allowed = ~((members @ sums.within.T.astype(float) > 0) & ~members).any(axis=1)
    explained, toggled = _explained(sums, members), subsets[:, None] ^ 1 << np.arange(count)
    # How many allowed orders lead up to each subset, and on from it.
    before, after, sizes = np.zeros(len(subsets)), np.zeros(len(subsets)), members.sum(axis=1)
    before[0] = after[-1] = 1
    for size in range(1, count + 1):
        rising, falling = allowed & (sizes == size), allowed & (sizes == count - size)
        before[rising] = (before[toggled[rising]] * members[rising]).sum(axis=1)
        after[falling] = (after[toggled[falling]] * ~members[falling]).sum(axis=1)
    gains = after[toggled] * (explained[toggled] - explained[:, None]) * ~members
    return np.asarray(before @ gains / before[-1])


def _random_places(sums: TermSums, pairs: int, chance: np.random.Generator) -> Floats:
    """Return each term's place in 2·pairs orders, drawn uniformly from those allowed."""
    if not sums.within.any():
        # An order and its reverse err in opposite directions.
        places = chance.random((pairs, len(sums.terms)))
        return np.concatenate([places, 1 - places])
    degrees = np.array([len(term.variables) for term in sums.terms])
    places = (degrees - chance.random((2 * pairs, len(degrees)))) / degrees.max()
    # Gibbs sampling: each term in turn moves to anywhere between its margins and its heirs.
    for _ in range(60):
        for term in range(len(degrees)):
            low = places[:, sums.within[:, term]].max(axis=1, initial=0)
            places[:, term] = chance.uniform(
                low, places[:, sums.within[term]].min(axis=1, initial=1)
            )
    return np.asarray(places)
