"""What a curve's structure adds to a fit: guesses, a domain, and one form among equal ones."""

from typing import Any

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.errors import GoodfitError
from goodfit.kernels.compiled import Floats, Ints
from goodfit.models.compiler import evaluator
from goodfit.models.curve import Curve
from goodfit.models.equation import Component, Equation
from goodfit.models.landmarks import Landmarks
from goodfit.models.quantity import Quantity
from goodfit.models.symmetry import exchangeable
from goodfit.solvers.nonlinear.problems import Loaded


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


def check_transforms(curve: Curve, chunk: Chunk) -> None:
    """Raise if a part of the curve that has no parameter is undefined at some row."""
    if not isinstance(curve.form, Equation):
        return
    expression = curve.form.expression
    parts = zip(expression.depends_on("column"), expression.depends_on("param"), strict=True)
    for place, (has_column, has_param) in enumerate(parts):
        if has_column and not has_param:
            part = Quantity("", expression.part(place))
            if (faults := ~np.isfinite(part.unchecked(chunk))).any():
                raise GoodfitError(
                    f"The equation's {expression.items[place].op!r} is undefined "
                    f"{part.locate(chunk, faults)}, for any parameters. Correct or remove such "
                    "rows, or write the equation another way."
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
    """Return equivalent parameters in their preferred form, wherever the bounds allow it."""
    params = _rewritten(curve, params)
    if isinstance(curve.form, Equation) and (families := exchangeable(curve.form.expression)):
        for family in families:
            places = np.array([[curve.names.index(name) for name in block] for block in family])
            params = _in_order(curve, params, places)
        params = _rewritten(curve, params)
    return params


def _rewritten(curve: Curve, params: Floats) -> Floats:
    for part in curve.form.components:
        places = {name: curve.names.index(part.names[name]) for name in part.entry.params}
        for rewrite in part.entry.canonical:
            applies, changes = rewrite({name: params[:, j] for name, j in places.items()})
            params = _changed(curve, params, applies, {places[n]: v for n, v in changes.items()})
    return params


def _in_order(curve: Curve, params: Floats, blocks: Ints) -> Floats:
    """Sort alike terms by their first non-linear parameter: as its starts are, or else rising."""
    keys = [column for column in blocks.T if curve.searched[column].all()]
    if not keys:
        return params
    key = min(keys, key=lambda column: curve.form.params.index(curve.names[column[0]]))
    if not (curve.form.components or np.isnan(curve.start[key]).any()):
        order = np.argsort(curve.start[key], kind="stable")
        blocks, key = blocks[order], key[order]
    order = np.argsort(params[:, key], axis=1, kind="stable")
    moved = np.take_along_axis(params[:, blocks], order[:, :, None], axis=1)
    changes = dict(zip(blocks.ravel().tolist(), moved.reshape(len(params), -1).T, strict=True))
    return _changed(curve, params, (order != np.arange(len(key))).any(axis=1), changes)


def _changed(curve: Curve, params: Floats, applies: Any, changes: dict[int, Floats]) -> Floats:
    if not np.any(applies):
        return params
    other = params.copy()
    for j, values in changes.items():
        other[:, j] = values
    allowed = ((curve.lower <= other) & (other <= curve.upper)).all(axis=1)
    return np.where((allowed & applies)[:, None], other, params)
