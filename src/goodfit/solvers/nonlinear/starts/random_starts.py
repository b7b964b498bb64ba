"""Random start values in the units of the data. Every group gets the same random numbers."""

from typing import Any

import numpy as np

from goodfit.arrays import Bools, Floats, Ints
from goodfit.models.derivatives import evaluator
from goodfit.solvers.nonlinear.problems import InMemory
from goodfit.solvers.nonlinear.starts import scale_inference
from goodfit.solvers.nonlinear.starts.aliasing import sampling
from goodfit.solvers.nonlinear.starts.scale_inference import Link, Route, routes_of

_BASES = {"log": np.e, "log2": 2.0, "log10": 10.0}


class Draws:
    """A seeded source of `count` random numbers at a time."""

    def __init__(self, seed: int, count: int) -> None:
        self._generator, self.count = np.random.default_rng(seed), count

    def uniform(self, low: Any = 0.0, high: Any = 1.0) -> Any:
        return low + (high - low) * self._generator.random(self.count)

    def normal(self) -> Floats:
        return self._generator.standard_normal(self.count)

    def between(self, low: Any, high: Any) -> Any:
        """Return values that are uniform on a log scale."""
        return np.exp(self.uniform(np.log(low), np.log(high)))

    def either(self, chance: float, first: Any, second: Any) -> Any:
        return np.where(self.uniform() < chance, first, second)

    def sign(self, chance: float = 0.5) -> Any:
        return self.either(chance, 1.0, -1.0)


def draw(problem: InMemory, groups: Ints, random: Draws, base: Floats, keep: Bools) -> Floats:
    """Return (group, draw, parameter) values, taken from each group's `base` where `keep` says."""
    curve, routes = problem.curve, routes_of(problem.curve)
    params = np.where(np.isnan(base), 1.0, base)[:, None, :].repeat(random.count, axis=1)
    with np.errstate(all="ignore"):
        for j in routes or np.flatnonzero(curve.searched).tolist():
            route = routes.get(j)
            values = _blind(problem, groups, random)
            if route:
                trust = 0.92 if route.cost < scale_inference.GUESSWORK - 1 else 0.6
                values = random.either(
                    trust, _follow(route, problem, groups, params, random), values
                )
            values = _within(values, curve.lower[j], curve.upper[j], random)
            params[:, :, j] = np.where(
                keep[:, j] & ~np.isnan(base[:, j, None]), params[:, :, j], values
            )
    return params


def _random_rows(problem: InMemory, groups: Ints, random: Draws) -> Ints:
    offsets = (random.uniform() * problem.sizes[groups, None]).astype(np.int64)
    return np.asarray(problem.rows.starts[groups, None] + offsets)


def _blind(problem: InMemory, groups: Ints, random: Draws) -> Floats:
    """Return sizes that the data suggest, whatever the structure of the curve."""
    rows = _random_rows(problem, groups, random)
    columns = problem.rows.columns[: len(problem.columns)]
    x = columns[(random.uniform() * len(columns)).astype(int), rows] if len(columns) else 1.0
    y = problem.rows.y[_random_rows(problem, groups, random)]
    sizes = random.either(0.4, y, 1.0) * random.either(0.45, 1.0, random.either(0.55, x, 1 / x))
    sizes = sizes * random.sign(0.8) * 10 ** (0.4 * random.normal())
    if not (problem.curve.form.is_opaque and len(columns)):
        return np.asarray(sizes)
    # With no structure to go by: a place among the data, or a width or rate to suit their spread.
    here, there = (columns[0, _random_rows(problem, groups, random)] for _ in range(2))
    gap = np.abs(here - there) * random.between(0.03, 1)
    spread = random.either(0.4, here, random.either(0.5, gap, 1 / gap))
    return np.asarray(random.either(0.5, spread, sizes))


def _within(values: Floats, low: float, high: float, random: Draws) -> Floats:
    values = np.where(np.isfinite(values), values, 1.0)
    if np.isfinite(low) and np.isfinite(high):
        inside = random.uniform(low, high)
        inside = random.either(0.5, inside, random.between(low, high)) if low > 0 else inside
    elif np.isfinite(low) or np.isfinite(high):
        inside = low + np.abs(values) if np.isfinite(low) else high - np.abs(values)
    else:
        return values
    return np.where((low < values) & (values < high), values, inside)


