"""The measures of known errors, of the families and of mixed models, and what they mean."""

import math
from typing import Any

from goodfit.errors import counted
from goodfit.metrics.pseudo_r2 import deviance_decomposes
from goodfit.report import digits, scatter

Row = tuple[str, str, str]

TOO_GOOD = 0.99
_PSEUDO_R2 = {
    "r2_mcfadden": "McFadden's 1 - loglik/loglik of a constant",
    "r2_cox_snell": "Cox and Snell's, from the likelihood ratio",
    "r2_nagelkerke": "Nagelkerke's: Cox and Snell's over its maximum",
    "r2_tjur": "Tjur's: mean probability, successes - failures",
}
_FURTHER = {
    "theta": "the variance is mean + mean²/theta",
    "shape": "the variance is mean²/shape",
    "scale": "of Student's t on 4 degrees of freedom",
}


def is_share_of_deviance(result: Any) -> bool:
    return bool(deviance_decomposes(result.moments)[0])


def _share(value: float, places: int = 4) -> str:
    """Under separation, the last digits say only where the iteration stopped."""
    return digits.share(round(value, 10), places)


def _freedom(df: float) -> str:
    return f"{digits.count(df)} degree{'s' * (df != 1)} of freedom"


def chi2_rows(result: Any) -> list[Row]:
    return [
        ("χ²", digits.number(result.chi2), f"on {_freedom(result.df_resid)}"),
        ("reduced χ²", digits.number(result.chi2_reduced), "near 1 if model and errors are right"),
        ("p of χ²", digits.p_value(result.chi2_p), "the chance of a χ² this large if they are"),
    ]


def chi2_sentence(result: Any, subject: str = "χ²") -> str:
    if math.isnan(p_value := result.chi2_p):
        return "No degrees of freedom are left to test the error bars with."
    chance = f"p > {TOO_GOOD}" if p_value > TOO_GOOD else digits.p_equals(p_value)
    opening = (
        f"{subject} is {digits.number(result.chi2, 3)} on {_freedom(result.df_resid)} (reduced χ² "
        f"{digits.number(result.chi2_reduced, 3)}, {chance})"
    )
    if p_value > TOO_GOOD:
        return (
            f"{opening}, which is too good: the rows scatter less than their error bars say. The "
            "bars may be too wide, or the rows' errors not independent."
        )
    if p_value < 0.01:
        return f"{opening}: the rows scatter more than their error bars allow."
    if p_value < 0.05:
        return f"{opening}: the scatter is on the large side for these error bars."
    return f"{opening}: the scatter agrees with the error bars."


def deviance_rows(result: Any) -> list[Row]:
    """r2_deviance and the sums behind it, then each other pseudo-R² that is defined."""
    null = f"{digits.number(result.null_deviance)} for {scatter.null_model(result)}"
    cross = "0" if is_share_of_deviance(result) else digits.number(result.deviance_cross_term)
    return [
        ("r2_deviance", _share(result.r2_deviance), "1 - deviance/null deviance"),
        ("deviance", digits.number(result.deviance), f"against {null}"),
        ("cross term", cross, "of the deviance; at 0, r2_deviance is a share"),
        *(
            (name, _share(value), about)
            for name, about in _PSEUDO_R2.items()
            if not math.isnan(value := getattr(result, name))
        ),
    ]


def scatter_rows(result: Any) -> list[Row]:
    """The family's further parameter, and the dispersion where it says something."""
    unit = " at a weight of 1" * bool(result.weights)
    rows = [
        (name, digits.number(value), _FURTHER[name] + unit)
        for name, value in result.family_params.items()
    ]
    family = scatter.family_of(result)
    if family.has_deviance and not scatter.is_yes_or_no(result):
        use = "near 1 if the family is right" if family.known_dispersion else "it scales the errors"
        rows.append(("dispersion", digits.number(result.dispersion), f"Pearson's χ²/df; {use}"))
    return rows


def deviance_sentence(result: Any, subject: str = "r2_deviance", caveat: str = "") -> str:
    if math.isnan(value := result.r2_deviance):
        return f"{subject} is undefined here."
    opening, null = f"{subject} is {_share(value, 3)}", scatter.null_model(result)
    deviance = "weighted deviance" if result.weights else "deviance"
    if is_share_of_deviance(result):
        share = digits.percent(max(round(value, 10), 0))
        return (
            f"{opening}: the model removes {share} of the {deviance} that {null} leaves. That is "
            f"not a share of variance{caveat}."
        )
    return (
        f"{opening}, which here is not a share, as the cross term is not zero: the {deviance} is "
        f"{digits.proportion(1 - value)} that of {null}{caveat}."
    )


def tjur_sentence(result: Any) -> str:
    if math.isnan(gap := result.r2_tjur):
        return ""
    # For rare outcomes the whole gap lies beyond the second decimal place.
    size = digits.number(abs(gap), 2) if 1e-10 < abs(gap) < 0.01 else _share(abs(gap), 2)
    return (
        f"Successes get a probability that is {size} "
        f"{'higher' if gap >= 0 else 'lower'} than failures do, on average (r2_tjur)."
    )


def robust_sentence(result: Any) -> str:
    """For Student's t."""
    scale, count = result.family_params["scale"], int(result.moments.deviances.discounted[0])
    unit = " at a weight of 1" * bool(result.weights)
    discounts = f"discounts {counted(count, 'far row')}" if count else "finds no row to discount"
    return (
        f"{result.response} scatters with a scale of {digits.number(scale, 3)}{unit}, and the fit "
        f"{discounts}."
    )


def mixed_rows(result: Any) -> list[Row]:
    if not result.moments.variances:
        return []
    return [
        ("r2_marginal", digits.share(result.r2_marginal), "Nakagawa's, of the fixed effects"),
        ("r2_conditional", digits.share(result.r2_conditional), "of fixed and random effects"),
    ]


def mixed_sentence(result: Any) -> str:
    if not result.moments.variances:
        return ""
    return (
        f"The fixed effects account for {digits.percent(result.r2_marginal)} of the variance that "
        "the model implies (r2_marginal), and with the random effects for "
        f"{digits.percent(result.r2_conditional)} (r2_conditional)."
    )
