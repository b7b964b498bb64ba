"""The state that every metric is a formula over, with one entry per group."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any

import numpy as np

from goodfit.kernels.compiled import Floats
from goodfit.kernels.moments import MOMENTS, Moments

Formula = Callable[["Totals"], Any]


@dataclass(frozen=True, eq=False)
class Totals:
    """Moments, and what else is known about the model. `totals.yy` is the moments' field."""

    moments: Moments
    rank: Floats | None = None
    baseline: Moments | float | None = None  # the moments of y against it, or its constant value
    log_weights: Floats | float = 0.0
    # When groups share parameters, they share one estimate of the error too: (sigma, df).
    pooled_error: tuple[float, float] | None = None
    known: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def __getattr__(self, name: str) -> Floats:
        if name not in (MOMENTS.names or ()):
            raise AttributeError(name)
        # A field of many records is spread thinly over memory, so it is gathered once.
        self.__dict__[name] = np.ascontiguousarray(self.moments[name])
        return self.__dict__[name]  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return len(self.moments)

    def __getitem__(self, groups: Any) -> "Totals":
        parts = {
            name: getattr(self, name) for name in ("moments", "rank", "baseline", "log_weights")
        }
        return replace(
            self, **{k: v[groups] for k, v in parts.items() if isinstance(v, np.ndarray)}
        )

    @property
    def p(self) -> Floats:
        return np.full(len(self), np.nan) if self.rank is None else self.rank

    def in_units(self, value: Floats, power: int, weighted: float = 1) -> Floats:
        """Return a number with the dimension of w^weighted · y^power in the user's units."""
        if not (self.exponent.any() or self.weight_exponent.any()):
            return value
        exponent = power * self.exponent + weighted * self.weight_exponent
        whole = np.floor(exponent)
        return np.ldexp(value * np.exp2(exponent - whole), whole.astype(np.int64))


METRICS: dict[str, Formula] = {}


def derived(formula: Formula) -> Formula:
    """Work a formula out once per state. NaN is an answer here, not an accident."""

    @wraps(formula)
    def remembered(totals: Totals) -> Any:
        if formula.__name__ not in totals.known:
            with np.errstate(all="ignore"):
                totals.known[formula.__name__] = formula(totals)
        return totals.known[formula.__name__]

    return remembered


def metric(formula: Formula) -> Formula:
    """Publish a formula under its name. It is NaN for a group with no rows, or with no fit."""

    @wraps(formula)
    def where_defined(totals: Totals) -> Any:
        return np.where(totals.weight > 0, formula(totals), np.nan)

    METRICS[formula.__name__] = derived(where_defined)
    return METRICS[formula.__name__]
