"""What R² and the errors say about one set of predictions."""

import math
from typing import Any

from goodfit.errors import counted
from goodfit.report import digits
from goodfit.report.document import Document, Table
from goodfit.report.summaries.checks import check_sentence
from goodfit.report.summaries.detail import Detail, if_available
from goodfit.report.tabulation import label, table_of
from goodfit.results.fit import Fit
from goodfit.results.score import Assessed, Score

Row = tuple[str, str, str]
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
    if math.isnan(result.r2):
        return f"{subject} is undefined here."
    opening = f"{subject} is {digits.share(result.r2, 3)}"
    if result.decomposes:
        explained = digits.percent(max(round(result.r2, 15), 0))
        return (
            f"{opening}: the model accounts for {explained} of the variance of "
            f"{result.response}{caveat}."
        )
    size = (
        f"{digits.percent(result.fvu)} of"
        if result.fvu <= 1
        else f"{digits.share(result.fvu, 2)} times"
    )
    return (
        f"{opening}, which here is not a share of variance: the squared error is {size} that of "
        f"predicting the mean{caveat}."
    )


def r2_limits(result: Assessed, detail: Detail) -> list[str]:
    cheap = result.has_quick_interval
    limits = if_available(lambda: result.r2_interval(detail.level)) if cheap else None
    return digits.shares(*limits, places=3) if limits and not math.isnan(sum(limits)) else []


def r2_row(result: Assessed, detail: Detail) -> Row:
    limits = " to ".join(r2_limits(result, detail))
    meaning = f"{digits.level(detail.level)} interval {limits}" if limits else "1 - rss/tss"
    return "R²", digits.share(result.r2), meaning


def measure_table(rows: list[Row]) -> Table:
    return table_of("Measures", ("measure", "value", "meaning"), rows, "<><")


def rows_phrase(result: Any) -> str:
    weighted = f", weighted by {result.weights}" if result.weights else ""
    return counted(int(result.n), "row") + weighted


def definition_tables(result: Assessed, detail: Detail) -> list[Table]:
    if math.isnan(result.r2):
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
    rows = [r2_row(result, detail)]
    if not math.isnan(result.r2_adjusted):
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
    verdict = [r2_sentence(result), _baseline_sentence(result)]
    losses = _losses(result)
    mendable = result.scale_loss + result.bias_loss > max(0.1 * result.fvu, 0.01)
    if (
        math.isfinite(result.scale_loss)
        and result.fvu > 0
        and (detail.full or mendable or result.r2 < _LOW_R2)
    ):
        tables.insert(1, _loss_table(result))
        verdict.append(f"The largest loss is to {max(losses, key=losses.__getitem__)}.")
    verdict.append(check_sentence(detail.diagnosis))
    title = f"{result.model} as a prediction of {result.response}"
    return Document(
        title, f"Scored on {rows_phrase(result)}.", tuple(verdict), tuple(tables), result.findings
    )
