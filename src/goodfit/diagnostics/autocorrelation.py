"""Are neighbouring errors independent?"""

import numpy as np

from goodfit import findings as kinds
from goodfit.diagnostics.outcome import LEVEL, Outcome, failed, passed, too_few
from goodfit.diagnostics.residuals import Residuals
from goodfit.errors import p_text
from goodfit.families import distributions

_LEAST_DF = 6
# A smaller correlation than this is not worth a warning.
_LEAST_CORRELATION = 0.1


def autocorrelation(r: Residuals, name: str) -> Outcome:
    """Durbin and Watson's (1971) test of rows in order, by its exact mean and variance."""
    if r.df < _LEAST_DF:
        return too_few(_LEAST_DF, r.df)
    statistic = float(np.sum(np.diff(r.errors) ** 2))
    steps = np.diff(r.basis, axis=0)
    bends = np.diff(steps, axis=0, prepend=0, append=0)
    df = r.n - r.basis.shape[1]
    first = 2 * (r.n - 1) - np.sum(steps**2)
    second = 2 * (3 * r.n - 4) - 2 * np.sum(bends**2) + np.sum((steps.T @ steps) ** 2)
    spread = np.sqrt(2 * (second - first**2 / df) / (df * (df + 2)))
    p_value = float(distributions.normal_p_value((statistic - first / df) / spread))
    correlation = float(r.errors[1:] @ r.errors[:-1])
    message = (
        f"Along {name!r}, neighbouring residuals have a correlation of {correlation:.2g} "
        f"(Durbin-Watson {statistic:.3g}, {p_text(p_value)})."
    )
    if not (p_value < LEVEL and abs(correlation) > _LEAST_CORRELATION):
        return passed(statistic, p_value, message, slight=True)
    edges = np.concatenate([[0], np.flatnonzero(np.diff(r.errors > 0)) + 1, [r.n]])
    longest = np.diff(edges).argmax()
    evidence = r.evidence(np.arange(edges[longest], edges[longest + 1]))
    finding = kinds.AUTOCORRELATION.found(message, along=name, correlation=correlation, **evidence)
    return failed(statistic, p_value, finding)
