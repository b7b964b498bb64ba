"""How good is this fit, really? Score predictions, fit lines and curves, compare models.

The verbs are loaded on first use, so that importing goodfit costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

from goodfit import forks  # noqa: F401  (it must be watching before any fork)
from goodfit.errors import GoodfitError
from goodfit.version import __version__

if TYPE_CHECKING:
    from goodfit.api.comparing import compare
    from goodfit.api.fitting import fit, ols
    from goodfit.api.predictions import compare_predictions
    from goodfit.api.scoring import r2, score
    from goodfit.api.sums import Sums
    from goodfit.findings import Finding
    from goodfit.results.comparison import Comparison
    from goodfit.results.diagnosis import Diagnosis, GroupedDiagnosis
    from goodfit.results.fit import Fit
    from goodfit.results.grouped_comparisons import GroupedComparison
    from goodfit.results.grouped_fits import GroupedFit
    from goodfit.results.grouped_scores import ColumnScores, GroupedScore
    from goodfit.results.predictions import GroupedPredictionComparison, PredictionComparison
    from goodfit.results.score import Score

_HOMES = {
    "Comparison": "results.comparison",
    "Finding": "findings",
    "ColumnScores": "results.grouped_scores",
    "Diagnosis": "results.diagnosis",
    "GroupedComparison": "results.grouped_comparisons",
    "GroupedDiagnosis": "results.diagnosis",
    "GroupedFit": "results.grouped_fits",
    "GroupedPredictionComparison": "results.predictions",
    "GroupedScore": "results.grouped_scores",
    "Fit": "results.fit",
    "PredictionComparison": "results.predictions",
    "Score": "results.score",
    "Sums": "api.sums",
    "compare": "api.comparing",
    "compare_predictions": "api.predictions",
    "fit": "api.fitting",
    "ols": "api.fitting",
    "r2": "api.scoring",
    "score": "api.scoring",
}
__all__ = [
    "ColumnScores",
    "Comparison",
    "Diagnosis",
    "Finding",
    "Fit",
    "GoodfitError",
    "GroupedComparison",
    "GroupedDiagnosis",
    "GroupedFit",
    "GroupedPredictionComparison",
    "GroupedScore",
    "PredictionComparison",
    "Score",
    "Sums",
    "__version__",
    "compare",
    "compare_predictions",
    "fit",
    "ols",
    "r2",
    "score",
]


def __dir__() -> list[str]:
    return __all__


# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'goodfit' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"goodfit.{_HOMES[name]}"), name)
        return globals()[name]
