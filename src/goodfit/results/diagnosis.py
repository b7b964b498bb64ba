"""The checks of a result's residuals, or of each group's."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from goodfit.arrays import Ints
from goodfit.data.matching import DataChanged
from goodfit.data.ordering import order_name
from goodfit.diagnostics.checks import (
    NAMES,
    Checked,
    check_flags,
    check_groups,
    none_run,
    run_checks,
)
from goodfit.errors import GoodfitError
from goodfit.findings import Finding
from goodfit.frozen import lazy
from goodfit.results.base import Result, Tables
from goodfit.results.frames import as_columns, records
from goodfit.results.grouped import Grouped
from goodfit.rules import Flags
from goodfit.solvers.solution import Solution

Value = TypeVar("Value")
One = TypeVar("One", bound=Result)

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


def _or_reason(rows: Callable[[], Value]) -> Value | str:
    """Rows that were never kept only stop the checks; rows that changed are a mistake."""
    try:
        return rows()
    except DataChanged:
        raise
    except GoodfitError as error:
        return str(error)


def check(solution: Callable[[], Solution], order: Any) -> Checked:
    found = _or_reason(solution)
    return none_run(found) if isinstance(found, str) else run_checks(found, order)


class Subject(NamedTuple):
    """Residuals to check."""

    solution: Solution
    places: Mapping[int, int]  # for some of the solution's groups, their rows of `table()`

    @classmethod
    def of(cls, solution: Solution, wanted: Any) -> "Subject":
        return cls(solution, {place: place for place in np.flatnonzero(wanted).tolist()})


class Checkable(Grouped[One]):
    """Groups that have residuals."""

    @abstractmethod
    def _subjects(self) -> list[Subject]: ...

    @property
    @abstractmethod
    def _sizes(self) -> Ints: ...

    @property
    def is_quick_to_check(self) -> bool:
        """Whether the checks cost little enough to run unasked."""
        return len(self) <= _MOST_GROUPS and bool(self._sizes.sum() <= _MOST_ROWS)

    def diagnose(self, order: Any = None) -> "GroupedDiagnosis":
        """Check each group's residuals, or those of its winner.

        Parameters
        ----------
        order : str or array, optional
            A column, such as the time, along which to test for autocorrelation; "row" for the
            order in which the rows lie. Without it that check is not run.

        Returns
        -------
        GroupedDiagnosis
            A mapping from the keys to their checks.
        """
        return GroupedDiagnosis(self, order, self._checked if order is None else self._check(order))

    @lazy
    def _checked(self) -> list[Checked]:
        return self._check(None)

    def _check(self, order: Any) -> list[Checked]:
        subjects = _or_reason(self._subjects)
        if isinstance(subjects, str):
            return [none_run(subjects)] * len(self)
        checked = [none_run("There is no fit to check.")] * len(self)
        for solution, places in subjects:
            for group, found in check_groups(solution, places, order).items():
                checked[places[group]] = found
        return checked


def is_quick(result: Result) -> bool:
    return not isinstance(result, Checkable) or result.is_quick_to_check


class Diagnosis(Result):
    """The checks of one fit's or score's residuals."""

    result: Result
    order: str | None
    _checked: Checked

    def __init__(self, result: Result, order: Any, checked: Checked) -> None:
        order = None if order is None else order_name(order)
        vars(self).update(result=result, order=order, _checked=checked, spec=result.spec)
        vars(self).update(_from_pandas=result._from_pandas)

    @property
    def checks(self) -> tuple[Check, ...]:
        """Each check's status, statistic and p-value, or why it did not run."""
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

    def __init__(self, result: Checkable[Any], order: Any, checked: list[Checked]) -> None:
        order = None if order is None else order_name(order)
        vars(self).update(result=result, order=order, _checked=checked, spec=result.spec)
        vars(self).update(_keys=result._keys, _from_pandas=result._from_pandas)

    @lazy
    def flags(self) -> Flags:
        return check_flags(self._checked)

    def at(self, place: int) -> Diagnosis:
        one = self.result.at(place)
        return Diagnosis(one.subject or one, self.order, self._checked[place])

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
