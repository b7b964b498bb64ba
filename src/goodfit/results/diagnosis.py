"""The checks of a result's residuals, or of each group's."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from goodfit.data.ordering import order_name
from goodfit.data.rows import DataChanged
from goodfit.diagnostics.checks import NAMES, Checked, check_groups, none_run, run_checks
from goodfit.errors import GoodfitError
from goodfit.findings import CATALOGUE, Finding, Severity
from goodfit.metrics.rules import Flags
from goodfit.results.base import Result, Tables
from goodfit.results.frames import as_columns, records
from goodfit.results.grouped import Checkable, Grouped
from goodfit.results.score import Assessed

Rows = TypeVar("Rows")

# Groups are checked one by one, which is slow beside fitting them.
_MOST_GROUPS, _MOST_ROWS = 400, 1_000_000


class Check(NamedTuple):
    name: str  # the code of the finding that it gives
    status: str  # "passed", "failed" or "not run"
    statistic: float
    p_value: float
    detail: str  # what was seen, or why it did not run


def _checks(checked: Checked) -> tuple[Check, ...]:
    return tuple(Check(name, *outcome[:4]) for name, outcome in checked.outcomes.items())


def _or_reason(rows: Callable[[], Rows]) -> Rows | str:
    """Rows that were never kept only stop the checks; rows that changed are a mistake."""
    try:
        return rows()
    except DataChanged:
        raise
    except GoodfitError as error:
        return str(error)


def check(result: Assessed, order: Any) -> Checked:
    solution = _or_reason(result.solution)
    return none_run(solution) if isinstance(solution, str) else run_checks(solution, order)


def is_quick(result: Result) -> bool:
    """Return whether the checks cost little enough to run unasked."""
    if not isinstance(result, Grouped):
        return True
    return len(result) <= _MOST_GROUPS and bool(np.nansum(result.columns()["n"]) <= _MOST_ROWS)


class Diagnosis(Result):
    result: Assessed
    order: str | None
    _checked: Checked

    def __init__(self, result: Assessed, order: Any, checked: Checked) -> None:
        order = None if order is None else order_name(order)
        self._set(result=result, order=order, _checked=checked, _from_pandas=result._from_pandas)

    @property
    def checks(self) -> tuple[Check, ...]:
        return _checks(self._checked)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self._checked.findings

    def _tables(self, level: float) -> Tables:
        return {"checks": lambda: as_columns(Check, self.checks)}

    def _contents(self, level: float) -> dict[str, Any]:
        return {"order": self.order, "checks": self.checks}


class GroupedDiagnosis(Grouped[Diagnosis]):
    """The checks of each group's fit or score, or of its winner's."""

    result: Checkable[Any]
    order: str | None
    _checked: list[Checked]

    def __init__(self, result: Checkable[Any], order: Any) -> None:
        subjects = _or_reason(result._subjects)
        reason = subjects if isinstance(subjects, str) else "There is no fit to check."
        checked = [none_run(reason)] * len(result)
        for solution, places in () if isinstance(subjects, str) else subjects:
            for group, found in check_groups(solution, places, order).items():
                checked[places[group]] = found
        order = None if order is None else order_name(order)
        self._set(result=result, order=order, _checked=checked)
        self._set(_keys=result._keys, _from_pandas=result._from_pandas)

    def at(self, place: int) -> Diagnosis:
        one = self.result.at(place)
        return Diagnosis(one._subject or one, self.order, self._checked[place])

    @cached_property
    def flags(self) -> Flags:
        codes = [
            {found.code for found in checked.findings if found.severity is not Severity.NOTE}
            for checked in self._checked
        ]
        return [(CATALOGUE[name], np.array([name in own for own in codes])) for name in NAMES]

    def _general_findings(self) -> Sequence[Finding]:
        return ()

    def _group_columns(self) -> dict[str, Any]:
        return self.statuses

    @property
    def statuses(self) -> dict[str, list[str]]:
        """For each check, its status in each group."""
        return {name: [one.outcomes[name].status for one in self._checked] for name in NAMES}

    def _tables(self, level: float) -> Tables:
        return {"checks": self._check_columns, **super()._tables(level)}

    def _check_columns(self) -> dict[str, Any]:
        checks = [one for checked in self._checked for one in _checks(checked)]
        return self._keyed(as_columns(Check, checks), np.arange(len(self)).repeat(len(NAMES)))

    def _contents(self, level: float) -> dict[str, Any]:
        return {"order": self.order, "by": self.by, "checks": records(self._check_columns())}
