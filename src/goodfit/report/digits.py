"""Numbers as text, with as many digits as mean something."""

import math

UNDEFINED = "n/a"
_ROUNDING = 2e-15


def _decade(value: float) -> int:
    return math.floor(math.log10(abs(value))) if value else 0


def number(value: float, digits: int = 4) -> str:
    """Return so many significant digits; a whole part of up to seven digits is never cut."""
    if not math.isfinite(value):
        return UNDEFINED if math.isnan(value) else str(float(value))
    if value == 0:
        return "0"
    mantissa, _, power = f"{value:.{digits - 1}e}".partition("e")
    if -4 <= int(power) < max(7, digits):
        return f"{value:.{max(digits - 1 - int(power), 0)}f}"
    return f"{mantissa}e{int(power)}"


def fixed(value: float, places: int = 2) -> str:
    """For likelihoods and criteria, of which only differences matter."""
    return f"{value:z.{places}f}" if abs(value) < 1e12 else number(value)


def count(value: float) -> str:
    return f"{value:,.0f}" if abs(value) < 1e15 and float(value).is_integer() else number(value)


def to_error(value: float, error: float) -> str:
    """Return the value down to the second digit of its standard error."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return number(value, 6)
    last = _decade(float(f"{error:.1e}")) - 1
    if -7 < last <= 0 and abs(value) < 10.0 ** (last + 15):
        return f"{value:z.{-last}f}"
    if abs(value) < 10.0**last / 2:
        return number(value, 2) if abs(value) > 1e-6 * error else "0"
    return number(value, min(max(_decade(value) - last + 1, 1), 15))


def limit(value: float, error: float) -> str:
    """As `to_error`, but with two digits of its own: how far a limit is from zero is its point."""
    return to_error(value, min(error, abs(value)) if value and error > 0 else error)


def with_limits(value: float, error: float, low: float, high: float) -> tuple[str, str, str]:
    """Return an estimate and its interval, one side of which may be far shorter than the error."""
    if 0 < error < math.inf:
        sides = [side for side in (value - low, high - value) if side > 0]
        error = max(min([error, *sides]), 1e-6 * error)
    style = limit if low > 0 or high < 0 else to_error
    return style(value, error), limit(low, error), limit(high, error)


def shares(*values: float, places: int = 4) -> list[str]:
    """For R² and its kin, all to the same place. Only 1, up to rounding, is shown as 1."""
    ordinary = [value for value in values if abs(value) < 10 and abs(1 - value) > _ROUNDING]
    places = max([places, *(1 - _decade(1 - value) for value in ordinary)])
    return [
        fixed(v, places) if v in ordinary else "1" if abs(1 - v) <= _ROUNDING else number(v)
        for v in values
    ]


def share(value: float, places: int = 4) -> str:
    return shares(value, places=places)[0]


def share_limits(*values: float) -> list[str]:
    """As `shares`, but a limit near zero is not shown as zero."""
    texts = zip(values, shares(*values, places=3), strict=True)
    return [number(value, 2) if _ROUNDING < abs(value) < 0.01 else text for value, text in texts]


def proportion(ratio: float) -> str:
    """Return "25% of" or "1.30 times"."""
    return f"{percent(ratio)} of" if ratio <= 1 else f"{share(ratio, 2)} times"


def weight(value: float) -> str:
    return "<0.001" if 0 <= value < 0.001 else ">0.999" if value > 0.999 else fixed(value, 3)


def percent(fraction: float) -> str:
    """Return "3.9%"; only none is 0% and only all is 100%."""
    if not math.isfinite(fraction):
        return UNDEFINED
    if 0 < abs(fraction) < 0.1:
        return f"{number(100 * fraction, 2)}%"
    places = 0 if fraction == 1 or abs(1 - fraction) > 0.01 else -_decade(1 - fraction) - 2
    return f"{fixed(100 * fraction, places)}%"


def p_value(value: float) -> str:
    return "<1e-15" if value < 1e-15 else number(value, 2)


def p_equals(value: float) -> str:
    return "p < 1e-15" if value < 1e-15 else f"p = {p_value(value)}"


def level(value: float) -> str:
    return f"{100 * value:.10g}%"
