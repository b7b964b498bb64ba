"""What the library's entries add to a fit: guesses, a domain, and one form among equivalent ones."""

from collections import defaultdict
from typing import Any

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.errors import GoodfitError
from goodfit.fitting.curves.curve import Curve
from goodfit.fitting.curves.problems import Loaded
from goodfit.fitting.values import Quantity
from goodfit.models.compiler import evaluator
from goodfit.models.equation import Component
from goodfit.models.landmarks import Landmarks
from goodfit.models.library import LIBRARY
from goodfit.numerics.compiled import Floats


def predictor_of(part: Component) -> Quantity | None:
    """Return the entry's x, unless it involves parameters."""
    if part.x.params or not part.x.columns:
        return None
    return Quantity(f"The predictor of {part.entry.name}", part.x)


def check_domains(curve: Curve, chunk: Chunk) -> None:
    for part in curve.form.components:
        if (x := predictor_of(part)) and (negative := x(chunk) < 0).any() and part.entry.doses:
            raise GoodfitError(
                f"{part.entry.name} takes amounts that are not negative, but gets one that is "
                f"{x.locate(chunk, negative)}. If these are log doses, undo the logarithm: "
                f"{part.entry.name}(10^x)."
            )


def guesses(problem: Loaded) -> Floats:
    """Return (group, guess, parameter) starts, if the user's and the entries' cover the curve."""
    curve, groups = problem.curve, len(problem.sizes)
    parts = [part for part in curve.form.components if predictor_of(part)]
    found = np.tile(curve.start, (groups, 1, 1))
    if len(parts) == 1 and np.isnan(curve.start[curve.searched]).any():
        (part,) = parts
        column = part.x.bare_column
        x = (
            problem.columns[column]
            if column
            else evaluator(part.x)(problem.columns, {}, len(problem.rows.y))[0]
        )
        with np.errstate(all="ignore"):
            offered = part.entry.guess(Landmarks(x, problem.rows.y, problem.rows.starts))
        found = found.repeat(len(offered), axis=1)
        for place, guess in enumerate(offered):
            for name, values in guess.items():
                if np.isnan(curve.start[j := curve.names.index(part.names[name])]):
                    found[:, place, j] = np.where(np.isfinite(values), values, 1.0)
    if np.isnan(found[0, 0, curve.searched]).any():
        return found[:, :0]
    found[:, :, : curve.linear] = np.nan_to_num(found[:, :, : curve.linear])
    return found


def canonical(curve: Curve, params: Floats) -> Floats:
    """Return equivalent parameters in the entries' preferred form, wherever the bounds allow it."""
    families = defaultdict(list)
    for part in curve.form.components:
        places = {name: curve.names.index(part.names[name]) for name in part.entry.params}
        families[part.entry.name, part.x].append(places)
        for rewrite in part.entry.canonical:
            applies, changes = rewrite({name: params[:, j] for name, j in places.items()})
            params = _changed(curve, params, applies, {places[n]: v for n, v in changes.items()})
    for (name, _), family in families.items():
        if len(family) > 1 and LIBRARY[name].order_by:
            params = _in_order(curve, params, family, LIBRARY[name].order_by)
    return params


def _in_order(curve: Curve, params: Floats, family: list[dict[str, int]], by: str) -> Floats:
    order = np.argsort(params[:, [places[by] for places in family]], axis=1)
    changes = {}
    for name in family[0]:
        columns = [places[name] for places in family]
        changes.update(
            zip(columns, np.take_along_axis(params[:, columns], order, 1).T, strict=True)
        )
    return _changed(curve, params, True, changes)


def _changed(curve: Curve, params: Floats, applies: Any, changes: dict[int, Floats]) -> Floats:
    if not np.any(applies):
        return params
    other = params.copy()
    for j, values in changes.items():
        other[:, j] = values
    allowed = ((curve.lower <= other) & (other <= curve.upper)).all(axis=1)
    return np.where((allowed & applies)[:, None], other, params)
