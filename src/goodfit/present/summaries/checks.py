"""What the residual checks found."""

import math
from collections.abc import Callable

from goodfit.errors import counted, listed
from goodfit.present import digits
from goodfit.present.document import Document, Table
from goodfit.present.tabulation import table_of
from goodfit.results.diagnosis import Diagnosis


def check_sentence(result: Diagnosis | None) -> str:
    if result is None:
        return ""
    ran = [check for check in result.checks if check.status != "not run"]
    if failed := [check.name for check in ran if check.status == "failed"]:
        return (
            f"The residuals fail {len(failed)} of {counted(len(ran), 'check')}: {listed(failed)}."
        )
    if not ran:
        return "No residual check could be run."
    others = len(result.checks) - len(ran)
    return (
        f"The residuals pass {counted(len(ran), 'check')}{f' ({others} not run)' * (others > 0)}."
    )


def check_table(result: Diagnosis) -> Table:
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


def diagnosis(result: Diagnosis) -> Document:
    caution = "A check that passes found no fault; with few rows it could easily miss one."
    return Document(
        "Residual checks",
        "",
        (check_sentence(result), caution),
        (check_table(result),),
        result.findings,
    )
