"""Features of each group's points, from which the curve library guesses its start values."""

import math

from goodfit.kernels.compiled import InIndices, InVector, Matrix, inlined, kernel


@inlined
def _halfway(y: float, least: float, span: float) -> float:
    """Return a weight that is greatest halfway between the extremes of y."""
    level = (y - least) * (1 / span)
    return (level * (1 - level)) * (level * (1 - level)) + 1e-9


@kernel
def find(x: InVector, y: InVector, starts: InIndices, out: Matrix) -> None:
    """Give a row of `out` to each field of `Landmarks`. No group is empty, and no order assumed."""
    for group in range(len(starts) - 1):
        rows = range(starts[group], starts[group + 1])
        low = dose = least = math.inf
        high = most = -math.inf
        for i in rows:
            low, high, least, most = (
                min(low, x[i]),
                max(high, x[i]),
                min(least, y[i]),
                max(most, y[i]),
            )
            dose = min(dose, x[i]) if x[i] > 0 else dose
        total = half = log_half = tops = peak = width = 0.0
        for i in rows:
            weight, top = _halfway(y[i], least, most - least), abs(y[i]) / max(most, -least)
            for _ in range(4):
                top *= top
            total, half, tops, peak = (
                total + weight,
                half + weight * x[i],
                tops + top,
                peak + top * x[i],
            )
            log_half += weight * math.log(max(x[i], dose))
        for i in rows:
            width += _halfway(y[i], least, most - least) * abs(x[i] - peak / tops)
        found = (
            low,
            high,
            dose,
            half / total,
            math.exp(log_half / total),
            peak / tops,
            width / total,
        )
        for place in range(len(found)):
            out[place, group] = found[place]
