"""The checks of one result's residuals."""

from typing import Any, NamedTuple

from goodfit.errors import GoodfitError, unknown
from goodfit.findings import Finding
from goodfit.fitting.checks.run import none_run, run_checks
from goodfit.fitting.observations import changed
from goodfit.results.base import Result
from goodfit.results.score import Assessed


class Check(NamedTuple):
    name: str  # the code of the finding that it gives
    status: str  # "passed", "failed" or "not run"
    statistic: float
    p_value: float
    detail: str  # what was seen, or why it did not run


class Diagnosis(Result):
    result: Assessed
    order: str | None
    checks: tuple[Check, ...]
    _findings: tuple[Finding, ...]

    def __init__(self, result: Assessed, order: str | None = None) -> None:
        notes: list[Finding] = []
        try:
            solution = result.solution()
        except GoodfitError as error:
            # Rows that were never kept only stop the checks; rows that changed are a mistake.
            if error.args == changed().args:
                raise
            outcomes = none_run(str(error))
        else:
            outcomes, notes = run_checks(solution, order)
        found = [outcome.finding for outcome in outcomes.values() if outcome.finding]
        checks = [Check(name, *outcome[:4]) for name, outcome in outcomes.items()]
        self._set(result=result, order=order, checks=tuple(checks), _findings=(*found, *notes))
        self._set(_from_pandas=result._from_pandas)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self._findings

    def columns(self, kind: str | None = None) -> dict[str, Any]:
        if kind not in (None, "checks"):
            raise unknown("table", str(kind), ["checks"])
        return {name: [getattr(check, name) for check in self.checks] for name in Check._fields}

    def _contents(self) -> dict[str, Any]:
        return {"order": self.order, "checks": self.checks}
