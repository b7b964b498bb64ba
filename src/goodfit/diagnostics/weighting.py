"""The weighting that suits the residuals best, in the user's own column names."""

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.cleaning import FITTED
from goodfit.diagnostics.residuals import Residuals

NO_WEIGHTS = "none"
_FORMS = {1: "1/{}", 2: "1/{}^2", 4: "1/{}^4", -1: "{}", -2: "{}^2"}
# In log-likelihood: what a suggestion must gain, and the handicap of one that is less welcome.
_LEAST_GAIN, _HANDICAP = 2.0, 2.0


def spelt(column: str) -> str:
    """Return a column's name as it is written in a model."""
    return column if column.isidentifier() else f"`{column}`"


def _loglik(r: Residuals, log_weights: Floats) -> float:
    """Return the restricted likelihood after a linear step to the fit under other weights."""
    log_weights = log_weights - log_weights.mean()
    change = np.exp(log_weights / 2) / r.roots
    columns = np.column_stack([r.basis, r.errors]) * change[:, None]
    if not np.isfinite(columns).all():
        return -np.inf
    logs = np.log(np.abs(np.diagonal(np.linalg.qr(columns, mode="r"))))
    return float(-r.df * logs[-1] - logs[:-1].sum())


def best_weighting(r: Residuals) -> str | None:
    """Return an expression for weights=, or NO_WEIGHTS; None if nothing simple does better."""
    bases = {axis.column: (axis.values, 0.0) for axis in r.axes if axis.column}
    source = r.solution.rows.source
    if FITTED not in (source.names if source else r.chunk.values):
        # These take iterating, and can swing where the fit nears zero, so a predictor is preferred.
        bases[FITTED] = r.solution.predict(r.chunk), _HANDICAP
    scores = (
        {NO_WEIGHTS: _loglik(r, np.zeros(r.n)) + _HANDICAP} if r.chunk.weights is not None else {}
    )
    for name, (values, handicap) in bases.items():
        if values.min() > 0:
            for power, form in _FORMS.items():
                loglik = _loglik(r, -power * np.log(values))
                scores[form.format(spelt(name))] = loglik - handicap - _HANDICAP * (power == 4)
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] > _loglik(r, 2 * np.log(r.roots)) + _LEAST_GAIN else None
