"""The families by name, and the one that a request asks for."""

from typing import Any, NamedTuple

from goodfit.errors import GoodfitError, unknown
from goodfit.families.continuous import GAMMA, STUDENT_T
from goodfit.families.counts import BINOMIAL, NEGATIVE_BINOMIAL, POISSON
from goodfit.families.family import Family
from goodfit.families.links import IDENTITY, Link, link_named
from goodfit.families.normal import GAUSSIAN, KNOWN_ERRORS
from goodfit.models.curve import Curve
from goodfit.models.plan import Plan
from goodfit.models.spec import Spec

FAMILIES = {f.name: f for f in (GAUSSIAN, STUDENT_T, POISSON, NEGATIVE_BINOMIAL, BINOMIAL, GAMMA)}


def family_named(name: Any, known_errors: bool = False) -> Family:
    if (family := FAMILIES.get(str(name).lower().replace("_", "-"))) is None:
        raise unknown("family", str(name), list(FAMILIES))
    if known_errors and family is not GAUSSIAN:
        raise GoodfitError(
            f"sigma= gives normal errors of known size, but the {family.name} family has a scatter "
            "of its own. Leave out one of them; relative precisions go in weights=."
        )
    return KNOWN_ERRORS if known_errors else family


class Scatter(NamedTuple):
    family: Family = GAUSSIAN
    link: Link = IDENTITY


PLAIN = Scatter()


def check_trials(family: Family, given: bool) -> None:
    if given and family != BINOMIAL:
        raise GoodfitError("trials= is for successes out of so many trials. Add family='binomial'.")


def scatter_of(spec: Spec, plan: Plan) -> Scatter:
    if spec.family == "gaussian" and spec.link is spec.roles.sigma is spec.roles.trials is None:
        return PLAIN
    family, is_curve = (
        family_named(spec.family, spec.roles.sigma is not None),
        isinstance(plan.mean, Curve),
    )
    link = link_named(spec.link or ("identity" if is_curve else family.link))
    if is_curve and link is not IDENTITY:
        raise GoodfitError(
            "An equation's right side is the mean itself, so it takes no link. Leave link= out."
        )
    if link.mean_range[1] < family.mean_range[1] and family.mean_range[0] == 0:
        raise GoodfitError(
            f"The {link.name} link keeps the mean below 1, which does not suit the {family.name} "
            "family. Use link='log', or family='binomial'."
        )
    check_trials(family, plan.selection.trials is not None)
    if plan.selection.following and not family.is_least_squares:
        raise GoodfitError(
            f"The {family.name} family sets its own weights from the fit. Leave out either it or "
            f"weights={plan.selection.following.name!r}."
        )
    return Scatter(family, link)
