"""The findings about a curve's fit."""

from typing import TYPE_CHECKING, Any

import numpy as np

from goodfit import findings as kinds
from goodfit.errors import listed, quoted
from goodfit.metrics.rules import Rule
from goodfit.solvers.nonlinear.minimise import out_of_range

if TYPE_CHECKING:
    from goodfit.solvers.nonlinear.solve import CurveSolution

Described = tuple[str, dict[str, Any]]


def _not_converged(s: "CurveSolution") -> Described:
    if not np.isfinite(s.attempt_fvu[0]) and not s.no_effect[0]:
        return "The equation is undefined on some rows for every start that was tried.", {}
    last = dict(zip(s.names, s.params[0].tolist(), strict=True))
    if extreme := s.named(out_of_range(s.params) & np.isfinite(s.params)):
        message = f"The minimum needs a value of {quoted(extreme)} beyond the range of float64."
        return message, {"parameters": extreme}
    return "The solver found no minimum: the parameters kept drifting.", {"last_tried": last}


def _not_identifiable(s: "CurveSolution") -> Described:
    names, rank = s.named(s.loose), int(s.totals.p[0])
    message = f"The data do not determine {quoted(names)}: other values fit equally well."
    if rank < s.curve.free.sum() and not s.curve.shared:
        message += f" Of {s.curve.free.sum()} parameters, only {rank} can be told apart."
    x = s.curve.columns(s.observations.held) if s.observations.held else {}
    for name in (name for name, values in x.items() if 0 < 50 * np.ptp(values) < abs(values[0])):
        message += f" {name!r} is far from zero: if it is a time, count it from its start."
    return message, {"parameters": names, "rank": rank}


def _at_bound(s: "CurveSolution") -> Described:
    names = s.named(s.at_bound)
    values = [f"{name} = {s.params[0, s.names.index(name)]:g}" for name in names]
    return f"The fit ends on a bound: {listed(values)}.", {"parameters": names}


def _no_effect(s: "CurveSolution") -> Described:
    p_value = float(s.effect_p_value[0])
    message = (
        f"The curve fits no better than a constant (p = {p_value:.2g}), so its shape means nothing."
    )
    tried = dict(zip(s.names, s.params[0].tolist(), strict=True))
    return message, {"p_value": p_value, "least_squares_values": tried}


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


RULES: tuple[Rule["CurveSolution"], ...] = (
    Rule(kinds.NOT_CONVERGED, lambda s: ~s.converged & (s.totals.n > 0), _not_converged),
    Rule(kinds.NO_EFFECT, lambda s: s.no_effect, _no_effect),
    Rule(kinds.NOT_IDENTIFIABLE, lambda s: s.loose.any(axis=1) & s.converged, _not_identifiable),
    Rule(kinds.AT_BOUND, lambda s: s.at_bound.any(axis=1) & s.converged, _at_bound),
    Rule(kinds.OUTSIDE_RANGE, lambda s: s.outside_range, _outside_range),
    Rule(kinds.REVERSED, lambda s: s.anywhere(s.against_name.values()), _reversed),
    Rule(
        kinds.START_REPLACED,
        lambda s: s.replaced & s.converged,
        lambda _: ("The start values did not lead to the best fit; a search found it.", {}),
    ),
)
