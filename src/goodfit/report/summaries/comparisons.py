"""What to say about rival models of the same rows."""

import math
from typing import Any

from goodfit import findings as kinds
from goodfit.errors import counted, quoted
from goodfit.findings import Finding, Severity
from goodfit.report import digits, scatter
from goodfit.report.document import Document, Table
from goodfit.report.summaries.checks import check_sentence
from goodfit.report.summaries.detail import Detail, if_available
from goodfit.report.summaries.fits import parameter_table, scatter_sentences
from goodfit.report.summaries.scores import r2_sentence
from goodfit.report.tabulation import cell, table_of
from goodfit.results.comparison import SIGNIFICANT, Comparison
from goodfit.results.fit import Fit
from goodfit.results.frames import as_list
from goodfit.results.score import ONE_PASS_ROWS
from goodfit.selection.nested_tests import NestedTest
from goodfit.selection.ranking import CRITERION_NAMES

_HEADINGS = {"aicc": "AICc", "aic": "AIC", "bic": "BIC", "r2": "R²"}
_HEADINGS |= {"rmse_original": "rmse", "r2_original": "R²", "chi2": "χ²", "chi2_p": "p of χ²"}


def _error_columns(result: Comparison) -> tuple[list[str], str]:
    """Return the measures that mean the same for all the models, and a note on them."""
    fits = list(result.fits.values())
    if all(map(scatter.has_known_errors, fits)):
        return ["chi2", "chi2_p"], ""
    if len({scatter.family_of(fit) for fit in fits}) > 1:
        note = "R² is of squared errors, as each family has a deviance of its own."
        if len({bool(scatter.trials_name(fit)) for fit in fits}) > 1:
            note += " With trials, rmse and R² are of the proportions."
        return ["rmse", "r2"], note
    if scatter.goes_by_deviance(fits[0]):
        return ["r2_deviance"], ""
    return ["sigma" if scatter.family_of(fits[0]).is_least_squares else "rmse", "r2"], ""


def ranking_table(result: Comparison, detail: Detail) -> Table:
    columns = if_available(result.columns) or result.ranking_columns
    names = (
        ["cv_rmse", "delta"] if result.criterion == "cv" else [result.criterion, "delta", "weight"]
    )
    if detail.full:
        names = ["loglik", *(c for c in ("aic", "aicc", "bic") if c != result.criterion), *names]
    errors, note = _error_columns(result)
    if "r2_original" in columns:
        errors, note = ["rmse_original", "r2_original"], "rmse and R² are on the original scale."
    names = ["model", "k", *names, *errors]
    # Under cross-validation a delta is in the response's units, not a log-likelihood's.
    styles = ["aic" if name == "delta" and result.criterion != "cv" else name for name in names]
    cells = [
        [cell(style, v) for v in as_list(columns[name])]
        for name, style in zip(names, styles, strict=True)
    ]
    title = f"Models ranked by {CRITERION_NAMES[result.criterion]}"
    return table_of(
        title, [_HEADINGS.get(n, n) for n in names], zip(*cells, strict=True), "<>", note
    )


def _by_chi2(test: NestedTest) -> bool:
    return test.df_error == math.inf


def name_of(test: NestedTest) -> str:
    if test.cov != "classical":
        return "Wald test"
    return "likelihood-ratio test" if _by_chi2(test) else "F test"


def nested_pair(result: Comparison, one: str, other: str) -> NestedTest | None:
    """Return the test between two of the models, if there is one."""
    tests = if_available(lambda: result.f_tests) or ()
    found = (t for t in tests if {t.smaller, t.larger} == {one, other})
    return next((test for test in found if not math.isnan(test.p_value)), None)


def dissent(result: Comparison, rival: str, close: bool) -> str:
    """Return a clause on the test between the leader and a rival, if it says otherwise."""
    if (test := nested_pair(result, result.best or "", rival)) is None:
        return ""
    evidence, larger_leads = digits.p_equals(test.p_value), test.larger == result.best
    if test.p_value < SIGNIFICANT and (close or not larger_leads):
        return f"the {name_of(test)} favours {test.larger!r} ({evidence})"
    if test.p_value >= SIGNIFICANT and larger_leads and not close:
        return f"the {name_of(test)} does not reject {test.smaller!r} ({evidence})"
    return ""


