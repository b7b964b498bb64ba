"""Simulated curves of many families, in random units, with the least-squares minimum nearest the truth.

None is in the curve library or among NIST's problems.
"""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.optimize import least_squares

# equation, range of x (and z), then each parameter's range in the units where x and y are near 1
FAMILIES = [
    ("a*x*exp(-b*x)", (0, 8), dict(a=(1, 5), b=(0.4, 1.5))),
    ("a*x^b*exp(-c*x)", (0.05, 10), dict(a=(1, 5), b=(0.8, 3), c=(0.6, 1.5))),
    ("a*(exp(-b*x) - exp(-c*x))", (0, 12), dict(a=(1, 5), b=(0.15, 0.4), c=(1.2, 4))),
    ("a + b*tanh((x - c)/d)", (0, 10), dict(a=(-2, 2), b=(1, 3), c=(3, 7), d=(0.4, 2))),
    ("a + b*erf(c*(x - d))", (100, 110), dict(a=(-2, 2), b=(-3, -1), c=(0.4, 2), d=(103, 107))),
    ("a + b*arctan(c*x - d)", (0, 10), dict(a=(0, 2), b=(1, 3), c=(1, 2), d=(4, 9))),
    ("a*exp(-b/x)", (280, 420), dict(a=(1e4, 1e6), b=(3000, 6000))),
    ("a*x^b*exp(-c/x)", (250, 1500), dict(a=(1, 5), b=(0.5, 1.5), c=(600, 2000))),
    ("a - b/(x + c)", (280, 400), dict(a=(4, 6), b=(1200, 1800), c=(-70, -30))),
    ("a*exp(-(x/b)^c) + d", (0, 10), dict(a=(1, 5), b=(1.5, 4), c=(0.5, 2.5), d=(0, 1))),
    ("a*(1 - exp(-b*(x - c)))^3", (1, 15), dict(a=(1, 5), b=(0.2, 0.6), c=(-1, 0.5))),
    ("a*(1 - exp(-b*(x - c)))^2 + d", (0.7, 5), dict(a=(2, 5), b=(0.8, 1.6), c=(1.1, 1.8), d=(-3, 0))),
    ("a*((b/x)^12 - 2*(b/x)^6)", (0.95, 2.5), dict(a=(1, 3), b=(1.05, 1.3))),
    ("a*x/(b + x) + c*x", (0, 20), dict(a=(2, 5), b=(0.5, 3), c=(0.05, 0.2))),
    ("a*x/(b + x) + c*x/(d + x)", (0, 60), dict(a=(2, 5), b=(0.3, 1), c=(2, 5), d=(15, 30))),
    ("a*x^n/(k^n + x^n) + c", (0, 10), dict(a=(1, 5), n=(1, 4), k=(1.5, 4), c=(0, 1))),
    ("a*b*x/((1 - c*x)*(1 - c*x + b*x))", (0.02, 0.8), dict(a=(1, 3), b=(10, 60), c=(0.7, 1))),
    ("a + b*log(x + c)", (0, 10), dict(a=(0, 2), b=(1, 3), c=(0.2, 2))),
    ("sqrt(a^2 + (b*x)^2)", (0, 10), dict(a=(1, 4), b=(0.5, 2))),
    ("1/(a + b*x^c)", (0.1, 10), dict(a=(0.3, 1), b=(0.1, 0.6), c=(0.8, 2.5))),
    ("(a + b*x)/(1 + c*x + d*x^2)", (0, 10), dict(a=(0, 1), b=(1, 3), c=(-0.3, 0.3), d=(0.1, 0.4))),
    ("a/sqrt((b^2 - x^2)^2 + (c*x)^2)", (0.5, 10), dict(a=(5, 20), b=(3, 7), c=(0.5, 2))),
    ("a/cosh((x - b)/c)^2 + d", (0, 10), dict(a=(1, 5), b=(3, 7), c=(0.4, 1.5), d=(0, 1))),
    ("a/x*exp(-(log(x/b))^2/(2*c^2))", (0.1, 10), dict(a=(1, 5), b=(1, 4), c=(0.25, 0.7))),
    ("a/(x^5*expm1(b/x))", (0.3, 5), dict(a=(50, 200), b=(3, 6))),
    ("a*sin(b*x + c) + d", (0, 10), dict(a=(1, 3), b=(1, 9), c=(-3, 3), d=(-1, 1))),
    ("a + b*x + c*cos(2*pi*(x - d)/p)", (1990, 2010), dict(a=(0, 1), b=(0.001, 0.002), c=(1, 2), d=(0, 1), p=(2, 7))),
    ("a*exp(-b*x)*cos(c*x) + d", (0, 10), dict(a=(1, 3), b=(0.1, 0.4), c=(2, 8), d=(-1, 1))),
    ("a*sin(b*x) + c*sin(d*x)", (0, 10), dict(a=(1, 3), b=(1, 3), c=(0.5, 1.5), d=(4, 9))),
    ("a*(sin(b*x)/(b*x))^2", (0.1, 10), dict(a=(1, 5), b=(0.6, 2))),
    ("a/(1 + ((x - b)/c)^2) + d/(1 + ((x - e)/f)^2)", (0, 10), dict(a=(1, 3), b=(2, 4), c=(0.3, 0.8), d=(1, 3), e=(6, 8), f=(0.3, 0.8))),
    ("a/(1 + exp(-b*(x - c))) + d/(1 + exp(-e*(x - f)))", (0, 10), dict(a=(1, 3), b=(2, 4), c=(2, 3.5), d=(-3, -1), e=(2, 4), f=(6, 8))),
    ("a + b*min(x, c)", (0, 10), dict(a=(0, 2), b=(1, 3), c=(3, 7))),
    ("a + b*x + c*max(x - d, 0)", (0, 10), dict(a=(0, 2), b=(0, 1), c=(1, 3), d=(3, 7))),
    ("a*(1 + (b*x)^2)^((n - 1)/2)", (0.01, 30), dict(a=(1, 5), b=(0.5, 3), n=(0.2, 0.7))),
    ("a*b^x + c", (0, 10), dict(a=(1, 5), b=(0.5, 0.85), c=(0, 1))),
    ("a*x^b*z^c", (0.5, 10), dict(a=(1, 5), b=(0.2, 0.8), c=(0.2, 0.8))),
    ("a*x/(b*(1 + z/c) + x)", (0, 10), dict(a=(1, 5), b=(0.5, 2), c=(1, 4))),
    ("a*exp(-((x - b)^2 + (z - c)^2)/d^2)", (0, 10), dict(a=(1, 5), b=(3, 7), c=(3, 7), d=(2, 4))),
    ("a*x*z/(b*z + c*x + x*z)", (0.2, 10), dict(a=(1, 5), b=(0.5, 3), c=(0.5, 3))),
]  # fmt: skip

