"""The family to try, where normal errors fail their checks."""

from dataclasses import replace

import numpy as np

from goodfit.diagnostics.outcome import Outcome
from goodfit.diagnostics.residuals import Residuals
from goodfit.families.normal import GAUSSIAN

_SCATTER_CHECKS = "unequal-variance", "non-normal", "outlier"
# The variance over the mean: below the first these are no counts, above the second no Poisson's.
_POISSON_DISPERSIONS = 0.5, 1.5


def _of_values(r: Residuals) -> tuple[str, str] | None:
    """Return the family that the observed values call for, and what they are."""
    if not r.solution.response.expression.bare_column:
        return None
    y, fitted = r.solution.response(r.chunk), r.solution.predict(r.chunk)
    if ((y == 0) | (y == 1)).all():
        return "binomial", "These are yes/no outcomes"
    if y.min() < 0 or y.max() > 2**53 or (y != np.rint(y)).any():
        return None
    errors = y - fitted
    dispersion = errors @ errors / r.df / y.mean()
    # The scatter of counts grows with them, and leans upwards.
    if not (np.abs(errors) @ (fitted - fitted.mean()) > 0 or np.sum(errors**3) > 0):
        return None
    if _POISSON_DISPERSIONS[0] < dispersion <= _POISSON_DISPERSIONS[1]:
        return "poisson", "If these are counts"
    if dispersion > _POISSON_DISPERSIONS[1] and y.min() < 0.3 * y.mean():
        return "negative-binomial", "If these are counts"
    return None


def with_family_advice(r: Residuals, outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
    failed = {name: one.finding for name, one in outcomes.items() if one.finding}
    if r.given or r.solution.family != GAUSSIAN or not failed:
        return outcomes
    found = _of_values(r)
    for name, finding in failed.items():
        heavy = (
            name == "outlier"
            or finding.evidence.get("excess_kurtosis", 0)
            > 1 + 4 * finding.evidence.get("skewness", 0) ** 2 / 3
        )
        if found and found[0] == "binomial":
            family, advice = found[0], f"{found[1]}: refit with family='binomial'."
        elif found and name in _SCATTER_CHECKS:
            family = found[0]
            advice = f"{found[1]}, refit with family={family!r}. Otherwise: {finding.advice}"
        elif heavy and "unequal-variance" not in failed and not r.solution.rows.selection.following:
            family, advice = (
                "student-t",
                f"{finding.advice} Or refit with family='student-t', which discounts such rows.",
            )
        else:
            continue
        better = replace(finding, advice=advice, evidence={**finding.evidence, "family": family})
        outcomes[name] = outcomes[name]._replace(finding=better)
    return outcomes
