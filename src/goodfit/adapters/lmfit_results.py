"""Results of lmfit's `Model.fit`."""

import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from goodfit.adapters.curves import DOUBT, as_curve, predict_curve
from goodfit.adapters.foreign import Foreign
from goodfit.errors import GoodfitError
from goodfit.families.normal import GAUSSIAN, KNOWN_ERRORS


@dataclass(frozen=True)
class _Function:
    """An lmfit model as f(x, a, b, ...), with its constraints between parameters applied."""

    model: Any
    params: Any
    columns: tuple[str, ...]
    names: tuple[str, ...]
    constants: dict[str, Any]

    def __call__(self, x: Any, *values: float) -> Any:
        # lmfit's parameters are mutable, and the caller's must stay as they are.
        params = copy.deepcopy(self.params)
        for name, value in zip(self.names, values, strict=True):
            params[name].set(value=float(value), min=-np.inf, max=np.inf)
        params.update_constraints()
        columns = dict(zip(self.columns, np.atleast_2d(x), strict=False))
        return self.model.eval(params, **self.constants, **columns)


def describe(result: Any) -> Foreign:
    if getattr(result, "best_fit", None) is None or getattr(result, "data", None) is None:
        raise GoodfitError(
            f"This {type(result).__name__} holds no fitted rows. Pass what Model.fit() returned; "
            "after minimize(), score the model's values: score(y, predicted)."
        )
    y, model, arguments = np.asarray(result.data), result.model, result.userkws
    columns = {
        name: np.ravel(arguments[name])
        for name in model.independent_vars
        if np.shape(arguments.get(name)) == y.shape
    }
    constants = {name: value for name, value in arguments.items() if name not in columns}
    own = {name: param for name, param in result.params.items() if not param.expr}
    function = _Function(model, copy.deepcopy(result.params), tuple(columns), tuple(own), constants)
    params = {name: float(param.value) for name, param in own.items()}
    bounds = {name: (param.min, param.max) for name, param in own.items()}
    fixed = tuple(name for name, param in own.items() if not param.vary)
    # lmfit's weights multiply the residuals, not their squares.
    roots = None if result.weights is None else np.broadcast_to(result.weights, y.shape).ravel()
    absolute = not getattr(result, "scale_covar", True)
    if absolute and roots is None:
        roots = np.ones(y.size)
    return Foreign(
        model.name,
        "data" if "y" in columns else "y",
        y.ravel(),
        np.broadcast_to(result.best_fit, y.shape).ravel(),
        None if roots is None else np.square(roots, dtype=float),
        partial(predict_curve, function, tuple(columns), [*params.values()]) if columns else None,
        [partial(as_curve, function, columns, bounds, fixed)] if columns else [],
        DOUBT,
        params,
        family=KNOWN_ERRORS if absolute else GAUSSIAN,
    )
