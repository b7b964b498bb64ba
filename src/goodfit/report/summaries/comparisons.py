"""What to say about rival models of the same rows."""

from typing import Any

from goodfit import findings as kinds
from goodfit.errors import counted, quoted
from goodfit.findings import Finding, Severity
from goodfit.report import digits
from goodfit.report.document import Document, Table
from goodfit.report.summaries.checks import check_sentence
from goodfit.report.summaries.detail import Detail, if_available
from goodfit.report.summaries.fits import parameter_table
from goodfit.report.summaries.scores import r2_sentence
from goodfit.report.tabulation import cell, table_of
from goodfit.results.comparison import Comparison
from goodfit.results.fit import Fit
from goodfit.results.frames import as_list
from goodfit.results.score import ONE_PASS_ROWS
from goodfit.selection.ranking import CRITERION_NAMES

_HEADINGS = {"aicc": "AICc", "aic": "AIC", "bic": "BIC", "r2": "R²"}
_HEADINGS |= {"rmse_original": "rmse", "r2_original": "R²"}


def ranking_table(result: Comparison, detail: Detail) -> Table:
    columns = if_available(result.columns) or result.ranking_columns
    names = (
        ["cv_rmse", "delta"] if result.criterion == "cv" else [result.criterion, "delta", "weight"]
    )
    if detail.full:
        names = ["loglik", *(c for c in ("aic", "aicc", "bic") if c != result.criterion), *names]
    errors = ["rmse_original", "r2_original"] if "r2_original" in columns else ["sigma", "r2"]
    names = ["model", "k", *names, *errors]
    # Under cross-validation a delta is in the response's units, not a log-likelihood's.
    styles = ["aic" if name == "delta" and result.criterion != "cv" else name for name in names]
    cells = [
        [cell(style, v) for v in as_list(columns[name])]
        for name, style in zip(names, styles, strict=True)
    ]
    note = "rmse and R² are on the original scale." * ("r2_original" in columns)
    title = f"Models ranked by {CRITERION_NAMES[result.criterion]}"
    return table_of(
        title, [_HEADINGS.get(n, n) for n in names], zip(*cells, strict=True), "<>", note
    )


def nested_table(result: Comparison, detail: Detail) -> Table:
    tests = (if_available(lambda: result.f_tests) or ())[: detail.most_rows]
    rows = [
        (
            t.smaller,
            t.larger,
            digits.number(t.f, 3),
            f"{t.df_effect}, {t.df_error}",
            digits.p_value(t.p_value),
        )
        for t in tests
    ]
    note = "A small p favours the larger model."
    note += " For curves the test is approximate, and p allows for any search." * any(
        t.approximate for t in tests
    )
    note += " Robust errors give Wald tests." * any(t.cov != "classical" for t in tests)
    return table_of("Nested models", ("nested model", "within", "F", "df", "p"), rows, "<<>", note)


def conclusion(result: Comparison, findings: tuple[Finding, ...]) -> str:
    criterion = CRITERION_NAMES[result.criterion]
    if result.best is None:
        return f"Nothing wins: {criterion} can rank fewer than two of these models."
    close: list[Any] = [f.evidence["models"] for f in findings if f.code == kinds.TOO_CLOSE.code]
    if close:
        rivals = quoted([name for name in close[0] if name != result.best], 3, "or")
        return (
            f"{result.best!r} leads by {criterion}, but the data cannot separate it from {rivals}."
        )
    if isinstance(best := result.subject, Fit) and kinds.NO_EFFECT.code in (
        f.code for f in best.findings
    ):
        return f"{result.best!r} leads by {criterion}, but it fits no better than a constant."
    lead = result.deltas[result.ranking[1]]
    if result.criterion == "cv":
        return f"{result.best!r} predicts held-out rows best, by {digits.number(lead, 3)} in rmse."
    weight = digits.percent(result.weights[result.best])
    return (
        f"{result.best!r} is the best of these models: it leads by {digits.fixed(lead, 1)} in "
        f"{criterion} and has {weight} of the weight."
    )


def comparison(result: Comparison, detail: Detail) -> Document:
    n = result.n
    # Checking the winner and the nesting reads the rows, unless that has been done already.
    thorough = detail.full or n <= ONE_PASS_ROWS or "findings" in vars(result)
    findings = (
        if_available(lambda: result.findings) if thorough else None
    ) or result.ranking_findings
    verdict, tables = [conclusion(result, findings)], [ranking_table(result, detail)]
    if isinstance(winner := result.fits.get(result.best or ""), Fit):
        subject = "Its R²" if result.same_scale else f"For {winner.response}, its R²"
        verdict.append(r2_sentence(winner, subject, "; R² cannot choose between models"))
        verdict.append(check_sentence(detail.diagnosis))
        tables.append(parameter_table(winner, detail, f"Estimates for {result.best}"))
        findings += tuple(f for f in winner.findings if f.severity.at_least(Severity.WARNING))
    if thorough:
        tables.append(nested_table(result, detail))
    title = (
        f"{counted(len(result.fits), 'model')} of {counted(n, 'row')}, ranked by "
        f"{CRITERION_NAMES[result.criterion]}"
    )
    return Document(title, "", tuple(verdict), tuple(tables), findings)
