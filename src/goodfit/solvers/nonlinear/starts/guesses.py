"""Start values from the user and from the library's entries."""

from typing import Any

import numpy as np

from goodfit.arrays import Floats, everywhere
from goodfit.data.numbers import contiguous
from goodfit.kernels import landmarks
from goodfit.models.derivatives import evaluator
from goodfit.models.equation import Component
from goodfit.models.landmarks import Landmarks
from goodfit.solvers.nonlinear.problems import InMemory


def guesses(problem: InMemory) -> Floats:
    """Return (group, guess, parameter) starts, if the user's and the entries' cover the curve."""
    curve, groups = problem.curve, len(problem.sizes)
    if curve.is_started:
        return curve.start[None, None].repeat(groups, 0)
    start = curve.start.tolist()
    lacking = {name for name, value in zip(curve.names, start, strict=True) if value != value}
    wanted = lacking.difference(curve.names[: curve.linear])
    offered: list[dict[str, Any]] = [{}]
    parts = [part for part in curve.form.components if part.predictor]
    if wanted and len(parts) == 1:
        offered = _offers(problem, parts[0])
    if not wanted <= offered[0].keys():
        return np.empty((groups, 0, len(start)))
    known = [0.0 if value != value else value for value in start]
    values = [
        guess[name] if name in wanted else known[j]
        for guess in offered
        for j, name in enumerate(curve.names)
    ]
    table = (
        np.array(values)
        if groups == 1
        else np.column_stack(np.broadcast_arrays(np.zeros(groups), *values)[1:])
    )
    found = table.reshape(groups, len(offered), len(start))
    return found if everywhere(finite := np.isfinite(found)) else np.where(finite, found, 1.0)


@np.errstate(all="ignore")
def _offers(problem: InMemory, part: Component) -> list[dict[str, Any]]:
    rows, column = problem.rows, part.x.bare_column
    x = (
        problem.columns[column]
        if column
        else evaluator(part.x)(problem.columns, {}, len(rows.y))[0]
    )
    found = np.empty((len(Landmarks._fields), len(problem.sizes)))
    landmarks.find(contiguous(x), rows.y, rows.starts, found)
    offered = part.entry.guess(Landmarks(*(found[:, 0] if len(problem.sizes) == 1 else found)))
    return [{part.names[name]: values for name, values in guess.items()} for guess in offered]