def _follow(route: Route, problem: InMemory, groups: Ints, params: Floats, random: Draws) -> Floats:
    """Draw a value at the route's anchor, and invert the expression down to the parameter."""
    rows = np.stack([_random_rows(problem, groups, random) for _ in range(2)])
    is_angle, is_frequency = route.anchor == "angle", route.frequency_of is not None
    if route.frequency_of is not None:
        ends, even, most = sampling(problem, route.frequency_of)
        even, most = even[groups], most[groups]
        rows = ends[:, groups, None].repeat(random.count, axis=2)
    items = tuple(link.sibling for link in route.links if link.sibling is not None)
    values = dict(
        zip(problem.curve.names, np.tile(params.reshape(-1, params.shape[2]).T, 2), strict=True)
    )
    columns = {name: column[rows.ravel()] for name, column in problem.columns.items()}
    found = evaluator(problem.curve.form.expression, (), items)(columns, values, rows.size)
    siblings: dict[int | None, Any] = dict(zip(items, found.reshape(-1, *rows.shape), strict=True))
    top, *links = route.links
    here, there = siblings.get(top.sibling, (None, None))
    if is_frequency:
        usual = np.maximum(even[:, None], 3)
        cycles = random.uniform(
            0, random.either(0.5, usual, np.clip(most[:, None], usual, 5 * usual))
        )
        target = 2 * np.pi * random.either(0.4, random.between(0.25, usual), cycles)
    elif route.anchor == "response":
        target = problem.rows.y[rows[0]] * 10 ** (0.3 * random.normal())
    else:
        target = _at_anchor(route.anchor, top, here, there, random)
    # What matters in exp(k*x) is often the change in x, not its size: think of years.
    by_change = 1.0 if is_frequency else 0.4 * (route.anchor == "unit")
    for link in links:
        here, there = siblings.get(link.sibling, (None, None))
        if link.sibling_varies and link.op in "*/" and by_change:
            here = random.either(by_change, here - there, here)
        if link.op not in ("+", "-") or not is_angle:
            target = _inverted(link, target, here, random)
    return np.asarray(np.broadcast_to(np.abs(target) if is_frequency else target, params.shape[:2]))


def _at_anchor(anchor: str, link: Link, here: Any, there: Any, random: Draws) -> Any:
    if anchor == "unit":
        return random.sign() * random.either(0.8, random.between(0.2, 8), random.between(0.01, 60))
    if anchor == "exponent":
        return random.sign(0.6) * random.either(
            0.8, random.between(0.3, 4), random.between(0.03, 15)
        )
    if anchor == "base":
        return np.exp(random.sign() * random.between(0.05, 10) / here)
    if anchor == "angle":
        return random.uniform(-np.pi, np.pi)
    # A place among the data, or now and then some way beyond them.
    place = here + (there - here) * random.either(
        0.75, random.uniform(-0.1, 0.5), 2 * random.normal()
    )
    if anchor == "crossing":
        return place if link.sibling_varies else here * random.between(0.3, 10)
    sign = 1.0 if link.op == "+" else -1.0
    alike = sign * random.sign(0.75) * here * 10 ** (random.either(0.8, 0.7, 2.0) * random.normal())
    return (
        random.either(0.3 if link.op == "+" else 0.75, -sign * place, alike)
        if link.sibling_varies
        else alike
    )


def _inverted(link: Link, target: Any, sibling: Any, random: Draws) -> Any:
    """Return the value on the link's side that gives its parent the `target`."""
    if link.op == "*":
        return target / sibling
    if link.op == "/":
        return sibling / target if link.side else target * sibling
    if link.op == "^":
        return np.abs(target) ** (1 / sibling) * np.where(sibling % 2 == 1, np.sign(target), 1)
    if link.op == "square":
        return np.sqrt(np.abs(target))
    if link.op == "sqrt":
        return target**2
    if link.op in _BASES:
        return _BASES[link.op] ** target
    if link.op == "abs":
        return target * random.sign(0.8)
    return -target if link.op == "negate" or (link.op == "-" and link.side) else target
