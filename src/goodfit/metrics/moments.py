"""The state that every metric is a formula over, with one entry per group."""

import math
from collections import namedtuple
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from goodfit.arrays import Bools, Floats, anywhere
from goodfit.families.family import Family
from goodfit.families.normal import GAUSSIAN
from goodfit.frozen import lazy


class _Field:
    """One field of the records. It is spread thinly over memory, so it is gathered once."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, moments: "Moments", owner: type | None = None) -> Any:
        moments.__dict__[self._name] = np.ascontiguousarray(moments.records[self._name])
        return moments.__dict__[self._name]


class Deviances(NamedTuple):
    """The further sums of a family other than least squares. They come from `metrics.deviances`."""

    weight: Any
    mean_y: Any
    deviance: Any
    null_deviance: Any
    cross_term: Any
    residual_sum: Any  # NaN where the null model is no constant, so that merging leaves it alone
    pearson: Any
    skewness: Any  # the part of Pearson's sum that the skew of a count puts there
    free: Any  # rows that could scatter more than the family allows; a single trial cannot
    loglik: Any
    outside: Any  # rows that their prediction makes impossible
    discounted: Any
    further: Any
    further_count: Any

    def at(self, groups: Any) -> "Deviances":
        return Deviances(*(values[groups] for values in self))


class Variances(NamedTuple):
    """Of a mixed model's parts."""

    fixed: float
    random: float
    residual: float


@dataclass(eq=False)
class Moments:
    """The kernels' records (see `kernels.moments`), and what else is known about the model."""

    records: NDArray[np.void]
    rank: Floats | None = None
    baseline: "Moments | float | None" = None  # of y against it, or its constant value
    log_weights: Floats | None = None
    family: Family = GAUSSIAN
    # When groups share parameters, they share one estimate of the error too: (scale, df).
    pooled_error: tuple[float, float] | None = None
    deviances: Deviances | None = None
    compared_loglik: Floats | None = None  # in place of the fit's own, on a comparison's footing
    variances: Variances | None = None
    # The scale of the errors, where it was chosen and is not the family's own: (scale, df).
    stated_scale: tuple[float, float] | None = None

    is_scalar: ClassVar[bool] = False
    _first: ClassVar[Any] = None

    n, missing, invalid, weight = _Field(), _Field(), _Field(), _Field()
    exponent, weight_exponent = _Field(), _Field()
    mean_y, mean_y_low, mean_f, mean_e = _Field(), _Field(), _Field(), _Field()
    yy, ff, ee, yf, ef = _Field(), _Field(), _Field(), _Field(), _Field()
    abs_e, max_e, d4, e2d2, e4 = _Field(), _Field(), _Field(), _Field(), _Field()

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, groups: Any) -> "Moments":
        parts = {
            name: getattr(self, name)
            for name in ("records", "rank", "baseline", "log_weights", "compared_loglik")
        }
        parts = {k: v[groups] for k, v in parts.items() if isinstance(v, np.ndarray | Moments)}
        return replace(self, deviances=self.deviances and self.deviances.at(groups), **parts)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def without(self, groups: Bools) -> "Moments":
        """Return the moments with nothing defined for these groups but their sizes."""
        records, sums = self.records.copy(), self.deviances
        records["weight"][groups] = np.nan
        return replace(
            self,
            records=records,
            deviances=sums and Deviances(*(np.where(groups, np.nan, part) for part in sums)),
        )

    @lazy
    def known(self) -> dict[str, Any]:
        """The metrics that have been worked out."""
        return {}

    @property
    def p(self) -> Any:
        return np.full(len(self), np.nan) if self.rank is None else self.rank

    @property
    def sum_log_weights(self) -> Any:
        return 0.0 if self.log_weights is None else self.log_weights

    def first(self) -> "Moments":
        """Return the first group's, as plain numbers. Formulas are far quicker on those."""
        if self._first is None:
            baseline, rank, logs = self.baseline, self.rank, self.log_weights
            self.__dict__["_first"] = _NEW(
                _scalar_type(self.records.dtype.names),
                (
                    *self.records.item(0),
                    math.nan if rank is None else rank.item(0),
                    0.0 if logs is None else logs.item(0),
                    baseline.first() if isinstance(baseline, Moments) else baseline,
                    self.family,
                    self.pooled_error,
                    self.deviances and Deviances(*(values.item(0) for values in self.deviances)),
                    None if self.compared_loglik is None else self.compared_loglik.item(0),
                    self.variances,
                    self.stated_scale,
                ),
            )
        return self._first  # type: ignore[no-any-return]

    def in_units(self, value: Any, power: int, weighted: float = 1) -> Any:
        """Return a number with the dimension of w^weighted · y^power in the user's units."""
        scaled = (self.exponent != 0) | (self.weight_exponent != 0)
        if scaled is False or not anywhere(scaled):
            return value
        exponent = power * self.exponent + weighted * self.weight_exponent
        whole = np.floor(exponent)
        return np.ldexp(value * np.exp2(exponent - whole), whole.astype(np.int64))


_NEW = tuple.__new__


@cache
def _scalar_type(names: tuple[str, ...]) -> Any:
    """Return a named tuple that stands in for `Moments` in a formula."""
    others: tuple[str, ...] = "p", "sum_log_weights", "baseline", "family", "pooled_error"
    others += "deviances", "compared_loglik", "variances", "stated_scale"
    members = {"__slots__": (), "is_scalar": True, "in_units": Moments.in_units}
    return type("ScalarMoments", (namedtuple("Record", names + others),), members)
