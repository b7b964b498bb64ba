"""The report that printing gives: the command's, with the checks unless they would be slow."""

from dataclasses import replace
from typing import Any

import numpy as np

from goodfit.report.document import Document
from goodfit.report.summaries import summarise
from goodfit.report.summaries.detail import if_available
from goodfit.results.diagnosis import is_quick
from goodfit.results.score import ONE_PASS_ROWS

_UNCHECKED = "The residuals were not checked; diagnose() does that."


def printed(result: Any) -> Document:
    if (subject := result.subject) is None:
        return summarise(result)
    quick = is_quick(subject) and np.sum(getattr(subject, "n", 0)) <= ONE_PASS_ROWS
    if quick and hasattr(subject, "solution"):
        if (solution := if_available(subject.solution)) is None:
            return summarise(result)
        quick = solution.rows.quick
    if quick:
        return summarise(result, diagnosis=if_available(subject.diagnose))
    document = summarise(result)
    return replace(document, verdict=(*document.verdict, _UNCHECKED))
