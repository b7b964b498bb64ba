"""A curve's solution, and what may be claimed about it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Bools, Floats, anywhere, everywhere, lengths
from goodfit.data.chunk import Chunk
from goodfit.data.rows import Rows
from goodfit.errors import listed, quoted
from goodfit.findings import Finding
from goodfit.frozen import lazy
from goodfit.metrics import definitions as metrics
from goodfit.metrics.moments import Moments
from goodfit.models.curve import Curve
from goodfit.rules import Described, Rule
from goodfit.solvers.findings import GENERAL_RULES
from goodfit.solvers.nonlinear.effect_findings import EFFECT_RULES
from goodfit.solvers.nonlinear.effects import Effects, Verdict, effects_of
from goodfit.solvers.nonlinear.identifiability import Minima, stepwise
from goodfit.solvers.nonlinear.origin import far_from_zero
from goodfit.solvers.nonlinear.search_findings import SEARCH_RULES
from goodfit.solvers.nonlinear.survey import survey
from goodfit.solvers.solution import Solution

_ENOUGH_ROWS = 5_000


def _not_converged(s: "CurveSolution") -> Described:
    offset, lost = far_from_zero(s.mean, s.rows), s.minima.extreme.any()
    if not np.isfinite(metrics.fvu(s.attempt)[0]) and not (s.no_effect[0] or (offset and lost)):
        return f"The equation is undefined on some rows for every start that was tried.{offset}", {}
    last = dict(zip(s.names, s.params[0].tolist(), strict=True))
    if extreme := s.named(s.minima.extreme[:, s.mean.places] & ~np.isnan(s.params)):
        message = f"The minimum needs a value of {quoted(extreme)} beyond the range of float64."
        return message + offset, {"parameters": extreme}
    message = f"The solver found no minimum: the parameters kept drifting.{offset}"
    return message, {"last_tried": last}


def _not_identifiable(s: "CurveSolution") -> Described:
    names, rank = s.named(s.unidentified), int(s.moments.p[0])
    message = f"The data do not determine {quoted(names)}: other values fit equally well."
    if rank < s.mean.free.sum() and not s.mean.shared:
        message += f" Of {s.mean.free.sum()} parameters, only {rank} can be told apart."
    return message + far_from_zero(s.mean, s.rows), {"parameters": names, "rank": rank}


def _at_bound(s: "CurveSolution") -> Described:
    names = s.named(s.at_bound)
    values = [f"{name} = {s.params[0, s.names.index(name)]:g}" for name in names]
    return f"The fit ends on a bound: {listed(values)}.", {"parameters": names}


def _outside_range(s: "CurveSolution") -> Described:
    found = {
        name: (value[0], low[0], high[0])
        for name, (value, low, high, out) in s.positions.items()
        if out[0]
    }
    parts = [
        "{} = {:.4g} lies outside the measured {:.4g} to {:.4g}".format(n, *v)
        for n, v in found.items()
    ]
    return f"{listed(parts)}.", {"quantities": list(found)}


def _reversed(s: "CurveSolution") -> Described:
    names = [name for name, negative in s.against_name.items() if negative[0]]
    message = f"The fit gives a negative {listed(names)}: it runs against the curve's name."
    return message, {"quantities": names}


_RULES: tuple[Rule[Any], ...] = (
    Rule(kinds.NOT_CONVERGED, lambda s: ~s.converged & (s.moments.n > 0), _not_converged),
    *EFFECT_RULES,
    Rule(
        kinds.NOT_IDENTIFIABLE,
        lambda s: s.unidentified.any(axis=1) & s.converged,
        _not_identifiable,
    ),
    Rule(kinds.AT_BOUND, lambda s: s.at_bound.any(axis=1) & s.converged, _at_bound),
    Rule(kinds.OUTSIDE_RANGE, lambda s: s.outside_range, _outside_range),
    Rule(kinds.REVERSED, lambda s: s.in_any(s.against_name.values()), _reversed),
    *SEARCH_RULES,
)


@dataclass(eq=False)
class CurveSolution(Solution):
    mean: Curve
    minima: Minima
    attempt: Moments  # at the best point, converged or not, with shared parameters in the rank
    ranges: Floats  # (group, component, low or high) of the entries' predictors
    judged: Effects | None = field(default=None, kw_only=True)  # if that could not wait

    rules = (*_RULES, *GENERAL_RULES)

    def __post_init__(self) -> None:
        # The estimates depend on the verdict, so it is reached before the rows can change.
        if self.judged is None and self.rows is not None and self.rows.can_change:
            self.judged = self.effects

    @lazy
    def effects(self) -> Effects:
        return self.judged or effects_of(
            self.mean, self.response, self.rows, self.params, self.attempt
        )

    @property
    def free(self) -> Bools:
        return np.asarray(self.mean.free[self.mean.places])

    @property
    def unidentified(self) -> Bools:
        # The place of a step has no derivative, but its profile sets limits to it.
        return self.minima.unidentified.take(self.mean.places, 1) & ~stepwise(self.mean)

    @property
    def at_bound(self) -> Bools:
        curve = self.mean
        on_one = (self.params == curve.lower[curve.places]) | (
            self.params == curve.upper[curve.places]
        )
        return np.asarray(on_one & self.free)

    @lazy
    def looks(self) -> Floats:
        """How many shapes each fit was chosen from, however clear its effect. It reads the rows."""
        found, asked = np.ones(len(self)), self.converged
        if anywhere(asked) and self.mean.form.columns:
            found[asked] = survey(self.mean, self.response, self.rows, self.params, asked).looks
        return found

    @lazy
    def no_effect(self) -> Bools:
        return np.asarray(self.effects.verdict == Verdict.FLAT.value)

    @lazy
    def _reported(self) -> Bools:
        """Without an effect, a library curve has no midpoint, slope or rate to report."""
        curve, reported = self.mean, self.converged[:, None]
        if curve.form.components and anywhere(self.no_effect):
            shapes = (
                self.free
                & (curve.places >= curve.linear)
                & (curve.places < len(self.names) - curve.shared)
            )
            return reported & ~(self.no_effect[:, None] & shapes)
        return reported

    @property
    def estimates(self) -> Floats:
        return (
            self.params
            if everywhere(self._reported)
            else np.where(self._reported, self.params, np.nan)
        )

    @property
    def estimated(self) -> Bools:
        measured = self.minima.measured.take(self.mean.places, 1)
        return measured if everywhere(self._reported) else measured & self._reported

    @lazy
    def derived(self) -> dict[str, tuple[Floats, Floats]]:
        """Each derived quantity's values and standard errors, by the delta method."""
        form, found = self.mean.form, {}
        for name in form.derived:
            value, *slopes = self.mean.derive(name, self.params)
            used = np.isin(self.names, form.derived[name].params)
            with np.errstate(all="ignore"):
                error = lengths(np.einsum("gij,jg->gi", self.covariance_root, slopes), 1)
            found[name] = (
                np.where(self.converged & ~self.no_effect & np.isfinite(value), value, np.nan),
                np.where(
                    (self.estimated | ~self.free)[:, used].all(axis=1) & ~self.no_effect,
                    error,
                    np.nan,
                ),
            )
        return found

    @lazy
    def positions(self) -> dict[str, tuple[Floats, Floats, Floats, Bools]]:
        """Each quantity that is a value of x, the measured range, and whether it is outside it."""
        found = {}
        for place, part in enumerate(self.mean.form.components):
            low, high = self.ranges[:, place].T
            for name in (part.names[name] for name in part.entry.positions):
                is_param = name in self.names
                if not is_param or self.free[self.names.index(name)]:
                    value = (
                        self.estimates[:, self.names.index(name)]
                        if is_param
                        else self.derived[name][0]
                    )
                    found[name] = value, low, high, (value < low) | (value > high)
        return found

    @property
    def against_name(self) -> dict[str, Bools]:
        """For each derived quantity that should be positive, where it is not."""
        names = [part.names[n] for part in self.mean.form.components for n in part.entry.directed]
        return {name: self.derived[name][0] < 0 for name in names}

    @property
    def outside_range(self) -> Bools:
        """A full effect has its own finding, as its estimate is no more than a limit."""
        found = self.in_any(outside for *_, outside in self.positions.values())
        return np.asarray(found & (self.effects.verdict != Verdict.FULL_EFFECT.value))

    def in_any(self, flags: Iterable[Bools]) -> Bools:
        return np.asarray(np.logical_or.reduce([np.zeros(len(self), bool), *flags]))

    def predict(self, chunk: Chunk) -> Floats:
        params = np.where(self.converged[:, None], self.params, np.nan)
        return self.family.within_range(values_by_group(self.mean, params, chunk))

    def undetermined(self, chunk: Chunk) -> Bools:
        """Redundant parameters must be as redundant at a new row as they are at the fitted ones."""
        found, redundant = np.zeros(len(chunk), bool), self.free.sum() - self.moments.p
        for group, rows in () if self.mean.shared else self.parts(chunk):
            if redundant[group] > 0 and self.converged[group]:
                fitted = self.rows.group(group).sample(_ENOUGH_ROWS)
                old, new = (
                    self.mean.jacobian(part, self.params[group])[self.free]
                    for part in (fitted, chunk.take(rows))
                )
                units = np.fmax(lengths(old, 1), 1e-300)[:, None]
                idle = np.linalg.eigh((old / units) @ (old / units).T)[1][
                    :, : int(redundant[group])
                ]
                found[rows] = lengths(idle.T @ (new / units), 0) > 1e-5 * lengths(new / units, 0)
        return found

    @property
    def fixed(self) -> tuple[str, ...]:
        return tuple(self.named(~self.free[None]))

    @property
    def shared(self) -> tuple[str, ...]:
        return self.mean.shared_names

    @property
    def is_arbitrary(self) -> Bools:
        return self.unidentified.any(axis=1) & self.no_effect

    @property
    def general_findings(self) -> list[Finding]:
        # A column that has another part to play, such as the weights, was not overlooked.
        used = self.rows.selection.columns.names
        doubts = [f for f in self.mean.form.doubts if f.evidence.get("column") not in used]
        return [*super().general_findings, *doubts]

    def _mean_for(self, rows: Rows) -> Curve:
        if len(self) > 1 or not self.converged[0]:
            return self.mean
        return self.mean.starting_at(zip(self.names, self.params[0], strict=True))


def values_by_group(curve: Curve, params: Floats, chunk: Chunk) -> Floats:
    per_row = (
        params[0].tolist()
        if len(params) == 1
        else np.repeat(params.T, np.diff(chunk.starts), axis=1)
    )
    return curve.value(chunk, per_row)
