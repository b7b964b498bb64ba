"""The family, link and scale of a statsmodels result, in goodfit's terms."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from goodfit.adapters.foreign import Foreign
from goodfit.adapters.statsmodels_rows import FittedRows
from goodfit.families.continuous import GAMMA
from goodfit.families.counts import BINOMIAL, NEGATIVE_BINOMIAL, POISSON
from goodfit.families.family import Family
from goodfit.families.links import LINKS
from goodfit.families.normal import GAUSSIAN, KNOWN_ERRORS

_FAMILIES = {
    "Gaussian": GAUSSIAN,
    "Poisson": POISSON,
    "Binomial": BINOMIAL,
    "Gamma": GAMMA,
    "NegativeBinomial": NEGATIVE_BINOMIAL,
}
_MODELS = {
    "OLS": (GAUSSIAN, "identity"),
    "WLS": (GAUSSIAN, "identity"),
    "Logit": (BINOMIAL, "logit"),
    "Probit": (BINOMIAL, "probit"),
    "Poisson": (POISSON, "log"),
    "NegativeBinomial": (NEGATIVE_BINOMIAL, "log"),
    "NegativeBinomialP": (NEGATIVE_BINOMIAL, "log"),
}
_POWERS = {1: "identity", -1: "inverse"}


def with_family(foreign: Foreign, result: Any, rows: FittedRows) -> tuple[Foreign, str | None]:
    """Return the model in its own family, and any reason why goodfit cannot fit the like."""
    model, kind = result.model, type(result.model).__name__
    family, link = _family_and_link(model)
    if isinstance(family, str):
        return foreign, family
    own = replace(foreign, family=family, link=LINKS.get(link))
    if family == BINOMIAL:
        own = _with_trials(own, rows)
    if family == NEGATIVE_BINOMIAL:
        own = _with_theta(own, result)
        if not own.further > 0:
            return foreign, "its alpha is negative; fit a Poisson model instead"
    if own.trials is None and not _suits(family, own.y, whole=False):
        return foreign, f"y has values that the {family.name} family cannot give"
    own = _with_scale(own, result)
    if kind not in (*_MODELS, "GLM"):
        return own, f"a {kind} is not a plain maximum-likelihood fit"
    if link not in LINKS:
        return own, f"goodfit has no {link} link; refit it with one of {', '.join(LINKS)}"
    if own.trials is None and not _suits(family, own.y, whole=True):
        return own, "y is not whole numbers; fit the counts, with their exposure or trials"
    return own, None


def _family_and_link(model: Any) -> tuple[Family | str, str]:
    """In place of a family that goodfit lacks, return the reason."""
    kind = type(model).__name__
    if kind in _MODELS:
        linear = getattr(model, "loglike_method", None) == "nb1"
        if linear or getattr(model, "parameterization", 2) != 2:
            return "goodfit's negative binomial is NB2; refit it as that", ""
        return _MODELS[kind]
    if not hasattr(getattr(model, "family", None), "link"):
        return f"goodfit has no likelihood for a {kind}", ""
    name, link = type(model.family).__name__, model.family.link
    own = _POWERS.get(getattr(link, "power", 0), type(link).__name__.lower())
    return _FAMILIES.get(name, f"goodfit has no {name} family"), own


def _suits(family: Family, y: Any, whole: bool) -> bool:
    return not any(faults.any() for faults, _ in family.faults(np.asarray(y, float), whole))


def is_whole(values: Any) -> bool:
    return bool(np.allclose(values, np.rint(values), 1e-12, 0))


def _with_trials(foreign: Foreign, rows: FittedRows) -> Foreign:
    """statsmodels holds proportions. Their trials come from a second column, or as weights."""
    trials, weights = rows.take(getattr(rows.model, "n_trials", None)), foreign.weights
    if trials is None or (trials == 1).all():
        if weights is None or _suits(BINOMIAL, foreign.y, whole=True):
            return foreign
        trials, weights = weights, None
    if not (
        _suits(BINOMIAL, foreign.y, False) and is_whole(trials) and is_whole(foreign.y * trials)
    ):
        return replace(foreign, weights=trials * (1 if weights is None else weights))
    return replace(foreign, y=np.rint(foreign.y * trials), trials=np.rint(trials), weights=weights)


def _with_theta(foreign: Foreign, result: Any) -> Foreign:
    model = result.model
    if hasattr(model, "family"):
        alpha = model.family.alpha
    elif getattr(model, "loglike_method", None) == "geometric":
        alpha = 1.0
    else:
        alpha = float(np.asarray(result.params)[-1])
        return replace(foreign, further=1 / alpha if alpha else math.inf)
    return replace(foreign, further=1 / float(alpha), holds_further=True).noting(
        f"alpha was given as {alpha:.4g}, so theta is held at {1 / alpha:.4g} and AIC does not "
        "charge for it.",
        advice="To estimate it, fit statsmodels' NegativeBinomial model.",
    )


def _with_scale(foreign: Foreign, result: Any) -> Foreign:
    """The model's `scaletype` is that of its latest fit, so the result's own scale is judged."""
    family, is_glm = foreign.family, type(result.model).__name__ == "GLM"
    fixed = getattr(result, "cov_type", "") in ("fixed scale", "fixed_scale")
    if not ((is_glm or fixed) and hasattr(result, "scale")):
        return foreign
    scale, df = float(result.scale), float(result.df_resid)
    if not 0 < scale < math.inf or (family.known_dispersion and scale == 1):
        return foreign
    by_pearson, by_deviance = (
        not fixed and math.isclose(scale * df, getattr(result, total), rel_tol=1e-6)
        for total in ("pearson_chi2", "deviance")
    )
    fixed = not (by_pearson or by_deviance)
    if family == GAUSSIAN:
        if not fixed:
            return foreign
        weights = np.ones(len(foreign.y)) if foreign.weights is None else foreign.weights
        return replace(foreign, family=KNOWN_ERRORS, weights=weights / scale).noting(
            f"The scale was fixed at {scale:.4g}, so the errors are taken as known.", scale=scale
        )
    if family == GAMMA:
        foreign = replace(foreign, further=1 / scale, holds_further=fixed)
        if by_pearson:
            return foreign
    how = "fixed at" if fixed else "estimated as"
    return replace(foreign, scale=(math.sqrt(scale), math.inf if fixed else df)).noting(
        f"The scale was {how} {scale:.4g}. Standard errors, intervals and tests allow for it"
        + ("; AIC, the checks and bands for new counts do not." if family.is_discrete else "."),
        scale=scale,
    )