def nested_table(result: Comparison, detail: Detail) -> Table:
    tests = (if_available(lambda: result.f_tests) or ())[: detail.most_rows]
    rows = [
        (
            t.smaller,
            t.larger,
            digits.number(t.chi2 if _by_chi2(t) else t.f, 3),
            str(t.df_effect) if _by_chi2(t) else f"{t.df_effect}, {t.df_error}",
            digits.p_value(t.p_value),
        )
        for t in tests
    ]
    note = "A small p favours the larger model."
    if any(_by_chi2(t) and t.cov == "classical" for t in tests):
        note += " χ² is that of the likelihood ratio."
    if any(t.approximate for t in tests):
        plain = all(scatter.assumption(fit) == "" for fit in result.fits.values())
        curves = plain and any(fit.kind == "curve" for fit in result.fits.values())
        searched = " For curves the test is approximate, and p allows for any search."
        note += searched if curves else " The test is approximate."
    note += " Robust errors give Wald tests." * any(t.cov != "classical" for t in tests)
    statistic = " or ".join(sorted({"χ²" if _by_chi2(t) else "F" for t in tests}))
    note += " F has two df." * (" or " in statistic)
    header = "nested model", "within", statistic, "df", "p"
    return table_of("Nested models", header, rows, "<<>", note)


def conclusion(result: Comparison, findings: tuple[Finding, ...], tested: bool) -> str:
    """If the nested models are `tested`, the sentence allows for their table."""
    criterion = CRITERION_NAMES[result.criterion]
    if result.best is None:
        return f"Nothing wins: {criterion} can rank fewer than two of these models."
    close: list[Any] = [f.evidence["models"] for f in findings if f.code == kinds.TOO_CLOSE.code]
    if close:
        names = [name for name in close[0] if name != result.best]
        rivals = quoted(names, 3, "or")
        for name in names * tested:
            if clause := dissent(result, name, close=True):
                return f"{criterion} cannot separate {result.best!r} from {rivals}, but {clause}."
        return (
            f"{result.best!r} leads by {criterion}, but the data cannot separate it from {rivals}."
        )
    if isinstance(best := result.subject, Fit) and kinds.NO_EFFECT.code in (
        f.code for f in best.findings
    ):
        return f"{result.best!r} leads by {criterion}, but it fits no better than a constant."
    lead = result.deltas[result.ranking[1]]
    clause = dissent(result, result.ranking[1], close=False) if tested else ""
    end = f"; but {clause}." if clause else "."
    if result.criterion == "cv":
        gain = digits.number(lead, 3)
        return f"{result.best!r} predicts held-out rows best, by {gain} in rmse{end}"
    weight = digits.percent(result.weights[result.best])
    return (
        f"{result.best!r} is the best of these models: it leads by {digits.fixed(lead, 1)} in "
        f"{criterion} and has {weight} of the weight{end}"
    )


def common_family(result: Any) -> str:
    """Where the families differ, the models' names say so."""
    fits = list(result.fits.values())
    if len({scatter.family_of(fit) for fit in fits}) > 1 or fits[0].family == "gaussian":
        return ""
    each = {scatter.assumption(fit) for fit in fits}
    return f"Family: {each.pop() if len(each) == 1 else scatter.family_of(fits[0]).title}."


def comparison(result: Comparison, detail: Detail) -> Document:
    n = result.n
    # Checking the winner and the nesting reads the rows, unless that has been done already.
    thorough = detail.full or n <= ONE_PASS_ROWS or "findings" in vars(result)
    findings = (
        if_available(lambda: result.findings) if thorough else None
    ) or result.ranking_findings
    verdict, tables = [conclusion(result, findings, thorough)], [ranking_table(result, detail)]
    if isinstance(winner := result.fits.get(result.best or ""), Fit):
        subject = "Its R²" if result.same_scale else f"For {winner.response}, its R²"
        verdict += scatter_sentences(winner, "Its χ²")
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
    return Document(title, common_family(result), tuple(verdict), tuple(tables), findings)
