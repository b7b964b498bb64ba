"""What is said of a curve that is not shown to fit better than a constant."""

from typing import Protocol

from goodfit import findings as kinds
from goodfit.arrays import Floats
from goodfit.errors import counted, p_text
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.metrics.moments import Moments
from goodfit.models.curve import Curve
from goodfit.rules import Described, Rule
from goodfit.solvers.nonlinear.effects import Effects, Verdict, mean_response
from goodfit.solvers.nonlinear.plateaus import Plateaus


class Judged(Protocol):
    mean: Curve
    params: Floats
    attempt: Moments
    ranges: Floats

    @property
    def effects(self) -> Effects: ...


def _test(s: Judged) -> tuple[str, dict[str, float]]:
    p_value, looks = float(s.effects.p_value[0]), float(s.effects.looks[0])
    text = f"p = {p_value:.2g}" + ", allowing for the search" * (looks > 1)
    return text, {"p_value": p_value, "looks": looks}


def _flat(s: Judged) -> Described:
    test, evidence = _test(s)
    message = f"The curve fits no better than a constant ({test}), so its shape means nothing."
    plateaus = Plateaus.of(s.mean)
    if plateaus and not plateaus.directed and plateaus.untreated > plateaus.treated:
        message += (
            f" A level near {plateaus.untreated:g} is taken for untreated; if the response rises "
            "with the dose, bound hill above 0."
        )
    tried = dict(zip(s.mean.params, s.params[0].tolist(), strict=True))
    return message, {**evidence, "least_squares_values": tried}


def _too_few_rows(s: Judged) -> Described:
    test, evidence = _test(s)
    df = int(likelihood.test_df(s.attempt)[0])
    message = (
        f"The curve is close to the data (R² = {metrics.r2(s.attempt)[0]:.3g}), but with "
        f"{counted(df, 'degree')} of freedom left, noise could be fitted as closely ({test})."
    )
    advice = "Read the estimates with their intervals. Add rows, or fix a parameter, to test them."
    return message, {**evidence, "df": df, "advice": advice}


def _wrong_shape(s: Judged) -> Described:
    test, evidence = _test(s)
    flat = float(s.effects.flat_p_value[0])
    message = (
        f"The data are not flat ({p_text(flat)}), yet the curve fits no better than a constant "
        f"({test}): it has the wrong shape."
    )
    return message, {**evidence, "flat_p_value": flat}


def _full_effect(s: Judged) -> Described:
    plateaus, part = Plateaus.of(s.mean), s.mean.form.components[0]
    assert plateaus
    name, (low, high) = part.names[part.entry.positions[0]], s.ranges[0, 0].tolist()
    message = f"The response is about {mean_response(s.attempt)[0]:.3g} at every dose"
    full = f"is a full effect, and {name} is below the lowest dose, {low:.4g}."
    advice = f"Report {name} < {low:.4g}, or measure lower doses."
    if plateaus.directed:
        message += f", far from the untreated {plateaus.untreated:g}. That {full}"
    else:
        message += (
            f". For a curve that falls from {plateaus.untreated:g}, that {full} A rising one with "
            f"{name} above {high:.4g} fits as well, and the estimates may be of either."
        )
        advice = f"If it falls, bound hill below 0 and report {name} < {low:.4g}."
    return message, {"quantities": [name], "upper_limit": low, "advice": advice}


EFFECT_RULES: tuple[Rule[Judged], ...] = (
    Rule(kinds.NO_EFFECT, lambda s: s.effects.verdict == Verdict.FLAT.value, _flat),
    Rule(kinds.WRONG_SHAPE, lambda s: s.effects.verdict == Verdict.WRONG_SHAPE.value, _wrong_shape),
    Rule(
        kinds.TOO_FEW_ROWS, lambda s: s.effects.verdict == Verdict.TOO_FEW_ROWS.value, _too_few_rows
    ),
    Rule(
        kinds.OUTSIDE_RANGE, lambda s: s.effects.verdict == Verdict.FULL_EFFECT.value, _full_effect
    ),
)
