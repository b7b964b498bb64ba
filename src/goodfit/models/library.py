"""The built-in curves.

An entry guesses only the parameters that enter non-linearly; the others are solved for exactly.
Nothing heavy is imported here, so that `goodfit models` starts at once.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from goodfit.models.landmarks import Landmarks

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Entry:
    name: str
    about: str
    expression: str  # in x
    params: tuple[str, ...]
    guess: Callable[[Landmarks], Sequence[Values]]
    derived: Mapping[str, str] = field(default_factory=dict)
    positive: tuple[str, ...] = ()
    positions: tuple[str, ...] = ()  # parameters and derived quantities that are values of x
    directed: tuple[str, ...] = ()  # derived quantities that the curve's name says are positive
    # Each returns where it applies, and an equivalent solution that is preferred there.
    canonical: tuple[Callable[[Values], tuple[Any, Values]], ...] = ()
    plateaus: tuple[str, ...] = ()  # a bound on the lower or the upper one holds for both
    ends: tuple[str, ...] = ()  # the levels at zero and infinite dose, if hill is positive
    stable: str = ""  # the same expression, written so that it does not cancel far out on a plateau
    doses: bool = False  # x cannot be negative
    monotone: bool = True  # so that one clear minimum is the minimum

    def __reduce__(self) -> tuple[Any, ...]:
        return entry_named, (self.name,)


def entry_named(name: str) -> Entry:
    return LIBRARY[name]


def _sigmoids(marks: Landmarks, middle: str, slope: str, **others: float) -> list[Values]:
    pairs = [(marks.half_dose, steepness) for steepness in (1.0, -1.0, 2.5)]
    pairs += [(marks.dose_at(share), 1.0) for share in (0.2, 0.8)]
    return [{middle: dose, slope: steepness, **others} for dose, steepness in pairs]


def _rates(marks: Landmarks) -> list[Values]:
    return [{"rate": folds / marks.span} for folds in (0.3, 1.5, 5, 20, -0.3, -1.5, -5)]


def _growth(marks: Landmarks, middle: str) -> list[Values]:
    places = marks.half, marks.high
    return [{middle: x, "rate": n / marks.span} for x in places for n in (4, 12, -4, -12)]


def _peaks(marks: Landmarks) -> list[Values]:
    return [{"center": marks.peak, "width": share * marks.peak_width} for share in (0.3, 1)]


def _positive(name: str) -> Callable[[Values], tuple[Any, Values]]:
    return lambda p: (p[name] < 0, {name: -p[name]})


_LOG_SHARE = "-asymmetry*log1p(expm1(log(2)/asymmetry)*(ec50/x)^hill)"
_ENTRIES = (
    Entry(
        "michaelis_menten",
        "Saturation: enzyme kinetics or one-site binding.",
        "Vmax*x/(Km + x)",
        ("Vmax", "Km"),
        lambda m: [{"Km": dose} for dose in (m.half_dose, m.lowest_dose, 3 * m.high)],
        {"efficiency": "Vmax/Km"},
        ends=("0", "Vmax"),
        positive=("Km",),
        positions=("Km",),
        doses=True,
    ),
    Entry(
        "substrate_inhibition",
        "Saturation that falls again at high substrate.",
        "Vmax*x/(Km + x*(1 + x/Ki))",
        ("Vmax", "Km", "Ki"),
        lambda m: [{"Km": m.peak / ratio, "Ki": m.peak * ratio} for ratio in (1, 3, 10)],
        {"optimum": "sqrt(Km*Ki)", "peak_rate": "Vmax/(1 + 2*sqrt(Km/Ki))"},
        positive=("Km", "Ki"),
        positions=("optimum",),
        doses=True,
        monotone=False,
    ),
    Entry(
        "hill",
        "Cooperative saturation from zero.",
        "Vmax/(1 + (ec50/x)^hill)",
        ("Vmax", "ec50", "hill"),
        lambda m: _sigmoids(m, "ec50", "hill"),
        {"ec90": "ec50*9^(1/abs(hill))"},
        ends=("0", "Vmax"),
        positive=("ec50",),
        positions=("ec50",),
        doses=True,
    ),
    Entry(
        "logistic3",
        "Dose-response between zero and top; hill is negative for a falling curve.",
        "top/(1 + (ec50/x)^hill)",
        ("top", "ec50", "hill"),
        lambda m: _sigmoids(m, "ec50", "hill"),
        {"log10_ec50": "log10(ec50)"},
        ends=("0", "top"),
        positive=("ec50",),
        positions=("ec50",),
        doses=True,
    ),
    Entry(
        "logistic4",
        "Dose-response (4PL), with top above bottom; hill is negative for a falling curve.",
        "bottom + (top - bottom)/(1 + (ec50/x)^hill)",
        ("bottom", "top", "ec50", "hill"),
        lambda m: _sigmoids(m, "ec50", "hill"),
        {"log10_ec50": "log10(ec50)", "span": "top - bottom"},
        ends=("bottom", "top"),
        directed=("span",),
        plateaus=("bottom", "top"),
        stable="bottom/(1 + 1/(ec50/x)^hill) + top/(1 + (ec50/x)^hill)",
        positive=("ec50",),
        positions=("ec50",),
        canonical=(
            lambda p: (
                p["top"] < p["bottom"],
                {"top": p["bottom"], "bottom": p["top"], "hill": -p["hill"]},
            ),
        ),
        doses=True,
    ),
    Entry(
        "logistic5",
        "Asymmetric dose-response (5PL), written so that ec50 is the dose at half response.",
        "bottom + (top - bottom)/(1 + expm1(log(2)/asymmetry)*(ec50/x)^hill)^asymmetry",
        ("bottom", "top", "ec50", "hill", "asymmetry"),
        lambda m: _sigmoids(m, "ec50", "hill", asymmetry=1.0),
        {"log10_ec50": "log10(ec50)", "span": "top - bottom"},
        directed=("span",),
        ends=("bottom", "top"),
        plateaus=("bottom", "top"),
        stable=f"top*exp({_LOG_SHARE}) - bottom*expm1({_LOG_SHARE})",
        positive=("ec50", "asymmetry"),
        positions=("ec50",),
        doses=True,
        monotone=False,
    ),
    Entry(
        "logistic_growth",
        "Symmetric growth to a capacity.",
        "capacity/(1 + exp(-rate*(x - midpoint)))",
        ("capacity", "rate", "midpoint"),
        lambda m: _growth(m, "midpoint"),
        {"doubling_time": "log(2)/rate", "max_slope": "capacity*rate/4"},
        directed=("doubling_time",),
        positions=("midpoint",),
    ),
    Entry(
        "gompertz",
        "Growth that nears its capacity slowly.",
        "capacity*exp(-exp(-rate*(x - inflection)))",
        ("capacity", "rate", "inflection"),
        lambda m: _growth(m, "inflection"),
        {
            "half_time": "inflection - log(log(2))/rate",
            # Where the steepest tangent leaves the first plateau: the capacity, if it falls.
            "lag": "inflection + (exp(1)*(rate < 0) - 1)/rate",
            "max_slope": "capacity*rate/exp(1)",
        },
        positions=("half_time",),
    ),
    Entry(
        "weibull",
        "Asymmetric change from an initial to a final level.",
        "final + (initial - final)*exp(-(x/scale)^shape)",
        ("initial", "final", "scale", "shape"),
        lambda m: _sigmoids(m, "scale", "shape"),
        {"ec50": "scale*log(2)^(1/shape)"},
        ends=("initial", "final"),
        positive=("scale", "shape"),
        positions=("ec50",),
        doses=True,
    ),
    Entry(
        "exponential_growth",
        "Growth at a constant relative rate.",
        "initial*exp(rate*x)",
        ("initial", "rate"),
        _rates,
        {"doubling_time": "log(2)/rate"},
        directed=("doubling_time",),
    ),
    Entry(
        "exponential_decay",
        "Decay to zero; add '+ plateau' for another level.",
        "initial*exp(-rate*x)",
        ("initial", "rate"),
        _rates,
        {"half_life": "log(2)/rate", "lifetime": "1/rate"},
        directed=("half_life",),
    ),
    Entry(
        "exponential_rise",
        "Rise from zero to a plateau.",
        "-plateau*expm1(-rate*x)",
        ("plateau", "rate"),
        _rates,
        {"half_time": "log(2)/rate"},
        directed=("half_time",),
        positions=("half_time",),
    ),
    Entry(
        "biexponential",
        "A fast and a slow decay.",
        "fast*exp(-fast_rate*x) + slow*exp(-slow_rate*x)",
        ("fast", "fast_rate", "slow", "slow_rate"),
        lambda m: [{"fast_rate": n / m.span, "slow_rate": 1 / m.span} for n in (4, 15, 60)],
        {"fast_half_life": "log(2)/fast_rate", "slow_half_life": "log(2)/slow_rate"},
        directed=("slow_half_life",),
        canonical=(
            lambda p: (
                p["fast_rate"] < p["slow_rate"],
                {
                    "fast": p["slow"],
                    "slow": p["fast"],
                    "fast_rate": p["slow_rate"],
                    "slow_rate": p["fast_rate"],
                },
            ),
        ),
        monotone=False,
    ),
    Entry(
        "power",
        "A power law.",
        "coefficient*x^exponent",
        ("coefficient", "exponent"),
        lambda _: [{"exponent": exponent} for exponent in (0.4, 1.1, 2.5, -0.5, -2.0)],
        {"doubling_factor": "2^exponent"},
        doses=True,
    ),
    Entry(
        "gaussian",
        "A bell-shaped peak; width is its standard deviation.",
        "height*exp(-((x - center)/width)^2/2)",
        ("height", "center", "width"),
        _peaks,
        {"fwhm": "2*sqrt(2*log(2))*abs(width)", "area": "sqrt(2*pi)*height*abs(width)"},
        positions=("center",),
        canonical=(_positive("width"),),
        monotone=False,
    ),
    Entry(
        "lorentzian",
        "A peak with heavy tails; width is its half width at half height.",
        "height/(1 + ((x - center)/width)^2)",
        ("height", "center", "width"),
        _peaks,
        {"fwhm": "2*abs(width)", "area": "pi*height*abs(width)"},
        positions=("center",),
        canonical=(_positive("width"),),
        monotone=False,
    ),
    Entry(
        "damped_sine",
        "An oscillation that dies away; phase is in radians, from -pi to pi.",
        "amplitude*exp(-decay*x)*sin(2*pi*frequency*x + phase)",
        ("amplitude", "frequency", "decay", "phase"),
        lambda m: [
            {"decay": 1 / m.span, "frequency": halves / 2 / m.span, "phase": phase}
            for halves in range(1, 25)
            for phase in (0.0, math.pi / 2)
        ],
        {"period": "1/frequency", "half_life": "log(2)/decay"},
        canonical=(
            lambda p: (
                p["frequency"] < 0,
                {"frequency": -p["frequency"], "phase": math.pi - p["phase"]},
            ),
            lambda p: (
                p["amplitude"] < 0,
                {"amplitude": -p["amplitude"], "phase": p["phase"] + math.pi},
            ),
            lambda p: (
                abs(p["phase"]) > math.pi,
                {"phase": (p["phase"] + math.pi) % math.tau - math.pi},
            ),
        ),
        monotone=False,
    ),
)
LIBRARY = {entry.name: entry for entry in _ENTRIES}
