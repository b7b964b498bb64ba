"""Other libraries' fitted models. `fit`, `score` and `compare` take them as they are.

A solution of SciPy's `curve_fit` is only an array, so it comes in through `from_curve_fit`.
"""

from goodfit.adapters.curves import from_curve_fit

__all__ = ["from_curve_fit"]
