"""What a fit says about the choice of its solution: the start, its equivalents and the search."""

from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Floats
from goodfit.errors import listed
from goodfit.rules import Described, Rule
from goodfit.solvers.nonlinear.equivalents import may_have_twins, only_mirrored, twins

_ENOUGH_ROWS = 500


def _other_solutions(s: Any) -> Floats:
    """Return each group's equivalent solution in the form's order, or NaN."""
    curve, found = s.mean, np.full(s.params.shape, np.nan)
    if not (may_have_twins(curve) and s.converged.any()):
        return found
    chunk = s.rows.sample(_ENOUGH_ROWS)
    used = np.diff(chunk.starts) > 0
    params = np.nan_to_num(s.params[used][:, np.argsort(curve.places)], nan=1.0)
    other = twins(curve, curve.columns(chunk), np.unique(chunk.starts), params)
    other[only_mirrored(curve, params, other)] = np.nan
    if curve.shared:
        # One group cannot change what all of them share.
        own = np.isclose(other, params, rtol=1e-6, atol=0)[:, -curve.shared :].all(axis=1)
        other[~own] = np.nan
    found[used] = other[:, curve.places]
    return np.where(s.converged[:, None], found, np.nan)


def _equivalent(s: Any) -> Described:
    other = _other_solutions(s)[0]
    values = dict(zip(s.names, other.tolist(), strict=True))
    changed = s.named(~np.isclose(s.params, other, rtol=1e-6, atol=0))
    shown = listed([f"{name} = {values[name]:.4g}" for name in changed])
    return f"The same curve comes from {shown}, so no such data can choose.", {"other": values}


SEARCH_RULES: tuple[Rule[Any], ...] = (
    Rule(
        kinds.START_REPLACED,
        lambda s: s.minima.replaced & s.converged,
        lambda _: ("A search found a significantly better fit than the start values led to.", {}),
    ),
    Rule(kinds.EQUIVALENT_SOLUTION, lambda s: ~np.isnan(_other_solutions(s)[:, 0]), _equivalent),
    Rule(
        kinds.SEARCH_GAVE_UP,
        lambda s: s.minima.gave_up & s.converged,
        lambda _: ("The search gave up with a pattern left in the residuals.", {}),
    ),
)
