"""What R² and the errors say about one set of predictions."""

import math
from typing import Any

from goodfit.errors import counted
from goodfit.report import digits, scatter
from goodfit.report.document import Document, Table
from goodfit.report.summaries import families
from goodfit.report.summaries.checks import check_sentence
from goodfit.report.summaries.detail import Detail, if_available
from goodfit.report.summaries.families import Row
from goodfit.report.tabulation import label, table_of
from goodfit.results.fit import Fit
from goodfit.results.score import Assessed, Score

_LOW_R2 = 0.7
_OTHER_DEFINITIONS = {
    "pearson_r2": "squared correlation; forgives offset and scale",
    "explained_variance": "1 - var(e)/var(y); forgives an offset",
    "ess_ratio": "ess/tss; grows with the predictions' spread",
    "r2_uncentered": "1 - rss/Σy²; compares with predicting zero",
    "ess_ratio_uncentered": "Σf²/Σy², for predictions f",
}


def r2_sentence(result: Fit | Score, subject: str = "R²", caveat: str = "") -> str:
    """Say what R² means for these predictions, and with `caveat` what it does not."""
    if scatter.goes_by_deviance(result):
        subject, caveat = (text.replace("R²", "r2_deviance") for text in (subject, caveat))
        return families.deviance_sentence(result, subject, caveat)
    if math.isnan(result.r2):
        return f"{subject} is undefined here."
    weighted = "weighted " * scatter.is_weighted(result)
    if not scatter.family_of(result).has_deviance:
        caveat = f", with outliers counted in full{caveat}"
    opening = f"{subject} is {digits.share(result.r2, 3)}"
    if result.decomposes:
        explained = digits.percent(max(round(result.r2, 15), 0))
        return (
            f"{opening}: the model accounts for {explained} of the {weighted}variance of "
            f"{result.response}{caveat}."
        )
    return (
        f"{opening}, which here is not a share of variance: the {weighted}squared error is "
        f"{digits.proportion(result.fvu)} that of predicting the {weighted}mean{caveat}."
    )


def r2_limits(result: Assessed, detail: Detail) -> list[str]:
    cheap = result.has_quick_interval
    limits = if_available(lambda: result.r2_interval(detail.level)) if cheap else None
    return digits.share_limits(*limits) if limits and not math.isnan(sum(limits)) else []


def r2_row(result: Assessed, detail: Detail) -> Row:
    limits = " to ".join(r2_limits(result, detail))
    meaning = f"{digits.level(detail.level)} interval {limits}" if limits else "1 - rss/tss"
    if scatter.goes_by_deviance(result):
        meaning = f"of squared errors; {meaning}"
    return "R²", digits.share(result.r2), meaning


def measure_table(rows: list[Row]) -> Table:
    return table_of("Measures", ("measure", "value", "meaning"), rows, "<><")


def rows_phrase(result: Any) -> str:
    return counted(int(result.n), "row") + weights_phrase(result)


def weights_phrase(result: Any) -> str:
    how = "with known errors of" if scatter.has_known_errors(result) else "weighted by"
    return f", {how} {result.weights}" if result.weights else ""


def family_sentence(result: Any) -> str:
    """Return what follows the first sentence of a subtitle."""
    return f" Family: {words}." if (words := scatter.assumption(result)) else ""


def definition_tables(result: Assessed, detail: Detail) -> list[Table]:
    if math.isnan(result.r2) or not scatter.family_of(result).is_least_squares:
        return []
    rows = [
        (name, digits.share(getattr(result, name)), about)
        for name, about in _OTHER_DEFINITIONS.items()
    ]
    others = table_of("Also called R²", ("also called R²", "value", "definition"), rows, "<><")
    sums = [
        ("ess", "predictions about the mean"),
        ("rss", "residuals"),
        ("cross_term", "zero when R² is a share of variance"),
        ("tss", "observations about the mean: the sum of the three"),
    ]
    rows = [(name, digits.number(_without_dust(result, name), 6), about) for name, about in sums]
    squares = table_of("Sums of squares", ("sum", "value", "of"), rows, "<><")
    return [others, squares] if detail.full else [others]


def _without_dust(result: Assessed, name: str) -> float:
    return 0.0 if name == "cross_term" and result.decomposes else float(getattr(result, name))


def _losses(result: Score) -> dict[str, float]:
    spread = "the wrong direction" if result.pearson_r < 0 else "the wrong spread"
    return {
        "weak association": 1 - result.pearson_r2,
        spread: result.scale_loss,
        "an offset": result.bias_loss,
    }


def _loss_table(result: Score) -> Table:
    names = ("1 - pearson_r2", "scale_loss", "bias_loss")
    rows = [
        (cause, digits.share(loss), name)
        for (cause, loss), name in zip(_losses(result).items(), names, strict=True)
    ]
    return table_of("R² is lost to", ("R² is lost to", "loss", "name"), rows, "<><")


def _baseline_sentence(result: Score) -> str:
    if math.isnan(result.r2_baseline):
        return ""
    return (
        f"The squared error is {digits.percent(abs(result.r2_baseline))} "
        f"{'below' if result.r2_baseline >= 0 else 'above'} the baseline's."
    )


def score(result: Score, detail: Detail) -> Document:
    by_deviance = scatter.goes_by_deviance(result)
    rows, verdict = families.mixed_rows(result), [families.mixed_sentence(result)]
    if scatter.has_known_errors(result) and hasattr(result, "chi2"):
        rows += families.chi2_rows(result)
        verdict.append(families.chi2_sentence(result))
    if by_deviance:
        rows += families.deviance_rows(result)
    rows.append(r2_row(result, detail))
    if not (math.isnan(result.r2_adjusted) or by_deviance):
        rows.append(("adjusted R²", digits.share(result.r2_adjusted), "charged for the parameters"))
    if result.baseline is not None:
        rows.append(
            (
                "baseline R²",
                digits.share(result.r2_baseline),
                f"against {label(result.baseline)} instead of the mean",
            )
        )
    rows += [
        ("rmse", digits.number(result.rmse), "root mean squared error"),
        (
            "mae",
            digits.number(result.mae),
            f"mean absolute error; the largest is {digits.number(result.max_error)}",
        ),
        ("bias", digits.number(result.bias), "mean of predicted - observed"),
    ]
    if hasattr(result, "aicc"):
        rows.append(("AICc", digits.fixed(result.aicc), "of all the groups as one model"))
    tables = [measure_table(rows), *definition_tables(result, detail)]
    verdict += [r2_sentence(result), families.tjur_sentence(result), _baseline_sentence(result)]
    losses = _losses(result)
    mendable = result.scale_loss + result.bias_loss > max(0.1 * result.fvu, 0.01)
    if (
        math.isfinite(result.scale_loss)
        and scatter.family_of(result).is_least_squares
        and result.fvu > 0
        and (detail.full or mendable or result.r2 < _LOW_R2)
    ):
        tables.insert(1, _loss_table(result))
        verdict.append(f"The largest loss is to {max(losses, key=losses.__getitem__)}.")
    verdict.append(check_sentence(detail.diagnosis))
    title = f"{result.model} as a prediction of {result.response}"
    subtitle = f"Scored on {rows_phrase(result)}.{family_sentence(result)}"
    return Document(title, subtitle, tuple(verdict), tuple(tables), result.findings)
