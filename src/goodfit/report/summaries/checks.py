"""What the residual checks found."""

import math
from collections.abc import Callable

from goodfit import findings as kinds
from goodfit.errors import counted, listed
from goodfit.report import digits
from goodfit.report.document import Document, Table
from goodfit.report.tabulation import table_of
from goodfit.results.diagnosis import Diagnosis, GroupedDiagnosis

_NONE_RUN = "No residual check could be run."
_TOO_WIDE = kinds.CHI_SQUARE.code, kinds.OVERDISPERSION.code


def _group_sentence(result: GroupedDiagnosis) -> str:
    groups = list(zip(*result.statuses.values(), strict=True))
    ran = sum(set(statuses) != {"not run"} for statuses in groups)
    if failed := sum("failed" in statuses for statuses in groups):
        return f"The residuals fail a check in {failed:,} of {counted(ran, 'group')}."
    return f"The residuals pass their checks in {counted(ran, 'group')}." if ran else _NONE_RUN


def check_sentence(result: Diagnosis | GroupedDiagnosis | None) -> str:
    if result is None:
        return ""
    if isinstance(result, GroupedDiagnosis):
        return _group_sentence(result)
    ran = [check for check in result.checks if check.status != "not run"]
    if failed := [check.name for check in ran if check.status == "failed"]:
        return (
            f"The residuals fail {len(failed)} of {counted(len(ran), 'check')}: {listed(failed)}."
        )
    if not ran:
        return _NONE_RUN
    others = len(result.checks) - len(ran)
    passed = f"pass {counted(len(ran), 'check')}{f' ({others} not run)' * (others > 0)}"
    too_wide = any(finding.code in _TOO_WIDE for finding in result.findings)
    return f"{'Apart from their size, the' if too_wide else 'The'} residuals {passed}."


def _count_table(result: GroupedDiagnosis) -> Table:
    statuses = "passed", "failed", "not run"
    rows = [
        (name, *(digits.count(found.count(status)) for status in statuses))
        for name, found in result.statuses.items()
    ]
    return table_of("Checks, in how many groups", ("check", *statuses), rows, "<>")


def check_table(result: Diagnosis | GroupedDiagnosis) -> Table:
    if isinstance(result, GroupedDiagnosis):
        return _count_table(result)

    def shown(value: float, style: Callable[[float], str]) -> str:
        return "" if math.isnan(value) else style(value)

    rows = [
        (
            c.name,
            c.status,
            shown(c.statistic, digits.number),
            shown(c.p_value, digits.p_value),
            c.detail,
        )
        for c in result.checks
    ]
    return table_of("Checks", ("check", "status", "statistic", "p", "detail"), rows, "<<>><")


def diagnosis(result: Diagnosis | GroupedDiagnosis) -> Document:
    caution = "A check that passes found no fault; with few rows it could easily miss one."
    return Document(
        "Residual checks",
        "",
        (check_sentence(result), caution),
        (check_table(result),),
        result.findings,
    )
