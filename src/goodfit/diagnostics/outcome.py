"""What a check concludes."""

import math
from dataclasses import replace
from typing import NamedTuple

from goodfit.errors import p_text
from goodfit.findings import Finding

# Each check's level, chosen so that all together warn about well under a tenth of sound fits.
LEVEL = 0.01
# A pattern that holds less than this share of RSS changes nothing, however significant.
NEGLIGIBLE_SHARE = 0.01
PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"


class Outcome(NamedTuple):
    status: str
    statistic: float
    p_value: float
    detail: str
    finding: Finding | None = None


def corrected(p_value: float, tests: int) -> tuple[float, str]:
    """Return the least of several p-values with Bonferroni's correction, and how to quote it."""
    p_value = min(p_value * tests, 1)
    return p_value, corrected_text(p_value, tests)


def corrected_text(p_value: float, tests: int) -> str:
    return p_text(p_value) + f", corrected for {tests:,} tests" * (tests > 1)


def not_run(reason: str) -> Outcome:
    return Outcome(NOT_RUN, math.nan, math.nan, reason)


def too_few(needed: int, df: float) -> Outcome:
    return not_run(f"It needs {needed} residual degrees of freedom, and there are {df:.0f}.")


def passed(statistic: float, p_value: float, detail: str, slight: bool = False) -> Outcome:
    remark = " That is significant, but too slight to matter." * bool(slight and p_value < LEVEL)
    return Outcome(PASSED, float(statistic), float(p_value), detail + remark)


def failed(statistic: float, p_value: float, finding: Finding) -> Outcome:
    evidence = {"statistic": float(statistic), "p_value": float(p_value), **finding.evidence}
    finding = replace(finding, evidence=evidence)
    return Outcome(FAILED, float(statistic), float(p_value), finding.message, finding)
