"""The residual checks that the command line runs unasked."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from goodfit.errors import counted, listed
from goodfit.findings import CATALOGUE, Finding, Severity
from goodfit.progress import tracked
from goodfit.results.comparison import Comparison
from goodfit.results.diagnosis import Check, Diagnosis
from goodfit.results.grouped import Grouped
from goodfit.results.predictions import PredictionComparison
from goodfit.results.score import Assessed

# Groups are checked one by one, which is slow beside fitting them.
_MOST_GROUPS, _MOST_ROWS = 100, 50_000


class GroupChecks(NamedTuple):
    columns: dict[str, Any]
    findings: list[Finding]


def diagnose(result: Any, order: str | None) -> Diagnosis | None:
    """Check a score or a fit, or the winner of a comparison."""
    if isinstance(result, Comparison):
        result = result.fits.get(result.best or "")
    elif isinstance(result, PredictionComparison):
        result = result.scores.get(result.best or "")
    return result.diagnose(order) if isinstance(result, Assessed) else None


def is_quick(result: Grouped[Any]) -> bool:
    return len(result) <= _MOST_GROUPS and bool(np.nansum(result.columns()["n"]) <= _MOST_ROWS)


def diagnose_groups(result: Grouped[Any], order: str | None) -> GroupChecks:
    places: list[int] = []
    checks: list[Check] = []
    failing = defaultdict(list)
    for place in tracked(range(len(result)), "Checking", len(result)):
        if diagnosis := diagnose(result.at(place), order):
            places += [place] * len(diagnosis.checks)
            checks += diagnosis.checks
            for code in {f.code for f in diagnosis.findings if f.severity is not Severity.NOTE}:
                failing[code].append(result.key_at(place))
    findings = [
        CATALOGUE[code].found(
            (
                f"{len(keys):,} of {counted(len(result), 'group')} "
                f"({listed(list(map(repr, keys)), 3)}): {CATALOGUE[code].meaning}"
            ),
            groups=len(keys),
            examples=keys[:5],
        )
        for code, keys in sorted(failing.items())
    ]
    columns = {name: [getattr(check, name) for check in checks] for name in Check._fields}
    return GroupChecks(result._keyed(columns, np.array(places, int)), findings)
