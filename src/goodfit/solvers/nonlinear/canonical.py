"""One form among the equivalent solutions of a curve."""

from typing import Any

import numpy as np

from goodfit.arrays import Floats, Ints, anywhere, everywhere
from goodfit.models.curve import Curve


def preferred_form(curve: Curve, params: Floats) -> Floats:
    """Return equivalent parameters in their preferred form, wherever the bounds allow it."""
    params = _rewritten(curve, params) if curve.form.components else params
    if curve.exchangeable:
        for family in curve.exchangeable:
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
    if not anywhere(applies):
        return params
    other = params.copy()
    for j, values in changes.items():
        other[:, j] = values
    allowed = (curve.lower <= other) & (other <= curve.upper)
    if everywhere(allowed) and everywhere(applies):
        return other
    return np.where((allowed.all(axis=1) & applies)[:, None], other, params)
