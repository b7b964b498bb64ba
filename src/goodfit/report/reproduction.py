"""The Python call that gives a result again. The caller's data and arrays appear as names."""

import math
from typing import Any

from goodfit.models.spec import Passed, Spec
from goodfit.results.base import Result
from goodfit.results.diagnosis import Diagnosis, GroupedDiagnosis


class _Code(str):
    """Source text, which stands in a call without quotes."""

    __repr__ = str.__str__


def python_call(result: Result) -> str:
    call = _call(result.spec)
    if isinstance(result, Diagnosis | GroupedDiagnosis):
        call = _with_arguments(f"{call}.diagnose", order=result.order)
    return f"import goodfit as gf\nresult = {call}"


def _with_arguments(function: str, *arguments: Any, **options: Any) -> _Code:
    words = [repr(_spelt(value)) for value in arguments if value is not None]
    words += [f"{k}={_spelt(v)!r}" for k, v in options.items() if v not in (None, {}, [])]
    return _Code(f"{function}({', '.join(words)})")


def _spelt(value: Any) -> Any:
    if isinstance(value, Spec):
        return _call(value)
    if isinstance(value, Passed):
        name = value.strip("()")
        return _Code(
            name if name.isidentifier() else "function" if name == "<lambda>" else "values"
        )
    if isinstance(value, dict):
        return {name: _spelt(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_spelt, value))
    return None if isinstance(value, float) and math.isinf(value) else value


def _listed(family: Any) -> Any:
    return list(family) if isinstance(family, tuple) else family


def _call(spec: Spec) -> _Code:
    if isinstance(spec.model, Spec):
        start, is_method = f"{_call(spec.model)}{spec.verb}", spec.verb == ".cross_validate"
        return _with_arguments(start, **dict(spec.options)) if is_method else _Code(start)
    model, (weights, by, cluster, sigma, trials) = spec.model, spec.roles
    if isinstance(model, tuple):
        if isinstance(spec.family, tuple):
            # Each model string is listed once for each family, which the call does again.
            model = {
                name if isinstance(item, Spec) else name.rpartition(" [")[0]: item
                for name, item in model
            }.items()
        plain = all(name == item and not isinstance(item, Passed) for name, item in model)
        model = [name for name, _ in model] if plain else dict(model)
    order = {"gf.fit": [model], "gf.ols": [model, spec.y]}.get(spec.verb, [spec.y, model])
    call = _with_arguments(
        spec.verb,
        *order,
        _Code("data") if spec.with_data else None,
        **dict(spec.options),
        family=None if spec.family == "gaussian" else _listed(spec.family),
        link=spec.link,
        trials=trials,
        sigma=sigma,
        weights=weights,
        by=by[0] if len(by) == 1 else list(by),
        cov=None if spec.cov in ("classical", "cluster") else spec.cov,
        cluster=cluster,
        x=list(spec.x),
        y=spec.y if spec.verb == "gf.fit" else None,
        start=dict(spec.start),
        bounds=dict(spec.constraints.bounds),
        fixed=dict(spec.constraints.fixed),
        shared=list(spec.constraints.shared),
    )
    return _Code(call + "".join(f"[{key!r}]" for key in spec.group))
