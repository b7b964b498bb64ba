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
    from goodfit.results.fit import Fit
    from goodfit.results.predictions import PredictionComparison
    from goodfit.results.score import Score

_HOMES = {
    "Comparison": "results.comparison",
    "Finding": "findings",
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
    "Comparison",
    "Finding",
    "Fit",
    "GoodfitError",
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


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'goodfit' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"goodfit.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
