"""What a result assumes about the scatter, and so which words are true of it."""

import math
from collections.abc import Mapping
from typing import Any

from goodfit.families.family import Family
from goodfit.families.normal import KNOWN_ERRORS
from goodfit.models.spec import Passed


def family_of(result: Any) -> Family:
    family: Family = result.moments.family
    return family


def has_known_errors(result: Any) -> bool:
    return family_of(result) == KNOWN_ERRORS


def goes_by_deviance(result: Any) -> bool:
    """Whether the deviance, rather than the squared error, is the measure of the fit."""
    family = family_of(result)
    return family.has_deviance and not family.is_least_squares


def is_yes_or_no(result: Any) -> bool:
    """Whether every row is a single binomial trial."""
    sums = result.moments.deviances
    return bool(family_of(result).mean_range == (0, 1) and sums and not sums.free.any())


def is_weighted(result: Any) -> bool:
    """Held-out and accumulated scores keep no name for their weights, only the sum."""
    return bool(result.weights or (result.moments.weight != result.moments.n).any())


def uses_z(fit: Any) -> bool:
    """Whether tests use z and χ². Clustered errors use t even if the dispersion is known."""
    return bool(fit._solution.df[0] == math.inf)


def headline(result: Any) -> tuple[str, Any]:
    """Return the name and the value of the R² that suits the family."""
    return ("r2_deviance", result.r2_deviance) if goes_by_deviance(result) else ("R²", result.r2)


def trials_name(result: Any) -> str:
    trials = result.spec.roles.trials
    if trials is None:
        return ""
    return trials.strip("()") if isinstance(trials, Passed) else str(trials).removesuffix(".0")


def response_name(result: Any) -> str:
    """With trials the rows hold proportions."""
    if not (trials := trials_name(result)):
        return str(result.response)
    return f"{result.response}/{trials if trials.isalnum() else f'({trials})'}"


def null_model(result: Any) -> str:
    sums = result.moments.deviances
    with_offset = sums is not None and math.isnan(sums.residual_sum[0])
    return "a constant with the offset" if with_offset else "a constant"


def assumption(result: Any) -> str:
    """Return such as "Poisson counts, log link"; nothing for plain least squares."""
    family, link = family_of(result), getattr(result, "link", "identity")
    if family.is_least_squares and link == "identity":
        return ""
    words = family.title
    if trials := trials_name(result):
        words += f", as proportions of {trials} trials"
    usual = link == "identity" and (getattr(result, "kind", "") != "linear" or family.link == link)
    return words if usual else f"{words}, with the {link} link"


def with_z_and_chi2(columns: Mapping[str, Any]) -> dict[str, Any]:
    """Return a table of tests with the statistics that go with a known dispersion."""
    shown = {}
    for name, values in columns.items():
        prefix = name.removesuffix("f")
        if name in ("f", "drop_f") and f"{prefix}df" in columns:
            shown[f"{prefix}chi2"] = values * columns[f"{prefix}df"]
        else:
            shown["z" if name == "t" and "std_error" in columns else name] = values
    return shown
