"""The R² of statsmodels' linear mixed models.

They are Nakagawa and Schielzeth's (2013), with Johnson's (2014) extension to random slopes.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.adapters.foreign import Foreign
from goodfit.findings import Severity
from goodfit.metrics.moments import Variances


def variances(result: Any) -> Variances:
    """The random part is the mean over the rows of zᵀΣz, for a row's random design z."""
    model, random = result.model, 0.0
    if model.k_re:
        random += float(np.sum(model.exog_re @ np.asarray(result.cov_re) * model.exog_re))
    for variance, blocks in zip(result.vcomp, model.exog_vc.mats, strict=True):
        # A block is one group's design, and may be sparse.
        squares = (b.multiply(b) if hasattr(b, "multiply") else np.square(b) for b in blocks)
        random += float(variance * sum(np.asarray(block.sum()).sum() for block in squares))
    fixed = np.var(model.exog @ np.asarray(result.fe_params), ddof=1)
    return Variances(float(fixed), random / len(model.endog), float(result.scale))


def fitted(result: Any) -> tuple[Any, bool]:
    """Return the fitted values, and whether they include the random effects."""
    try:
        return np.asarray(result.fittedvalues), True
    except (ValueError, np.linalg.LinAlgError):  # their covariance is singular
        return np.asarray(result.predict()), False


def describe(foreign: Foreign, result: Any, with_random: bool) -> Foreign:
    parts = variances(result)
    marginal, conditional = parts.fixed / sum(parts), 1 - parts.residual / sum(parts)

    def notes(with_random: bool) -> tuple[kinds.Finding, ...]:
        used = "with each group's own effects" if with_random else "from the fixed part alone"
        named = kinds.AS_FITTED.found(
            f"This mixed model's marginal R² (fixed part) is {marginal:.3f}, and its conditional "
            f"R² (fixed and random parts) is {conditional:.3f}. The plain R² is that of "
            f"predictions {used}.",
            advice="Report r2_marginal and r2_conditional.",
        )
        doubt = kinds.AS_FITTED.found(
            "statsmodels did not converge, so the variances behind both R² are in doubt.",
            advice="Refit with another method=, or with fewer random effects.",
            severity=Severity.WARNING,
        )
        return (named,) if getattr(result, "converged", True) else (named, doubt)

    return replace(
        foreign,
        params=dict(
            zip(result.model.exog_names, np.asarray(result.fe_params).tolist(), strict=False)
        ),
        reason="its rows are not independent; take those from the statsmodels result",
        variances=parts,
        notes=(*foreign.notes, *notes(with_random)),
        new_row_notes=notes(False),
    )