_NUMPY = {
    name: getattr(np, name)
    for name in ["exp", "expm1", "log", "sqrt", "sin", "cos", "tanh", "cosh", "arctan", "pi"]
}
_NUMPY |= {"erf": special.erf, "min": np.minimum, "max": np.maximum}


class Case(NamedTuple):
    model: str
    data: dict
    rss: float  # at the minimum that SciPy reaches from the true values


def simulate(family, seed):
    """Return a case whose x, z and y are each in units from 1e-6 to 1e6."""
    equation, (low, high), ranges = FAMILIES[family]
    rng = np.random.default_rng([family, seed])
    n = int(rng.integers(40, 120))
    columns = {"x": np.sort(rng.uniform(low, high, n)), "z": rng.uniform(low, high, n)}
    code = compile(equation.replace("^", "**"), "family", "eval")

    def curve(values):
        return eval(code, _NUMPY | columns | dict(zip(ranges, values, strict=True)))

    truth = [rng.uniform(*limits) for limits in ranges.values()]
    y = curve(truth) + rng.normal(0, curve(truth).std() * 10 ** rng.uniform(-3, -1.2), n)
    with np.errstate(all="ignore"):
        best = least_squares(lambda v: curve(v) - y, truth, x_scale="jac", ftol=1e-14, xtol=1e-14)
    x_unit, z_unit, y_unit = 10 ** rng.uniform(-6, 6, 3)
    if "(z - c)^2" in equation:
        z_unit = x_unit  # one width serves both
    if "b^x" in equation:
        x_unit = 10 ** rng.uniform(-1, 3)  # b is e^(rate), which other units would overflow
    data = {"x": columns["x"] * x_unit, "z": columns["z"] * z_unit, "y": y * y_unit}
    return Case(f"y = {equation}", data, 2 * best.cost * y_unit**2)
